"""Uninstalling and sweeping drop only what GeoGenius created."""

import subprocess
import sys

import pytest

import geogenius
from geogenius.catalog import Database, migrations
from geogenius.catalog.temporary_schemas import open_temporary_schema
from geogenius.errors import CatalogError
from tests.support.docs import ROOT
from tests.support.processes import invoke_cli
from tests.support.waiting import wait_until

DEMO_MANIFEST = ROOT / "manifests/release-demo-r1.yaml"
OPEN_TEMPORARY_SCHEMA_SCRIPT = """
import sys, geogenius
from geogenius.catalog.temporary_schemas import open_temporary_schema
with open_temporary_schema(geogenius.connect().db) as db:
    print(db.schema, flush=True)
    sys.stdin.read()
"""


def has_schema(db, schema):
    return db.fetch_value("SELECT EXISTS (SELECT FROM pg_namespace WHERE nspname = %s)", [schema])


@pytest.mark.parametrize(
    ("object_type", "name", "definition"),
    [
        ("FUNCTION", "geogenius.user_object()", "RETURNS int RETURN 1"),
        ("FUNCTION", "geogenius.normalize_name(integer)", "RETURNS int RETURN 1"),
        ("FUNCTION", "public.user_object(geogenius.area_match)", "RETURNS int RETURN 1"),
        ("PROCEDURE", "geogenius.user_object()", "LANGUAGE sql AS 'SELECT 1'"),
        ("TYPE", "geogenius.user_object", "AS ENUM ('a')"),
        ("TYPE", "geogenius.user_object", "AS (a int)"),
        ("DOMAIN", "geogenius.user_object", "AS int"),
        ("SEQUENCE", "geogenius.user_object", ""),
        ("COLLATION", "geogenius.user_object", 'FROM "C"'),
        ("EXTENSION", "citext", "SCHEMA geogenius"),
        ("TABLE", "geogenius.area_2026", "(LIKE area)"),
    ],
)
def test_uninstall_rejects_dependent_user_objects(catalog, object_type, name, definition):
    catalog.import_release(DEMO_MANIFEST)
    catalog.db.execute(f"CREATE {object_type} {name} {definition}")
    assert f"not GeoGenius's: {name}. Move" in invoke_cli("uninstall", "--yes", expected_exit_code=1)
    catalog.db.execute(f"DROP {object_type} {name}")
    assert "Dropped the schema geogenius and its 1 release" in invoke_cli("uninstall", "--yes")
    assert not has_schema(catalog.db, "geogenius")


def test_uninstall_from_public_keeps_the_schema_and_all_other_objects(create_database):
    url = create_database("template0")
    objects_query = "SELECT classid, objid FROM pg_depend WHERE refobjid = 'public'::regnamespace ORDER BY 1, 2"
    with Database(url, "public") as db:
        db.execute("""CREATE SCHEMA gis; CREATE EXTENSION postgis SCHEMA gis; CREATE EXTENSION pg_trgm;
                      CREATE EXTENSION unaccent; CREATE EXTENSION btree_gist;
                      CREATE FUNCTION user_object() RETURNS int RETURN 1""")
        expected = db.execute(objects_query).fetchall()
        with geogenius.connect(url, schema="public", migrate=True) as catalog:
            catalog.import_release(DEMO_MANIFEST, publish=True)
        db.prepare_session()
        db.execute("CREATE VIEW my_areas AS SELECT * FROM published_areas")
        with pytest.raises(CatalogError, match=r"public\.my_areas"):
            migrations.uninstall(db)
        db.execute("DROP VIEW my_areas")
        assert migrations.uninstall(db) == 1
        assert db.execute(objects_query).fetchall() == expected


def test_uninstall_from_public_keeps_the_extensions_that_the_installation_created(create_database):
    with Database(create_database("template0"), "public") as db:
        db.execute("CREATE SCHEMA gis; CREATE EXTENSION postgis SCHEMA gis")
        migrations.migrate(db)
        assert migrations.uninstall(db) == 0
        assert db.fetch_value("SELECT similarity('a', 'a')") == 1


@pytest.fixture
def abandoned_schema(catalog):
    command = [sys.executable, "-c", OPEN_TEMPORARY_SCHEMA_SCRIPT]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        schema = process.stdout.readline().strip()
        process.kill()
    assert wait_until(lambda: catalog.sweep(dry_run=True)) == [schema]
    return schema


def test_sweep_drops_abandoned_temporary_schema_once_unlocked(catalog, abandoned_schema):
    with catalog.db.open_connection() as reader, reader.transaction():
        reader.execute(f"TABLE {abandoned_schema}.collection")
        assert f"Still in use: {abandoned_schema}" in invoke_cli("sweep", "--yes")
    assert f"Removed {abandoned_schema}" in invoke_cli("sweep", "--yes")
    assert not has_schema(catalog.db, abandoned_schema)


def test_diff_drops_abandoned_temporary_schema(catalog, abandoned_schema):
    invoke_cli("diff", DEMO_MANIFEST, DEMO_MANIFEST)
    assert not has_schema(catalog.db, abandoned_schema)


def test_sweep_keeps_temporary_schema_in_use_and_similarly_named_catalog(catalog, url):
    similar_name = "geogenius_trial_0123456789ab"
    geogenius.connect(url, schema=similar_name, migrate=True).close()
    with open_temporary_schema(catalog.db) as temporary_db:
        assert catalog.sweep() == []
        assert has_schema(catalog.db, temporary_db.schema)
    assert (has_schema(catalog.db, temporary_db.schema), has_schema(catalog.db, similar_name)) == (False, True)
