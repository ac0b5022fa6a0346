"""Imports that are terminated in the middle of a long task, or that run out of memory."""

import signal
import subprocess
import sys

import pytest

from tests.support.files import build_feature, build_geojson
from tests.support.waiting import wait_until

# The real command, in which one function that worker threads call is replaced.
REPLACE_FUNCTION_SCRIPT = """
import importlib, pathlib, resource, sys, threading
import numpy, shapely
from geogenius import cli

def block_forever(*arguments, **options):
    pathlib.Path(sys.argv[3]).touch()
    threading.Event().wait()

def exhaust_memory(*arguments, **options):
    coordinates = numpy.zeros((2**24, 2))
    status = pathlib.Path("/proc/self/status").read_text()
    data_bytes = 1024 * int(status.split("VmData:")[1].split()[0])
    resource.setrlimit(resource.RLIMIT_DATA, (data_bytes + 2**27, -1))
    try:
        shapely.linestrings(coordinates)
    finally:
        resource.setrlimit(resource.RLIMIT_DATA, (-1, -1))

module, name = sys.argv[1].split(":")
setattr(importlib.import_module(module), name, globals()[sys.argv[2]])
cli.main(sys.argv[4:])
"""
WORKER_FUNCTIONS_BY_PHASE = {
    "staging": "geogenius.providers.vector:open_layer",
    "normalizing": "geogenius.pipeline.geometry_store:clean_geometries",
    "relating": "geogenius.pipeline.overlaps:compute_shared_areas",
}


def start_import(builder, phase, replacement):
    region = builder.build_source(build_geojson(build_feature("r", (0, 0, 1, 1))), area_type="region")
    manifest = builder.build_manifest(region, builder.build_source(build_geojson(build_feature("z", (0, 0, 2, 1)))))
    arguments = [
        builder.directory / "started",
        "import",
        builder.write_manifest(manifest),
        "--artifacts",
        builder.directory,
    ]
    command = [sys.executable, "-c", REPLACE_FUNCTION_SCRIPT, WORKER_FUNCTIONS_BY_PHASE[phase], replacement, *arguments]
    return subprocess.Popen(command, stderr=subprocess.PIPE, text=True)


@pytest.mark.parametrize("phase", WORKER_FUNCTIONS_BY_PHASE)
def test_sigterm_does_not_wait_for_a_task(builder, catalog, phase, tmp_path):
    with start_import(builder, phase, "block_forever") as process:
        try:
            wait_until((builder.directory / "started").exists)
            process.send_signal(signal.SIGTERM)
            assert "Traceback" not in process.communicate(timeout=60)[1]
        finally:
            process.kill()
    [run] = catalog.runs()
    assert (process.returncode, run.failed_phase, run.error_reason) == (1, phase, "Terminated")
    assert list((tmp_path / "work").iterdir()) == []


@pytest.mark.skipif(sys.platform != "linux", reason="only Linux enforces RLIMIT_DATA")
def test_failed_geos_allocation_is_reported_as_out_of_resources(builder, catalog):
    with start_import(builder, "normalizing", "exhaust_memory") as process:
        assert "ran out of memory" in process.communicate(timeout=60)[1]
    assert catalog.runs()[0].error_reason == "OutOfResources"
