"""Executor processes that are killed, paused or disconnected while a reader queries the catalog."""

import signal
import subprocess
import threading

import pytest

import geogenius
from geogenius import Settings
from geogenius.catalog import retention, runs
from geogenius.catalog.local_server import LocalServer
from geogenius.errors import CatalogError, ImportFailedError
from tests.support.attempts import PHASES
from tests.support.files import build_feature, build_geojson
from tests.support.paused_import import start_paused_import
from tests.support.processes import COMMAND, run_cli
from tests.support.release_builder import ReleaseBuilder
from tests.support.waiting import wait_until


def build_release_manifest(builder, key):
    zones = [build_feature(f"{number}", (number, 0, number + 1, 1), key) for number in range(3)]
    return builder.build_manifest(builder.build_source(build_geojson(*zones)), collection="demo", release=key)


def list_live_area_names(db):
    query = "SELECT array_agg(name) FROM published_areas JOIN published_boundaries USING (release_id, area_key)"
    return db.fetch_value(query)


@pytest.fixture
def r2_manifest(builder):
    """Yield the manifest of r2 while r1 is live, and assert that a concurrent reader sees only complete releases."""
    builder.catalog.import_release(build_release_manifest(builder, "r1"), artifacts=builder.directory, publish=True)
    observed_names, stop_event = set(), threading.Event()

    def poll_live_areas():
        with builder.catalog.db.open_connection() as db:
            while not stop_event.wait(0.005):
                observed_names.add(tuple(list_live_area_names(db) or ()))

    (reader := threading.Thread(target=poll_live_areas)).start()
    yield build_release_manifest(builder, "r2")
    stop_event.set()
    reader.join()
    assert observed_names
    assert observed_names <= {("r1",) * 3, ("r2",) * 3}


@pytest.mark.parametrize("phase", [*PHASES, "publishing"])
def test_killed_import_is_cancelled_swept_and_retried(builder, catalog, r2_manifest, phase, tmp_path):
    with start_paused_import(phase, builder, "import", builder.write_manifest(r2_manifest), "--publish") as process:
        process.kill()
    run = catalog.latest_run("demo", "r2")
    assert (run.status, list_live_area_names(catalog.db)) == (phase, ["r1"] * 3)
    assert catalog.cancel(run)
    assert any(str(run.run_id) in name for name in catalog.sweep())
    assert (catalog.sweep(dry_run=True), list((tmp_path / "work").iterdir())) == ([], [])
    assert catalog.retry(run, artifacts=builder.directory, publish=True).attempt == 2
    assert list_live_area_names(catalog.db) == ["r2"] * 3


@pytest.mark.parametrize("phase", ["normalizing", "indexing", "publishing"])
def test_resumed_executor_of_cancelled_run_cannot_write(builder, catalog, r2_manifest, phase):
    with start_paused_import(phase, builder, "import", builder.write_manifest(r2_manifest), "--publish") as process:
        cancelled_run = catalog.latest_run("demo", "r2")
        catalog.cancel(cancelled_run)
        wait_until(
            lambda: (
                not catalog.db.fetch_value("SELECT count(*) FROM pg_stat_activity WHERE application_name ~ 'executor'")
            )
        )
        builder.run = catalog.retry(cancelled_run, artifacts=builder.directory)
        expected_state = catalog.runs(), builder.get_contents()
        process.send_signal(signal.SIGCONT)
        assert "The import was cancelled" in process.communicate()[1]
        assert process.returncode == 1
    assert (catalog.runs(), builder.get_contents()) == expected_state
    assert (list_live_area_names(catalog.db), retention.list_orphaned_contents(catalog.db)) == (["r1"] * 3, [])


@pytest.mark.parametrize(("signal_number", "reason"), [(signal.SIGTERM, "Terminated"), (signal.SIGINT, "Cancelled")])
def test_signal_fails_run_and_cleans_up(builder, catalog, r2_manifest, signal_number, reason, tmp_path):
    with start_paused_import("relating", builder, "import", builder.write_manifest(r2_manifest)) as process:
        process.send_signal(signal_number)
        process.send_signal(signal.SIGCONT)
        assert "Traceback" not in process.communicate()[1]
        assert process.returncode == 1
    run = catalog.latest_run("demo", "r2")
    assert (run.status, run.error_reason) == ("failed", reason)
    assert (retention.list_orphaned_contents(catalog.db), list((tmp_path / "work").iterdir())) == ([], [])


def test_second_executor_does_not_change_claimed_run(builder, catalog, r2_manifest):
    run = runs.register_run(catalog.db, geogenius.validate_manifest(r2_manifest), runs.Launch()).run
    with start_paused_import("staging", builder, "execute", run.run_id) as process:
        assert "is occupied" in run_cli("execute", run.run_id).stderr
        assert catalog.status(run).status == "staging"
        process.send_signal(signal.SIGCONT)
        process.communicate()
    assert (process.returncode, catalog.status(run).status) == (0, "completed")


def test_executor_rejects_newer_schema(catalog, r2_manifest):
    run = runs.register_run(catalog.db, geogenius.validate_manifest(r2_manifest), runs.Launch()).run
    catalog.db.execute("INSERT INTO geogenius_migration VALUES (99)")
    assert "Upgrade GeoGenius" in run_cli("execute", run.run_id, expected_exit_code=1).stderr
    assert catalog.status(run).started_at is None


def test_statement_timeout_fails_run(builder, catalog, url, r2_manifest):
    with catalog.db.open_connection() as blocker, blocker.connection.transaction():
        blocker.execute("LOCK TABLE ONLY relation IN SHARE MODE")
        with (
            geogenius.connect(url, statement_timeout=2) as short_timeout_catalog,
            pytest.raises(ImportFailedError) as error,
        ):
            short_timeout_catalog.import_release(r2_manifest, artifacts=builder.directory)
    assert error.value.reason == "StatementTimeout"


def test_cleanup_error_does_not_replace_run_error(builder, catalog, tmp_path, caplog):
    def remove_work_dir(phase, _):
        if phase == "verifying":
            [directory] = (tmp_path / "work").iterdir()
            directory.rename(tmp_path / "moved")

    manifest = builder.build_manifest(builder.build_source(build_geojson(build_feature("a"))), requires_geometry=True)
    with pytest.raises(ImportFailedError, match="requires a boundary"):
        catalog.import_release(manifest, artifacts=builder.directory, settings=Settings(on_progress=remove_work_dir))
    assert "Cleanup failed" in caplog.text


def test_server_crash_fails_running_import_and_keeps_publication(server_directory, tmp_path):
    server = LocalServer(server_directory)

    def crash_server(phase="indexing", state=None):
        if phase == "indexing" and not state:
            server.stop("immediate")
            server.start()

    with geogenius.connect(server.start(), migrate=True) as catalog:
        builder = ReleaseBuilder(catalog, tmp_path / "files")
        catalog.import_release(build_release_manifest(builder, "r1"), artifacts=builder.directory, publish=True)
        with pytest.raises(ImportFailedError) as error:
            catalog.import_release(
                build_release_manifest(builder, "r2"),
                artifacts=builder.directory,
                settings=Settings(on_progress=crash_server),
            )
    assert error.value.reason == "DatabaseLost"
    with geogenius.connect(server.get_url()) as catalog:
        assert list_live_area_names(catalog.db) == ["r1"] * 3
        catalog.retry(error.value.run_id, artifacts=builder.directory, publish=True)
    crash_server()
    with geogenius.connect(server.get_url()) as catalog:
        assert list_live_area_names(catalog.db) == ["r2"] * 3


def test_two_releases_import_concurrently(builder, catalog, r2_manifest):
    with start_paused_import("verifying", builder, "import", builder.write_manifest(r2_manifest)):
        assert (
            catalog.import_release(build_release_manifest(builder, "r3"), artifacts=builder.directory).status
            == "completed"
        )
        with pytest.raises(CatalogError, match="is being imported"):
            catalog.import_release(r2_manifest | {"description": "other"})


def test_unreachable_database_exits_with_code_75(monkeypatch, tmp_path):
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", f"postgresql:///none?host={tmp_path}")
    process = subprocess.run([*COMMAND, "execute", "0" * 32], capture_output=True, text=True)
    assert (process.returncode, "PostgreSQL is unavailable" in process.stderr) == (75, True)
