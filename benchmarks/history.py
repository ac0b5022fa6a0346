"""A catalog with 400 releases in 100 collections, compared with catalogs that have one release or none."""

import itertools
import json
import random
import tempfile
import time
from functools import partial
from pathlib import Path
from typing import Any

import psycopg
import shapely

import geogenius
from benchmarks import datasets
from benchmarks.datasets import Dataset, Level
from benchmarks.harness import Harness, Measurement
from benchmarks.queries import build_query_workload, open_connection

COLLECTION_COUNT = 100
RELEASE_COUNT = 400
LARGE_RELEASE_COUNT = 10
POINT_COUNT = 100_000
CALL_COUNT = 100

# The closing parenthesis is omitted, so that a scope can append its argument.
READ_CALLS = {
    "point": "areas_for_point(%(lon)s, %(lat)s",
    "code": "areas_by_code('tract', %(code)s",
    "search": "search_areas(%(name)s",
    "proximity": "areas_near(%(lon)s, %(lat)s, 5000",
    "geometry": "areas_for_geometry(ST_Expand(ST_Point(%(lon)s, %(lat)s, 4326), 0.01)",
    "children": "children_of(%(county_key)s",
}
SCOPES = {
    "in its collection": ", collections => '{bench}')",
    "pinned": ", target_release_id => %(release_id)s)",
    "in all collections": ")",
}
JOIN_CONDITIONS = {"its collection": "collection_key = 'bench'", "all collections": "true"}

# Tract centroids with a seeded random offset, so that the density of points follows the density of areas.
_CREATE_POINTS = f"""
    SELECT setseed(0.5);
    CREATE TABLE point AS
    SELECT row_number() OVER () AS id, area_key,
           ST_Translate(centroid, (random() - 0.5) / 50, (random() - 0.5) / 50) AS location
    FROM (SELECT area_key, centroid FROM geogenius.published_areas, generate_series(1, 3) copy
          WHERE area_type = 'tract' ORDER BY md5(area_key || copy) LIMIT {POINT_COUNT}) tract;
    CREATE TABLE plain_features AS SELECT * FROM geogenius.published_features;
    CREATE INDEX ON plain_features USING gist (geom);
    ANALYZE point, plain_features"""
_SELECT_ARGUMENTS = """
    SELECT ST_X(location) AS lon, ST_Y(location) AS lat, split_part(point.area_key, ':', 3) AS code, county.name,
           county.area_key AS county_key
    FROM (SELECT * FROM point ORDER BY id LIMIT %s) point,
         geogenius.ancestors_of(point.area_key, types => '{county}') county"""
_SELECT_JOIN_CHECKSUM = """
    SELECT count(*), bit_xor(hashtext(concat(id, ' ', name))) FROM point JOIN {} ON ST_Intersects(geom, location)
    WHERE {}"""


def benchmark_history(harness: Harness) -> None:
    tracts = datasets.prepare_us_tracts()
    with harness.create_database() as large_url, harness.create_database() as single_url:
        harness.run_import(tracts, single_url)
        populate_catalog(harness, tracts, large_url)
        with open_connection(large_url) as large_db, open_connection(single_url) as single_db:
            large_db.execute(_CREATE_POINTS, prepare=False)
            large_db.execute("CHECKPOINT")
            benchmark_single_reads(harness, large_db, single_db)
            benchmark_lock_count(harness, large_db)
            benchmark_joins(harness, large_db)
        benchmark_imports(harness, tracts, large_url)


def populate_catalog(harness: Harness, tracts: Dataset, url: str) -> None:
    """Publish the releases of `tracts` at even intervals among those of the small collections."""
    with geogenius.connect(url) as catalog:
        small_collection_indexes = itertools.cycle(range(1, COLLECTION_COUNT))
        for number in range(RELEASE_COUNT):
            if number % (RELEASE_COUNT // LARGE_RELEASE_COUNT) == 0:
                harness.run_import(tracts, url, release=f"r{number}")
            else:
                _import_small_release(catalog, next(small_collection_indexes), f"r{number}")


def benchmark_single_reads(
    harness: Harness, large_db: psycopg.Connection[Any], single_db: psycopg.Connection[Any]
) -> None:
    rows = large_db.cursor(row_factory=psycopg.rows.dict_row).execute(_SELECT_ARGUMENTS, [CALL_COUNT]).fetchall()
    # The large catalog is pinned to a release that is no longer live.
    pinned_query = "SELECT release_id FROM geogenius.releases WHERE collection_key = 'bench' ORDER BY 1"
    release_ids = {db: [row[0] for row in db.execute(pinned_query)] for db in (large_db, single_db)}
    for (read_name, call), (scope_name, scope) in itertools.product(READ_CALLS.items(), SCOPES.items()):
        query = f"SELECT area_key, name FROM geogenius.{call}{scope}"
        workloads = [
            build_query_workload(db, query, [row | {"release_id": ids[len(ids) // 2]} for row in rows])
            for db, ids in release_ids.items()
        ]
        large_ms, single_ms = (measurement.seconds * 1000 for measurement in harness.measure_interleaved(*workloads))
        _report_ratio(harness, f"one {read_name} read, {scope_name}", large_ms, single_ms, "ms", 1.5)


def benchmark_lock_count(harness: Harness, db: psycopg.Connection[Any]) -> None:
    with db.transaction():
        db.execute("SELECT FROM geogenius.areas_for_point(-87.6, 41.8)")
        db.execute("SELECT FROM geogenius.areas_near(-87.6, 41.8, 5000)")
        db.execute("SELECT FROM geogenius.published_features LIMIT 1")
        lock_count = db.execute("SELECT FROM pg_locks WHERE pid = pg_backend_pid()").rowcount
    harness.report_result(
        "locks after a point, a proximity and a view read", str(lock_count), "at most 100", lock_count <= 100
    )


def benchmark_joins(harness: Harness, db: psycopg.Connection[Any]) -> None:
    def time_join(relation: str, condition: str, checksums: set[object]) -> Measurement:
        start_time = time.perf_counter()
        checksums.add(db.execute(_SELECT_JOIN_CHECKSUM.format(relation, condition), prepare=False).fetchone())
        return Measurement(time.perf_counter() - start_time)

    for scope_name, condition in JOIN_CONDITIONS.items():
        checksums: set[object] = set()
        relations = "geogenius.published_features", "plain_features"
        view, table = harness.measure_interleaved(
            *(partial(time_join, name, condition, checksums) for name in relations)
        )
        assert len(checksums) == 1, f"the joins returned different results: {checksums}"
        label = f"{POINT_COUNT:,} points joined with published_features of {scope_name}, against a plain table"
        _report_ratio(harness, label, view.seconds, table.seconds, "s", 2)


def benchmark_imports(harness: Harness, tracts: Dataset, large_url: str) -> None:
    release_keys = (f"extra{number}" for number in itertools.count())

    def import_small_release(url: str) -> Measurement:
        with geogenius.connect(url) as catalog:
            return _import_small_release(catalog, 1, next(release_keys))

    def import_into_empty_catalog() -> Measurement:
        with harness.create_database() as url:
            return import_small_release(url)

    def run_baseline() -> Measurement:
        with harness.create_database() as url:
            return harness.run_baseline(tracts, url)

    large, empty = harness.measure_interleaved(partial(import_small_release, large_url), import_into_empty_catalog)
    _report_ratio(harness, "a ten-area import, against an empty catalog", large.seconds, empty.seconds, "s", 1.5)
    large, baseline = harness.measure_interleaved(
        lambda: harness.run_import(tracts, large_url, release=next(release_keys)), run_baseline
    )
    speedup = baseline.seconds / large.seconds
    result = f"{large.seconds:.1f} s against {baseline.seconds:.1f} s: {speedup:.1f}x as fast"
    harness.report_result(f"{tracts.name} into the large catalog", result, "2.5x as fast", speedup >= 2.5)


def _import_small_release(catalog: geogenius.Catalog, collection_index: int, release: str) -> Measurement:
    """Publish ten adjacent squares, at a random location that is the same for each release of the collection."""
    generator = random.Random(collection_index)
    west, south = generator.uniform(-170, 170), generator.uniform(-60, 70)
    features = [
        {
            "type": "Feature",
            "properties": {"code": f"z{index}", "name": f"Zone {index}"},
            "geometry": shapely.box(west + index / 10, south, west + (index + 1) / 10, south + 0.1).__geo_interface__,
        }
        for index in range(10)
    ]
    with tempfile.TemporaryDirectory() as directory:
        Path(directory, "zones.geojson").write_text(json.dumps({"type": "FeatureCollection", "features": features}))
        manifest = Dataset("zones", Path(directory), [Level("zone", "zones.geojson")]).build_manifest()
        manifest |= {"collection": f"small{collection_index}", "release": release}
        start_time = time.perf_counter()
        catalog.import_release(manifest, artifacts=directory, publish=True)
        return Measurement(time.perf_counter() - start_time)


def _report_ratio(harness: Harness, label: str, value: float, baseline: float, unit: str, max_ratio: float) -> None:
    result = f"{value:.3f} {unit} against {baseline:.3f} {unit}: {value / baseline:.2f}x"
    harness.report_result(label, result, f"at most {max_ratio}x", value / baseline <= max_ratio)
