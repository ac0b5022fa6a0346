"""The duration and memory of imports, compared with ogr2ogr and hand-written SQL."""

from collections.abc import Callable
from functools import partial

from benchmarks import datasets
from benchmarks.datasets import Dataset
from benchmarks.harness import Harness, Measurement, time_command


def _build_workload(
    harness: Harness, load: Callable[[Dataset, str], Measurement], dataset: Dataset
) -> Callable[[], Measurement]:
    """Return a workload that loads `dataset` into a new database on each call."""

    def load_into_new_database() -> Measurement:
        with harness.create_database() as url:
            return load(dataset, url)

    return load_into_new_database


def _time_plain_copy(dataset: Dataset, url: str) -> Measurement:
    command = ["ogr2ogr", "-f", "PostgreSQL", f"PG:{url}", "--config", "PG_USE_COPY", "YES"]
    return Measurement(
        sum(time_command([*command, dataset.directory / level.file_name]).seconds for level in dataset.levels)
    )


def _compare_with_baseline(harness: Harness, dataset: Dataset, target_speedup: float) -> Measurement:
    measurement, baseline = harness.measure_interleaved(
        _build_workload(harness, harness.run_import, dataset), _build_workload(harness, harness.run_baseline, dataset)
    )
    ratio = baseline.seconds / measurement.seconds
    durations = f"{measurement.seconds:.1f} s against {baseline.seconds:.1f} s"
    result = f"{durations}: {ratio:.1f}x as fast, in {measurement.peak_mib:.0f} MiB"
    harness.report_result(f"import {dataset.name}", result, f"{target_speedup:g}x as fast", ratio >= target_speedup)
    return measurement


def _report_memory(harness: Harness, dataset: Dataset, measurement: Measurement, limit_mib: int) -> None:
    harness.report_result(
        f"memory for {dataset.name}",
        f"{measurement.peak_mib:.0f} MiB",
        f"{limit_mib} MiB",
        measurement.peak_mib <= limit_mib,
    )


def benchmark_national_imports(harness: Harness) -> None:
    for dataset in datasets.prepare_us_tracts(), datasets.prepare_fr_communes():
        _report_memory(harness, dataset, _compare_with_baseline(harness, dataset, 3), 768)
    dataset = datasets.prepare_simplemaps_files(1)
    measurement, baseline = harness.measure_interleaved(
        _build_workload(harness, harness.run_import, dataset), _build_workload(harness, _time_plain_copy, dataset)
    )
    ratio = measurement.seconds / baseline.seconds
    result = f"{measurement.seconds:.1f} s against {baseline.seconds:.1f} s for a plain COPY: {ratio:.1f}x its time"
    harness.report_result(f"import {dataset.name}", result, "at most 3.5x", ratio <= 3.5)
    _report_memory(harness, dataset, measurement, 768)


def benchmark_scaling(harness: Harness) -> None:
    tracts = datasets.prepare_us_tracts()
    for small_dataset, large_dataset in (
        (tracts, datasets.prepare_tenfold_copy(tracts)),
        (datasets.prepare_simplemaps_files(1), datasets.prepare_simplemaps_files(10)),
    ):
        small_import, large_import = harness.measure_interleaved(
            *map(partial(_build_workload, harness, harness.run_import), (small_dataset, large_dataset))
        )
        ratio = large_import.seconds / small_import.seconds
        result = f"{large_import.seconds:.1f} s against {small_import.seconds:.1f} s: {ratio:.1f}x"
        harness.report_result(f"import {large_dataset.name}", result, "at most 12x", ratio <= 12)
        _report_memory(harness, large_dataset, large_import, 1536)


def benchmark_extreme_shapes(harness: Harness) -> None:
    for prepare_dataset in (
        datasets.prepare_de_municipalities,
        datasets.prepare_coastlines,
        datasets.prepare_tiny_polygons,
        datasets.prepare_unnested_layers,
    ):
        _compare_with_baseline(harness, prepare_dataset(), 1)


def benchmark_gigabyte_geojson(harness: Harness) -> None:
    _compare_with_baseline(harness, datasets.prepare_gigabyte_geojson(), 1)
