import json
import subprocess

import psycopg
import pytest

import geogenius
from geogenius.catalog.local_server import find_binaries
from tests.integration.reads.sample_reads import READ_CALLS, import_sample_release
from tests.support.processes import invoke_cli


@pytest.fixture
def reader_url(builder, catalog, url):
    """The URL of a read-only role, whose access was granted before any release existed."""
    role = f"Reader of {catalog.db.connection.info.dbname}"
    assert "CREATE ROLE" in invoke_cli("grant", role, expected_exit_code=1)
    catalog.db.execute(f'CREATE ROLE "{role}" LOGIN')
    invoke_cli("grant", role)
    import_sample_release(builder, "r1")
    import_sample_release(builder, "r2", publish=False)
    return psycopg.conninfo.make_conninfo(url, user=role)


def test_role_reads_all_functions_and_views_with_any_search_path(reader_url, monkeypatch, tmp_path):
    with psycopg.connect(reader_url, options="-c search_path= -c default_transaction_read_only=on") as connection:
        for call in READ_CALLS:
            assert connection.execute(f"SELECT FROM geogenius.{call.replace('ST_', 'public.ST_')})").fetchall(), call
        for view in "areas", "area_names", "area_codes", "boundaries", "area_relations", "features":
            connection.execute(f"TABLE geogenius.published_{view}; TABLE geogenius.release_{view}")
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", reader_url)
    assert "c/r2" in invoke_cli("query", "point", 0, 0, "-c", "c", "-r", "r2")
    assert "c r1 → r2: sources changed\n" in invoke_cli("diff", "-c", "c")
    invoke_cli("export", tmp_path / "out", "-c", "c")
    invoke_cli("report", "-c", "c", "-o", tmp_path / "report.html")


def test_role_cannot_modify_catalog(reader_url):
    statements = [
        "SELECT geogenius.publish_release('c', 'r2')",
        "SELECT geogenius.discard_release('c', 'r2')",
        "UPDATE geogenius.collection SET published_release_key = 'r2'",
        "DELETE FROM geogenius.kept_releases",
        "CREATE TABLE geogenius.new_table ()",
        "SELECT manifest FROM geogenius.import_run",
    ]
    with psycopg.connect(reader_url, autocommit=True) as connection:
        for statement in statements:
            with pytest.raises(psycopg.errors.InsufficientPrivilege):
                connection.execute(statement)
        with pytest.raises(psycopg.Error, match="owns the catalog"):
            connection.execute("SELECT geogenius.grant_reads('postgres')")


@pytest.mark.parametrize(
    ("view", "geometry_type"), [("features", "MultiPolygon"), ("boundaries", "MultiPolygon"), ("areas", "Point")]
)
def test_ogr2ogr_reads_published_views(reader_url, view, geometry_type):
    command = ["ogr2ogr", "-f", "GeoJSON", "/vsistdout/", f"PG:{reader_url}", f"geogenius.published_{view}"]
    features = json.loads(subprocess.run(command, capture_output=True, check=True).stdout)["features"]
    actual_features = sorted(
        (row["properties"]["area_key"], row["properties"]["release_key"], row["geometry"]["type"]) for row in features
    )
    assert actual_features == [("test:region:r", "r1", geometry_type), ("test:zone:z", "r1", geometry_type)]
    # QGIS and Martin list layers from geometry_columns, and skip or scan those without a type or SRID.
    with psycopg.connect(reader_url) as connection:
        geometry_type_query = "SELECT DISTINCT type, srid FROM geometry_columns WHERE f_table_name = %s"
        assert connection.execute(geometry_type_query, [f"published_{view}"]).fetchall() == [
            (geometry_type.upper(), 4326)
        ]


def test_reads_work_after_dump_and_restore(reader_url, url, create_database):
    binary_directory, restored_url = find_binaries(), create_database("template0")
    dump = subprocess.run(
        [binary_directory / "pg_dump", "--format=custom", url], capture_output=True, check=True
    ).stdout
    subprocess.run(
        [binary_directory / "pg_restore", "--exit-on-error", "--dbname", restored_url], input=dump, check=True
    )
    role = psycopg.conninfo.conninfo_to_dict(reader_url)["user"]
    with geogenius.connect(psycopg.conninfo.make_conninfo(restored_url, user=role)) as catalog:
        for call in READ_CALLS:
            assert catalog.db.fetch_value(f"SELECT release_key FROM {call})") == "r1"
