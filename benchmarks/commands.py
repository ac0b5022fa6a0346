"""The latency of short commands, which must not depend on the size of the catalog."""

import sys
from functools import partial

from benchmarks import datasets
from benchmarks.harness import GEOGENIUS, Harness, Measurement, time_command

DEMO_MANIFESTS = [datasets.ROOT / f"manifests/release-demo-{release}.yaml" for release in ("r1", "r2")]


def benchmark_commands(harness: Harness) -> None:
    with harness.create_database() as url:

        def time_cli(*arguments: object) -> Measurement:
            return time_command([GEOGENIUS, *arguments], {"GEOGENIUS_DATABASE_URL": url})

        for path in DEMO_MANIFESTS:
            time_cli("import", path, "--publish")
        time_baseline = partial(time_command, [sys.executable, "-c", "import psycopg, pydantic"])
        for arguments in ["--help"], ["status"], ["validate", DEMO_MANIFESTS[0]]:
            measurement, baseline = harness.measure_interleaved(partial(time_cli, *arguments), time_baseline)
            _report_ratio(harness, f"geogenius {arguments[0]}", measurement, baseline, "importing psycopg and pydantic")

        tracts = datasets.prepare_us_tracts()
        for release in "r1", "r2":
            harness.run_import(tracts, url, release=release)

        def time_publish(collection: str) -> Measurement:
            measurement = time_cli("publish", "-c", collection, "-r", "r1")
            time_cli("publish", "-c", collection, "-r", "r2")
            return measurement

        def time_rollback(collection: str) -> Measurement:
            return time_cli("rollback", "-c", collection, "--yes")

        for command, time_change in ("publish", time_publish), ("rollback", time_rollback):
            measurement, baseline = harness.measure_interleaved(
                partial(time_change, "bench"), partial(time_change, "demo")
            )
            _report_ratio(harness, f"geogenius {command} of {tracts.name}", measurement, baseline, "the demo")


def _report_ratio(
    harness: Harness, label: str, measurement: Measurement, baseline: Measurement, baseline_label: str
) -> None:
    ratio = measurement.seconds / baseline.seconds
    durations = f"{measurement.seconds * 1000:.0f} ms against {baseline.seconds * 1000:.0f} ms"
    result = f"{durations} for {baseline_label}: {ratio:.1f}x"
    harness.report_result(label, result, "at most 2x", ratio <= 2)
