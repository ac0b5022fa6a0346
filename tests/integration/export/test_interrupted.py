"""The state of the output directory after an export process is killed."""

import signal
import subprocess
import sys
from contextlib import contextmanager

import psycopg
import pytest

from tests.support.files import build_feature, build_geojson
from tests.support.processes import COMMAND, invoke_cli
from tests.support.waiting import wait_until

EXPORTED_FILES = ["ATTRIBUTION.txt", "c.gpkg", "manifest.json"]
KILL_AFTER_FIRST_RENAME_SCRIPT = """
import os, pathlib, signal
from geogenius.cli import main

def rename_and_kill(path, target):
    os.rename(path, target)
    os.kill(os.getpid(), signal.SIGKILL)

pathlib.Path.rename = rename_and_kill
main()
"""


@pytest.fixture
def output_directory(builder, tmp_path):
    builder.import_release(builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1)))), collection="c")
    return tmp_path / "out"


def list_names(directory):
    return sorted(path.name for path in directory.iterdir())


@contextmanager
def start_blocked_export(catalog, url, output_directory):
    """Yield an export process that has written its layer and is blocked on a table lock before its manifest."""
    with psycopg.connect(url) as blocker:
        blocker.execute("LOCK TABLE geogenius.authority")
        process = subprocess.Popen([*COMMAND, "export", output_directory, "-c", "c"])
        try:
            blocked_count_query = "SELECT count(*) FROM pg_stat_activity WHERE %s = ANY (pg_blocking_pids(pid))"
            wait_until(lambda: catalog.db.fetch_value(blocked_count_query, [blocker.info.backend_pid]))
            assert list(output_directory.glob(".*/c.gpkg"))
            yield process
        except BaseException:
            process.kill()
            process.wait()
            raise


def test_export_removes_partial_files_of_killed_export(catalog, url, output_directory):
    with start_blocked_export(catalog, url, output_directory) as process:
        process.kill()
        process.wait(60)
    invoke_cli("export", output_directory, "-c", "c")
    assert list_names(output_directory) == EXPORTED_FILES


def test_sigterm_leaves_empty_directory(catalog, url, output_directory):
    with start_blocked_export(catalog, url, output_directory) as process:
        process.terminate()
        assert process.wait(60) != 0
    assert list_names(output_directory) == []


def test_concurrent_export_to_same_directory_is_rejected(catalog, url, output_directory):
    with start_blocked_export(catalog, url, output_directory) as process:
        assert "Another export is writing" in invoke_cli("export", output_directory, "-c", "c", expected_exit_code=1)
    assert process.wait(60) == 0
    assert list_names(output_directory) == EXPORTED_FILES


@pytest.mark.parametrize("is_modified", [False, True])
def test_file_of_interrupted_move_is_removed_unless_modified(output_directory, is_modified):
    result = subprocess.run(
        [sys.executable, "-c", KILL_AFTER_FIRST_RENAME_SCRIPT, "export", output_directory, "-c", "c"]
    )
    assert result.returncode == -signal.SIGKILL
    (moved_path,) = output_directory.glob("[!.]*")
    if is_modified:
        moved_path.write_text("edited")
    invoke_cli("export", output_directory, "-c", "c", expected_exit_code=int(is_modified))
    assert list_names(output_directory) == ([moved_path.name] if is_modified else EXPORTED_FILES)


def test_unrelated_hidden_directory_is_kept(output_directory):
    (output_directory / ".partial-notes").mkdir(parents=True)
    assert "'.partial-notes'" in invoke_cli("export", output_directory, "-c", "c", expected_exit_code=1)
    assert list_names(output_directory) == [".partial-notes"]
