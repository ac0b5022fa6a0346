"""Installing, moving and removing a catalog."""

import subprocess
from concurrent.futures import ThreadPoolExecutor

import pytest

import geogenius
from geogenius.catalog import Database, migrations
from geogenius.catalog.local_server import find_binaries
from geogenius.errors import CatalogError, GeoGeniusError, SchemaError
from tests.support.files import build_feature, build_geojson
from tests.support.release_builder import ReleaseBuilder

ALL_VERSIONS = list(range(1, migrations.SCHEMA_VERSION + 1))


@pytest.fixture
def empty_url(create_database):
    return create_database("template0")


def import_two_releases(catalog, directory):
    builder = ReleaseBuilder(catalog, directory)
    for release in "r1", "r2":
        builder.import_release(
            builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), release))),
            collection="demo",
            release=release,
        )
    return builder


def test_concurrent_migrations_install_each_schema_once(empty_url, tmp_path):
    def migrate_schema(schema):
        with Database(empty_url, schema) as db:
            return migrations.migrate(db)

    with ThreadPoolExecutor(4) as pool:
        assert sorted(pool.map(migrate_schema, ["select", "select", "select", "maps"])) == [
            [],
            [],
            ALL_VERSIONS,
            ALL_VERSIONS,
        ]
    with (
        geogenius.connect(empty_url, schema="select") as catalog,
        geogenius.connect(empty_url, schema="maps") as other_catalog,
    ):
        assert import_two_releases(catalog, tmp_path).find_codes_at(0.5, 0.5) == ["a"]
        assert other_catalog.releases() == []
        other_catalog.db.execute("SET search_path = ''")
        assert other_catalog.db.fetch_value("""SELECT "select".rollback_release('demo')""") == "r1"


def test_connect_rejects_missing_or_newer_schema(empty_url, catalog, url):
    with pytest.raises(SchemaError, match=r"not installed\. Run: geogenius migrate"):
        geogenius.connect(empty_url)
    catalog.db.execute("INSERT INTO geogenius_migration VALUES (99)")
    for migrate in False, True:
        with pytest.raises(SchemaError, match="Upgrade GeoGenius"):
            geogenius.connect(url, migrate=migrate)


def test_migrate_rejects_nonempty_schema_and_invalid_name(empty_url):
    with pytest.raises(SchemaError, match="is not empty"):
        geogenius.connect(empty_url, schema="public", migrate=True)
    with pytest.raises(GeoGeniusError, match="Invalid schema name"):
        geogenius.connect(empty_url, schema='x"; DROP SCHEMA public; --')


def test_privilege_errors_include_the_sql_that_fixes_them(empty_url, tmp_path):
    app_url = empty_url.replace("postgres@", "app@")
    with Database(empty_url) as admin:
        admin.execute("CREATE ROLE app LOGIN")
        for statement_prefix in "CREATE EXTENSION", "CREATE SCHEMA":
            with pytest.raises(SchemaError) as error:
                geogenius.connect(app_url, migrate=True)
            admin.execute(str(error.value)[str(error.value).index(statement_prefix) :])
    with geogenius.connect(app_url, migrate=True) as catalog:
        builder = import_two_releases(catalog, tmp_path)
        builder.assert_import_fails(
            builder.build_source(build_geojson(build_feature("a"))), requires_geometry=True, reason="VerificationFailed"
        )
        assert (catalog.rollback("demo"), catalog.sweep(dry_run=True)) == ("r1", [])


def test_dump_restores_to_working_catalog(catalog, url, empty_url, tmp_path):
    original_builder = import_two_releases(catalog, tmp_path)
    dump = subprocess.run([find_binaries() / "pg_dump", "-Fc", url], capture_output=True, check=True).stdout
    subprocess.run([find_binaries() / "pg_restore", "--exit-on-error", "-d", empty_url], input=dump, check=True)
    with geogenius.connect(empty_url) as restored_catalog:
        restored_builder = ReleaseBuilder(restored_catalog, tmp_path)
        restored_builder.run = original_builder.run
        assert (restored_builder.get_contents(), restored_catalog.history("demo")) == (
            original_builder.get_contents(),
            catalog.history("demo"),
        )
        with pytest.raises(CatalogError, match="never change"):
            restored_catalog.db.execute("DELETE FROM area")
        restored_builder.import_release(
            restored_builder.build_source(build_geojson(build_feature("a", (0, 0, 2, 2)))),
            collection="demo",
            release="r3",
        )
        assert (
            restored_builder.find_codes_at(1.5, 1.5),
            restored_catalog.retire("demo", 1),
            restored_catalog.rollback("demo"),
        ) == (
            ["a"],
            ["r1"],
            "r2",
        )


@pytest.mark.parametrize(
    ("statement", "name"),
    [
        ("VIEW public.user_object AS SELECT * FROM published_areas", "public.user_object"),
        ("TABLE geogenius.user_object (a int)", "geogenius.user_object"),
        ("TABLE public.user_object (collection text REFERENCES collection)", "public.user_object"),
    ],
)
def test_uninstall_rejects_dependent_user_relations(catalog, tmp_path, statement, name):
    import_two_releases(catalog, tmp_path)
    catalog.db.execute(f"CREATE {statement}")
    with pytest.raises(CatalogError, match=name):
        migrations.uninstall(catalog.db)
    catalog.db.execute(f"DROP {statement.split()[0]} {name}")
    migrations.uninstall(catalog.db)
    assert migrations.migrate(catalog.db) == ALL_VERSIONS
