"""Dump a catalog of this version, with the results of its read queries, for every later version to test against."""

import gzip
import json
import re
import subprocess
import tempfile
from importlib.metadata import version
from pathlib import Path

import geogenius
from geogenius.catalog import publications
from geogenius.catalog.local_server import LocalServer, find_binaries
from tests.support.docs import ROOT
from tests.support.files import build_feature, build_geojson
from tests.support.release_builder import ReleaseBuilder

DUMP_DIRECTORY = Path(__file__).parent / "dumps"
QUERIES = [
    *(
        f"SELECT * FROM release_{view}"
        for view in ("area_names", "area_codes", "area_relations", "sources", "artifacts")
    ),
    "SELECT release_id, area_id, area_key, name, attributes, ST_AsText(centroid) FROM release_areas",
    "SELECT release_id, area_key, area_m2, repaired, ST_AsText(geom) FROM release_boundaries",
    "SELECT * FROM published_releases",
    "SELECT * FROM release_status",
    "SELECT * FROM publication_event",
    "SELECT key, manager, previous_release_key FROM collection",
    "SELECT run_id, attempt, status, error_reason, error, metrics, verification, manifest FROM import_run_status",
    "SELECT release_key, area_key FROM areas_for_point(-9.14, 38.72)",
    "SELECT area_key, codes FROM areas_by_code('post', '1000')",
    "SELECT area_key FROM search_areas('evora')",
    "SELECT area_key FROM children_of('demo:district:west')",
]


def fetch_json_rows(db, query):
    db.execute("SET TimeZone = 'UTC'")
    return [row for (row,) in db.execute(f"SELECT to_jsonb(found) FROM ({query}) found")]


def populate_catalog(catalog, directory):
    """Create live, rolled back, retired, failed and unpublished releases, and a managed collection."""
    for release in "r1", "r2":
        catalog.import_release(ROOT / f"manifests/release-demo-{release}.yaml", publish=True)
    catalog.rollback("demo")
    builder = ReleaseBuilder(catalog, directory)
    towns = builder.build_source(
        "code,name,alias,post,region,lon,lat\n1,Évora,Ebora,1000,south,-7.9,38.57\n",
        "csv",
        lon_column="lon",
        lat_column="lat",
        alias_columns=["alias"],
        attribute_columns=["post"],
        code_columns=[{"type": "post", "column": "post"}],
        implied_areas=[{"area_type": "region", "code_column": "region", "names": {"south": "South"}}],
    )
    for release in "r1", "r2", "r3", "r4":
        builder.import_release(towns, collection="towns", release=release, publish=release != "r4")
    catalog.retire("towns", 1)
    builder.assert_import_fails(
        builder.build_source(build_geojson(build_feature(None))), collection="towns", release="r5"
    )
    publications.manage_collection(catalog.db, "towns", "home/maps/towns", "r3")


def main():
    with tempfile.TemporaryDirectory() as directory:
        Path(directory).chmod(0o755)
        server = LocalServer(Path(directory))
        try:
            with geogenius.connect(server.start(), migrate=True) as catalog:
                populate_catalog(catalog, Path(directory, "files"))
                rows_by_query = {query: fetch_json_rows(catalog.db, query) for query in QUERIES}
            dump = subprocess.check_output([find_binaries() / "pg_dump", "--no-owner", server.get_url()])
        finally:
            server.stop()
    DUMP_DIRECTORY.mkdir(exist_ok=True)
    # Older builds of psql do not support these commands.
    dump = re.sub(rb"^\\(un)?restrict .*", b"", dump, flags=re.MULTILINE)
    (DUMP_DIRECTORY / f"{version('geogenius')}.gz").write_bytes(gzip.compress(dump))
    (DUMP_DIRECTORY / f"{version('geogenius')}.json").write_text(json.dumps(rows_by_query) + "\n")


if __name__ == "__main__":
    main()
