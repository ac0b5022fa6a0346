"""What an upgrade from version 0.1.0 keeps, drops and refuses."""

from uuid import uuid4

import pytest

import geogenius
from geogenius.catalog import Database, migrations, obsolete_objects
from geogenius.errors import GeoGeniusError, SchemaError
from tests.compatibility.schema1 import (
    OWNER_QUERIES,
    READER_QUERIES,
    assert_same_results,
    dump_schema,
    fetch_results,
    restore_catalog,
)
from tests.support.docs import ROOT
from tests.support.processes import invoke_cli

CREATE_USER_OBJECTS = """
    CREATE VIEW public.my_view AS SELECT * FROM published_features;
    CREATE MATERIALIZED VIEW public.my_cache AS
      SELECT * FROM published_areas WHERE area_key IN (SELECT area_key FROM areas_for_point(-9.14, 38.72));
    CREATE FUNCTION public.my_function() RETURNS SETOF area_match BEGIN ATOMIC SELECT * FROM search_areas('evora'); END;
    CREATE VIEW public.my_internal_view WITH (security_barrier) AS SELECT * FROM area_name WHERE release_id = 1"""
USER_QUERIES = [f"SELECT * FROM {name}" for name in ("my_view", "my_cache", "my_function()", "my_internal_view")]


def create_role(db, url):
    """Return the name of a new role, and `url` with that role as its user."""
    role = f"role_{uuid4().hex}"
    db.execute(f"CREATE ROLE {role} LOGIN")
    return role, url.replace("postgres@", f"{role}@")


@pytest.mark.parametrize("is_superuser", [False, True])
def test_upgrade_keeps_results_owner_grants_and_user_objects(create_database, is_superuser):
    admin_url = create_database("template0")
    with Database(admin_url) as admin:
        (owner, owner_url), (reader, reader_url) = create_role(admin, admin_url), create_role(admin, admin_url)
        admin.execute(f"""CREATE EXTENSION postgis SCHEMA public; GRANT CREATE ON SCHEMA public TO {owner};
                          GRANT CREATE ON DATABASE {admin.connection.info.dbname} TO {owner}""")
    restore_catalog(owner_url)
    with Database(admin_url if is_superuser else owner_url) as db:
        db.execute(CREATE_USER_OBJECTS)
        db.call_function("grant_reads", reader)
        expected_results = fetch_results(db, OWNER_QUERIES + USER_QUERIES)
        assert migrations.migrate(db) == [2]
        db.execute("REFRESH MATERIALIZED VIEW my_cache")
        assert_same_results(db, expected_results)
        assert obsolete_objects.list_obsolete_objects(db) == []
        assert db.fetch_value("SELECT reloptions FROM pg_class WHERE relname = 'my_internal_view'") == [
            "security_barrier=true"
        ]
        owners = db.execute("""
            SELECT relowner::regrole::text FROM pg_class WHERE relnamespace = 'geogenius'::regnamespace
            UNION SELECT proowner::regrole::text FROM pg_proc WHERE pronamespace = 'geogenius'::regnamespace""")
        assert owners.fetchall() == [(owner,)]
    with Database(reader_url) as reader_db:
        assert_same_results(reader_db, {query: expected_results[query] for query in READER_QUERIES})
        with pytest.raises(GeoGeniusError, match="permission denied"):
            reader_db.execute("TABLE import_run")
    with geogenius.connect(owner_url) as catalog:
        assert catalog.publish("demo", "r2") == "published"


def test_upgrade_keeps_grants_to_public_and_is_refused_to_a_reader(db, old_url):
    _, reader_url = create_role(db, old_url)
    db.execute("""GRANT USAGE ON SCHEMA geogenius TO PUBLIC; GRANT SELECT ON ALL TABLES IN SCHEMA geogenius TO PUBLIC;
                  CREATE EXTENSION btree_gist SCHEMA public""")
    with Database(reader_url) as reader_db:
        expected_results = fetch_results(reader_db, READER_QUERIES)
        with pytest.raises(SchemaError, match="Only the role postgres, which owns the schema"):
            migrations.migrate(reader_db)
        migrations.migrate(db)
        assert_same_results(reader_db, expected_results)


def test_upgrade_keeps_column_grants(db, old_url):
    role, _ = create_role(db, old_url)
    db.execute(f"GRANT SELECT (name) ON area TO {role}")
    migrations.migrate(db)
    query = "SELECT has_column_privilege(%s, 'area', %s, 'SELECT')"
    assert [db.fetch_value(query, [role, column]) for column in ("name", "code")] == [True, False]


@pytest.mark.parametrize("schemas", [("public", "geogenius"), ("geogenius", "public")])
def test_upgrade_changes_only_one_of_two_catalogs(old_url, schemas):
    restore_catalog(old_url, "public")
    with Database(old_url, schemas[0]) as db, Database(old_url, schemas[1]) as other_db:
        expected_results = fetch_results(db)
        for upgraded_db in db, other_db:
            assert migrations.migrate(upgraded_db) == [2]
            assert obsolete_objects.list_obsolete_objects(upgraded_db) == []
            assert_same_results(db, expected_results)
            assert_same_results(other_db, expected_results)
        migrations.uninstall(db)
        assert_same_results(other_db, expected_results)


def test_upgrade_keeps_user_tables_and_partitions_that_a_view_reads(db):
    db.execute("""CREATE TABLE area_2026 (LIKE area_1 INCLUDING ALL); INSERT INTO area_2026 TABLE area_1;
                  CREATE TABLE boundary_2026 AS SELECT 1 AS id; CREATE VIEW public.my_view AS TABLE area_1""")
    expected_results = fetch_results(db, ["TABLE area_2026", "TABLE boundary_2026", "TABLE my_view"])
    output = invoke_cli("migrate")
    assert "starting with area_1" in output and output.endswith("run: geogenius sweep --yes\n")
    assert_same_results(db, expected_results)
    db.execute("DROP VIEW my_view")
    del expected_results["TABLE my_view"]
    assert "Removed area_1\n" in invoke_cli("sweep", "--yes")
    assert invoke_cli("migrate") == "The schema geogenius is already at version 2.\n"
    assert_same_results(db, expected_results)


def test_upgrade_is_refused_if_a_materialized_view_reads_an_internal_table(db):
    db.execute("CREATE MATERIALIZED VIEW public.my_cache AS TABLE area")
    with pytest.raises(SchemaError, match=r"read directly: public\.my_cache\. Define"):
        migrations.migrate(db)
    assert (migrations.get_schema_version(db), db.fetch_value("SELECT to_regclass('schema2_area')")) == (1, None)


def test_upgraded_schema_equals_a_new_one_and_uninstalls_completely(db, old_url, create_database):
    with pytest.raises(SchemaError, match="Run: geogenius migrate"):
        migrations.uninstall(db)
    migrations.migrate(db)
    assert dump_schema(old_url) == dump_schema(create_database())
    geogenius.Catalog(db).import_release(ROOT / "manifests/release-demo-r2.yaml")
    assert migrations.uninstall(db) == 7
    assert db.fetch_value("SELECT to_regnamespace('geogenius')") is None
