"""Reads compared with hand-written queries on the baseline's tables, and diffs compared with imports."""

import itertools
import shutil
import tempfile
import time
from collections.abc import Callable
from dataclasses import replace
from functools import partial
from pathlib import Path
from typing import Any

import numpy as np
import psycopg
import pyogrio
import shapely

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.harness import GEOGENIUS, Harness, Measurement, time_command
from benchmarks.queries import build_query_workload, open_connection

POINT_COUNT = 100_000
CALL_COUNT = 300

# Both sides return the same columns, over one connection each, as prepared statements.
_SELECT_FROM_GEOGENIUS = "SELECT area_key, area_type, type_rank, name, ST_X(centroid), ST_Y(centroid) FROM geogenius."
_SELECT_FROM_BASELINE = "SELECT key, type, rank, name, ST_X(centroid), ST_Y(centroid) FROM baseline.area "
_POINT = "ST_Point(%(lon)s, %(lat)s, 4326)"
SINGLE_READS = {
    "point": (
        "areas_for_point(%(lon)s, %(lat)s)",
        f"WHERE key IN (SELECT key FROM baseline.part WHERE ST_Intersects(geom, {_POINT})) ORDER BY key",
    ),
    "code": ("areas_by_code('tract', %(code)s)", "WHERE key = 'tract:' || %(code)s"),
    "search": (
        "search_areas(%(name)s)",
        "WHERE name %% %(name)s OR name ILIKE %(name)s || '%%' ORDER BY similarity(name, %(name)s) DESC, key LIMIT 50",
    ),
    "proximity": (
        "areas_near(%(lon)s, %(lat)s, 5000)",
        f"""JOIN (SELECT key, min(ST_Distance(geom::geography, {_POINT}::geography)) AS meters FROM baseline.part
                  WHERE geom && ST_Expand({_POINT}, 0.0453 / cosd(%(lat)s), 0.0453) GROUP BY key) near USING (key)
            WHERE meters <= 5000 ORDER BY meters, key LIMIT 50""",
    ),
    "children": (
        "children_of('census:county:' || %(county)s)",
        """JOIN baseline.relation ON child = key
           WHERE parent = 'county:' || %(county)s AND shared_m2 >= child_m2 / 2 ORDER BY key""",
    ),
}

# Returns the number of matches and their checksum, which must be equal for all BATCH_FROM_CLAUSES.
_SELECT_CHECKSUM = "SELECT count(*), bit_xor(hashtext(concat(id, ' ', name))) FROM "
BATCH_FROM_CLAUSES = (
    """(SELECT array_agg(lon) AS lons, array_agg(lat) AS lats
        FROM (SELECT * FROM point ORDER BY id) ordered) coordinates,
       LATERAL (SELECT point_index AS id, name FROM geogenius.areas_for_points(lons, lats)) matches""",
    "point JOIN baseline.area ON ST_Intersects(geom, ST_Point(lon, lat, 4326))",
    """(SELECT DISTINCT id, part.key FROM point
        JOIN baseline.part ON ST_Intersects(geom, ST_Point(lon, lat, 4326))) matches
       JOIN baseline.area USING (key)""",
)

# Tract centroids with a seeded random offset, so that the density of points follows the density of areas.
_CREATE_POINTS = """
    SELECT setseed(0.5);
    CREATE TABLE point AS
    SELECT row_number() OVER (ORDER BY md5(key || copy)) AS id, key,
           ST_X(centroid) + (random() - 0.5) / 50 AS lon, ST_Y(centroid) + (random() - 0.5) / 50 AS lat
    FROM (SELECT * FROM baseline.area WHERE type = 'tract' ORDER BY key) tract, generate_series(1, 3) copy
    ORDER BY id LIMIT {point_count};
    ANALYZE point"""
_SELECT_ARGUMENTS = """
    SELECT lon, lat, split_part(point.key, ':', 2) AS code, county.name, split_part(county.key, ':', 2) AS county
    FROM point JOIN baseline.relation ON child = point.key AND shared_m2 >= child_m2 / 2
    JOIN baseline.area county ON county.key = parent AND county.type = 'county'
    ORDER BY id LIMIT %s"""


def benchmark_reads(harness: Harness) -> None:
    tracts = datasets.prepare_us_tracts()
    with harness.create_database() as one_release_url, harness.create_database() as ten_release_url:
        harness.run_baseline(tracts, one_release_url)
        harness.run_import(tracts, one_release_url)
        for number in range(1, 11):
            harness.run_import(tracts, ten_release_url, release=f"r{number}")
        with open_connection(one_release_url) as one_release_db, open_connection(ten_release_url) as ten_release_db:
            one_release_db.execute(_CREATE_POINTS.format(point_count=POINT_COUNT), prepare=False)
            for connection in one_release_db, ten_release_db:
                connection.execute("VACUUM")
            ten_release_db.execute("CHECKPOINT")
            _benchmark_batch_read(harness, one_release_db)
            _benchmark_single_reads(harness, one_release_db, ten_release_db)
    _benchmark_diffs(harness, tracts)


def _benchmark_batch_read(harness: Harness, connection: psycopg.Connection[Any]) -> None:
    checksums = set()

    def time_query(from_clause: str) -> Measurement:
        start_time = time.perf_counter()
        checksums.add(connection.execute(_SELECT_CHECKSUM + from_clause, prepare=False).fetchone())
        return Measurement(time.perf_counter() - start_time)

    geogenius_seconds, whole_seconds, subdivided_seconds = (
        measurement.seconds
        for measurement in harness.measure_interleaved(
            *(partial(time_query, from_clause) for from_clause in BATCH_FROM_CLAUSES)
        )
    )
    assert len(checksums) == 1, f"the batch queries returned different results: {checksums}"
    for name, baseline_seconds, target in (
        ("whole boundaries", whole_seconds, 2),
        ("subdivided parts", subdivided_seconds, 1),
    ):
        speedup = baseline_seconds / geogenius_seconds
        result = f"{geogenius_seconds:.2f} s against {baseline_seconds:.2f} s: {speedup:.1f}x as fast"
        harness.report_result(
            f"{POINT_COUNT:,} points, against a join on {name}", result, f"{target}x as fast", speedup >= target
        )


def _benchmark_single_reads(
    harness: Harness, one_release_db: psycopg.Connection[Any], ten_release_db: psycopg.Connection[Any]
) -> None:
    arguments = (
        one_release_db.cursor(row_factory=psycopg.rows.dict_row).execute(_SELECT_ARGUMENTS, [CALL_COUNT]).fetchall()
    )
    for name, (function_call, baseline_clause) in SINGLE_READS.items():
        queries = (
            (ten_release_db, _SELECT_FROM_GEOGENIUS + function_call),
            (one_release_db, _SELECT_FROM_GEOGENIUS + function_call),
            (one_release_db, _SELECT_FROM_BASELINE + baseline_clause),
        )
        workloads = [build_query_workload(connection, query, arguments) for connection, query in queries]
        ten_release_ms, one_release_ms, hand_written_ms = (
            measurement.seconds * 1000 for measurement in harness.measure_interleaved(*workloads)
        )
        for baseline_label, baseline_ms, target in (
            ("by hand", hand_written_ms, 1.5),
            ("with one release", one_release_ms, 1.2),
        ):
            ratio = ten_release_ms / baseline_ms
            result = f"{ten_release_ms:.3f} ms against {baseline_ms:.3f} ms {baseline_label}: {ratio:.2f}x"
            # A code read is so short that the fixed cost of a function call dominates the comparison by hand.
            has_limit = (name, baseline_label) != ("code", "by hand")
            label, limit = f"one {name} read, ten releases kept", f"at most {target}x" if has_limit else "none"
            harness.report_result(label, result, limit, ratio <= target or not has_limit)


def _benchmark_diffs(harness: Harness, dataset: Dataset) -> None:
    for name, step in ("one boundary in twenty", 20), ("every boundary", 1):
        with tempfile.TemporaryDirectory() as directory, harness.create_database() as url:
            modified_dataset = _round_boundaries(dataset, Path(directory), step)
            harness.run_import(dataset, url)
            import_measurement, diff_measurement, sql_measurement = harness.measure_interleaved(
                _build_import_workload(harness, modified_dataset, url),
                partial(_time_diff_command, url),
                partial(_time_sql_diff, url),
            )
        result = f"{diff_measurement.seconds:.1f} s against {import_measurement.seconds:.1f} s for the import"
        harness.report_result(
            f"diff of {dataset.name}, {name} changed",
            result,
            "no slower",
            diff_measurement.seconds <= import_measurement.seconds,
        )
        harness.report_result(
            f"diff_releases in SQL alone, {name} changed", f"{sql_measurement.seconds:.1f} s", "none", True
        )


def _build_import_workload(harness: Harness, dataset: Dataset, url: str) -> Callable[[], Measurement]:
    release_numbers = itertools.count(2)
    return lambda: harness.run_import(dataset, url, release=f"r{next(release_numbers)}")


def _time_diff_command(url: str) -> Measurement:
    return time_command(
        [GEOGENIUS, "diff", "--collection", "bench", "--against", "r1"], {"GEOGENIUS_DATABASE_URL": url}
    )


def _time_sql_diff(url: str) -> Measurement:
    with open_connection(url) as connection:
        start_time = time.perf_counter()
        connection.execute("SELECT * FROM geogenius.diff_releases(1, geogenius.published_release('bench'))").fetchall()
        return Measurement(time.perf_counter() - start_time)


def _round_boundaries(dataset: Dataset, directory: Path, step: int) -> Dataset:
    """Return a copy of `dataset` in which every `step`th boundary has its vertices rounded to about one meter."""
    for level in dataset.levels:
        metadata, _, wkb, fields = pyogrio.raw.read(
            dataset.directory / level.file_name, columns=[level.code_field, level.name_field]
        )
        geometries = shapely.from_wkb(wkb)
        geometries[::step] = shapely.transform(geometries[::step], partial(np.round, decimals=5))
        (shapefile_directory := directory / level.area_type).mkdir()
        pyogrio.raw.write(
            shapefile_directory / "areas.shp",
            shapely.to_wkb(geometries),
            fields,
            metadata["fields"],
            geometry_type="Polygon",
            crs=metadata["crs"],
        )
        shutil.make_archive(str(directory / Path(level.file_name).stem), "zip", shapefile_directory)
    return replace(dataset, directory=directory)
