import contextlib
import json
import os
import pty
import subprocess
import sys

import pytest

from geogenius.catalog import publications, runs
from tests.support.attempts import PHASES, build_manifest
from tests.support.files import build_feature, build_geojson
from tests.support.processes import COMMAND, invoke_cli, run_cli

COLLECTION_OPTION = "--collection", "demo"


@pytest.fixture
def import_arguments(builder):
    """The arguments of `import` for each of three releases of one collection."""
    manifests = [
        builder.build_manifest(
            builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), key))), collection="demo", release=key
        )
        for key in ("r1", "r2", "r3")
    ]
    return [(builder.write_manifest(manifest), "--artifacts", builder.directory) for manifest in manifests]


def get_published_area_name(catalog):
    return catalog.db.fetch_value("SELECT name FROM published_areas")


def test_import_publish_roll_back_and_retire(import_arguments, catalog):
    assert "geogenius publish --collection demo --release r1" in invoke_cli("import", *import_arguments[0])
    assert "is now live" in invoke_cli("publish", *COLLECTION_OPTION, "--release", "r1")
    for arguments in import_arguments[1:]:
        assert json.loads(invoke_cli("import", *arguments, "--publish", "--json"))["status"] == "completed"
    assert "would make demo/r2 live again" in invoke_cli("rollback", *COLLECTION_OPTION)
    assert "would retire r1" in invoke_cli("retire", *COLLECTION_OPTION, "--keep", 1)
    assert (get_published_area_name(catalog), catalog.db.fetch_value("SELECT count(*) FROM release_areas")) == ("r3", 3)
    invoke_cli("rollback", *COLLECTION_OPTION, "--yes")
    assert json.loads(invoke_cli("retire", *COLLECTION_OPTION, "--keep", 1, "--yes", "--json"))["releases"] == ["r1"]
    rows = [line.split()[1:6] for line in invoke_cli("status").splitlines()[1:]]
    assert rows == [
        ["r3", "1", "completed", "1", "no"],
        ["r2", "1", "completed", "1", "yes"],
        ["r1", "1", "retired", "1", "no"],
    ]
    assert [event["kind"] for event in json.loads(invoke_cli("history", *COLLECTION_OPTION, "--json"))][
        -1
    ] == "rolled_back"


def test_failed_import_is_shown_retried_and_discarded(import_arguments, catalog):
    manifest_path, *artifact_options = import_arguments[0]
    assert "was not supplied" in invoke_cli("import", manifest_path, expected_exit_code=1)
    assert "failed while downloading" in invoke_cli("status", *COLLECTION_OPTION, "--release", "r1")
    assert "was not supplied" in invoke_cli(
        "status", *COLLECTION_OPTION, "--release", "r1", "--wait", expected_exit_code=1
    )
    assert "use retry in place of import" in invoke_cli("import", *import_arguments[0], expected_exit_code=1)
    assert "is complete: 1 area, 1 boundary, 0 relations" in invoke_cli(
        "retry", *COLLECTION_OPTION, "--release", "r1", *artifact_options
    )
    assert "would discard" in invoke_cli("discard", *COLLECTION_OPTION, "--release", "r1")
    assert len(catalog.runs()) == 2
    invoke_cli("discard", *COLLECTION_OPTION, "--release", "r1", "--yes")
    assert (catalog.runs(), invoke_cli("sweep")) == ([], "Nothing to sweep.\n")


def test_detached_import_finds_manifest_on_search_path(import_arguments, builder, monkeypatch, catalog):
    (builder.directory / "demo").mkdir()
    import_arguments[0][0].rename(builder.directory / "demo/r1.json")
    monkeypatch.setenv("GEOGENIUS_MANIFEST_PATH", str(builder.directory))
    run = json.loads(
        run_cli(
            "import",
            *COLLECTION_OPTION,
            "--release",
            "r1",
            *import_arguments[0][1:],
            "--no-wait",
            "--publish",
            "--json",
        ).stdout
    )
    assert "completed" in invoke_cli("status", "--run-id", run["run_id"], "--wait")
    assert get_published_area_name(catalog) == "r1"


def test_cancel_disown_and_uninstall(catalog):
    runs.register_run(catalog.db, build_manifest(), runs.Launch())
    assert "An import is running" in invoke_cli("uninstall", "--yes", expected_exit_code=1)
    assert "Cancelled" in invoke_cli("cancel", *COLLECTION_OPTION, "--release", "r1")
    publications.manage_collection(catalog.db, "demo", "prod/maps/demo", "r1")
    assert "would take demo from prod/maps/demo" in invoke_cli("disown", *COLLECTION_OPTION)
    assert "prod/maps/demo" in invoke_cli("publish", *COLLECTION_OPTION, "--release", "r1", expected_exit_code=1)
    assert "no longer manages" in invoke_cli("disown", *COLLECTION_OPTION, "--yes")
    assert "would drop the schema geogenius and its 1 release" in invoke_cli("uninstall")
    assert "up to date" in invoke_cli("check-schema")
    invoke_cli("uninstall", "--yes")
    assert "geogenius migrate" in invoke_cli("check-schema", expected_exit_code=1)
    assert "is now at version" in invoke_cli("migrate")


def test_local_server_starts_on_demand_and_keeps_its_data(import_arguments, server_directory, catalog, monkeypatch):
    monkeypatch.setenv("GEOGENIUS_LOCAL_DIR", str(server_directory))
    assert invoke_cli("import", *import_arguments[0], "--local").endswith("--release r1 --local\n")
    assert invoke_cli("status", "-c", "none", "-r", "r1", "--local", expected_exit_code=1).endswith("status --local\n")
    assert invoke_cli("local", "stop") == "Stopped.\n"
    assert "completed" in invoke_cli("status", "--local")
    assert str(server_directory) in invoke_cli("local", "url")
    assert catalog.runs() == []


def test_progress_uses_bars_on_terminal_and_log_lines_otherwise(import_arguments, monkeypatch):
    monkeypatch.setenv("TERM", "xterm")
    controller, terminal = pty.openpty()
    output = b""
    with subprocess.Popen([*COMMAND, "import", *import_arguments[0]], stdout=terminal, stderr=terminal):
        os.close(terminal)
        with contextlib.suppress(OSError), os.fdopen(controller, "rb", buffering=0) as stream:
            while chunk := stream.read(4096):
                output += chunk
    assert all(phase.encode() in output for phase in PHASES)
    assert "━".encode() in output
    monkeypatch.setenv("GEOGENIUS_LOG_FORMAT", "json")
    assert [json.loads(line)["phase"] for line in run_cli("import", *import_arguments[1]).stderr.splitlines()] == PHASES


@pytest.mark.parametrize("command", ["--help", "status", "validate"])
def test_lightweight_commands_do_not_import_slow_modules(import_arguments, command):
    arguments = [command, *import_arguments[0][:1] * (command == "validate")]
    result = subprocess.run(
        [sys.executable, "-X", "importtime", *COMMAND[1:], *arguments], capture_output=True, text=True, check=True
    )
    modules = {line.rpartition("|")[2].strip() for line in result.stderr.splitlines()}
    assert "click" in modules
    assert not modules & {"pyogrio", "polars", "numpy", "shapely", "httpx", "rich"}


def test_cache_put_list_and_prune(import_arguments, builder):
    data_path = builder.directory / "file1.data"
    key = json.loads(invoke_cli("cache", "put", data_path, "--json"))["key"]
    invoke_cli("cache", "put", data_path, "--key", "licensed/zones.json")
    assert "Invalid cache key" in invoke_cli("cache", "put", data_path, "--key", "../outside", expected_exit_code=1)
    assert "is complete" in invoke_cli("import", import_arguments[0][0])
    assert invoke_cli("cache", "prune", "--yes") == "Nothing to prune.\n"
    assert invoke_cli("cache", "prune", "--unused-for", 0, "--yes") == "Nothing to prune.\n"
    assert f"Would remove {key}" in invoke_cli("cache", "prune", key)
    assert key in invoke_cli("cache", "list")
    invoke_cli("cache", "prune", key, "--yes")
    assert [entry["key"] for entry in json.loads(invoke_cli("cache", "list", "--json"))] == ["licensed/zones.json"]
    invoke_cli("cache", "prune", "licensed/zones.json", "--yes")
    assert invoke_cli("cache", "list", "--json") == "[]\n"


def test_query_fails_without_published_release(catalog):
    assert "Nothing is published yet" in invoke_cli("query", "point", 1, 1, expected_exit_code=1)
