"""One `Catalog` used by several threads, and by forked processes."""

import multiprocessing
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import pytest

from geogenius.pipeline import forking
from tests.support.docs import ROOT
from tests.support.files import build_feature, build_geojson

# Python 3.12 warns about forking a process that has threads.
pytestmark = pytest.mark.filterwarnings("ignore:.*fork.*:DeprecationWarning")


@pytest.fixture
def two_releases(builder):
    for release in "r1", "r2":
        zones = [build_feature(code, (0, 0, 1, 1), f"{release} {code}") for code in "abcd"]
        builder.import_release(builder.build_source(build_geojson(*zones)), collection="demo", release=release)


def call_in_forked_processes(function, process_count):
    """Return what `function(index)` returns or raises in each process."""
    context = multiprocessing.get_context("fork")
    results = context.Queue()

    def store_result(index):
        try:
            results.put((index, function(index)))
        except Exception as error:
            results.put((index, error))

    processes = [context.Process(target=store_result, args=[index], daemon=True) for index in range(process_count)]
    for process in processes:
        process.start()
    results_by_index = dict(results.get(timeout=60) for _ in processes)
    for process in processes:
        process.join()
    return [results_by_index[index] for index in range(process_count)]


@pytest.mark.usefixtures("two_releases")
def test_publications_are_isolated_from_transactions_of_other_threads(catalog):
    stop_event = threading.Event()

    def compare_repeatedly():
        while not stop_event.is_set():
            assert catalog.compare("demo", "r2", "r1").diff().counts["renamed"] == 4
            with catalog.db.transaction(force_rollback=True):
                catalog.db.execute("SELECT 1")

    with ThreadPoolExecutor() as pool:
        comparison_future = pool.submit(compare_repeatedly)
        try:
            for release in ["r1", "r2"] * 25:
                catalog.publish("demo", release)
        finally:
            stop_event.set()
        comparison_future.result()
    assert len(catalog.history("demo")) == 2 + 50


@pytest.mark.usefixtures("two_releases")
def test_forked_processes_read_their_own_rows_and_leave_the_parents_connection_open(catalog):
    parent_backend_pid = catalog.db.fetch_value("SELECT pg_backend_pid()")

    def read_names(index):
        # The first process closes a connection that it has only inherited.
        with catalog:
            return {catalog.reader().areas_by_code("zone", "abcd"[index])[0].name for _ in range(50 * index)}

    assert call_in_forked_processes(read_names, 4) == [set(), {"r2 b"}, {"r2 c"}, {"r2 d"}]
    assert catalog.db.fetch_value("SELECT pg_backend_pid()") == parent_backend_pid


@pytest.mark.usefixtures("two_releases")
def test_import_after_fork_fails_without_registering_a_run(builder, catalog, monkeypatch):
    monkeypatch.setattr(forking, "PROBE_TIMEOUT_SECONDS", 1)
    manifest = builder.build_manifest(builder.build_source(build_geojson(build_feature("a"))), collection="other")
    [error] = call_in_forked_processes(lambda _: catalog.import_release(manifest, artifacts=builder.directory), 1)
    assert (error.reason, catalog.runs("other")) == ("ForkedProcess", [])
    [run] = call_in_forked_processes(
        lambda _: catalog.import_release(manifest, artifacts=builder.directory, wait=False), 1
    )
    assert catalog.wait(run).status == "completed"


IMPORT_AFTER_FORK = """
import os, sys
import polars
if sys.argv[1] == "used":
    polars.DataFrame({"a": [1, 1, 2]}).group_by("a").len()
if os.fork():
    sys.exit(os.wait()[1])
import geogenius
from geogenius.pipeline import forking
if sys.argv[1] == "used":
    forking.PROBE_TIMEOUT_SECONDS = 1
try:
    print(geogenius.connect().import_release(sys.argv[2]).status, flush=True)
except geogenius.GeoGeniusError as error:
    print(error.reason, flush=True)
os._exit(0)
"""


@pytest.mark.usefixtures("url")
@pytest.mark.parametrize(("polars_state", "expected"), [("used", "ForkedProcess"), ("imported", "completed")])
def test_import_after_fork_fails_only_if_parent_started_polars_threads(polars_state, expected):
    command = [sys.executable, "-c", IMPORT_AFTER_FORK, polars_state, ROOT / "manifests/release-demo-r1.yaml"]
    assert subprocess.check_output(command, text=True, timeout=60).strip() == expected
