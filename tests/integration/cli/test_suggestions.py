"""Every command that a message suggests works as printed, including with a non-default schema."""

import psycopg
import pytest

import geogenius
from geogenius import Settings
from geogenius.catalog import publications, runs
from geogenius.catalog.execution import Execution
from geogenius.errors import DatabaseUnavailableError, GeoGeniusError
from geogenius.pipeline import executor
from tests.support.docs import ROOT
from tests.support.files import build_feature, build_geojson
from tests.support.paused_import import start_paused_import
from tests.support.processes import invoke_cli
from tests.support.release_builder import ReleaseBuilder
from tests.support.suggestions import run_suggested_command

SCHEMA_OPTION = ["--schema", "other"]


@pytest.fixture
def builder(url, tmp_path):
    with geogenius.connect(url, schema="other", migrate=True) as catalog:
        yield ReleaseBuilder(catalog, tmp_path / "data files")


def build_import_arguments(builder, release="r1", codes="ab"):
    source = builder.build_source(build_geojson(*map(build_feature, codes)), file=f"{release}.geojson")
    manifest_path = builder.write_manifest(builder.build_manifest(source, collection="demo", release=release))
    return ["import", manifest_path, "--artifacts", builder.directory, *SCHEMA_OPTION]


def test_killed_import_suggests_cancel_retry_and_publish(builder):
    arguments = build_import_arguments(builder)
    with start_paused_import("staging", builder, *arguments) as process:
        process.kill()
    cancel_output = run_suggested_command(invoke_cli("retry", *arguments[1:], expected_exit_code=1))
    assert "is now live" in run_suggested_command(run_suggested_command(cancel_output))


def test_status_of_stale_run_suggests_cancel(builder):
    manifest = geogenius.load_release(build_import_arguments(builder)[1]).manifest
    runs.register_run(builder.catalog.db, manifest, runs.Launch(stale_after_seconds=0))
    assert "Cancelled" in run_suggested_command(invoke_cli("status", "-c", "demo", "-r", "r1", *SCHEMA_OPTION))


@pytest.mark.parametrize("has_config_map", [False, True])
def test_import_of_retired_release_suggests_retry(builder, has_config_map):
    import_commands = [build_import_arguments(builder, release) for release in ("r1", "r2", "r3")]
    if has_config_map:
        import_commands[0] = ["import", ROOT / "manifests/release-demo-r1.yaml", *SCHEMA_OPTION]
    for arguments in import_commands:
        invoke_cli(*arguments)
        builder.catalog.publish("demo", builder.catalog.runs()[0].release_key, checks={"max_removed": 1})
    assert builder.catalog.retire("demo", 1) == ["r1"]
    assert "demo/r1 is complete" in run_suggested_command(invoke_cli(*import_commands[0], expected_exit_code=1))


def test_rejected_publication_suggests_publish(builder):
    first_import_arguments = [*build_import_arguments(builder), "--publish"]
    invoke_cli(*first_import_arguments)
    error_output = invoke_cli(*build_import_arguments(builder, "r2", "xy"), "--publish", expected_exit_code=1)
    assert "is now live" in run_suggested_command(error_output)
    assert "is live again" in run_suggested_command(invoke_cli(*first_import_arguments, expected_exit_code=1))


def test_detached_import_suggests_status(builder):
    assert "completed" in run_suggested_command(invoke_cli(*build_import_arguments(builder), "--no-wait"))


def test_wait_timeout_and_unknown_release_suggest_status(builder):
    runs.register_run(
        builder.catalog.db, geogenius.load_release(build_import_arguments(builder)[1]).manifest, runs.Launch()
    )
    for options in ["-r", "r1", "--wait", "--timeout", 0], ["-r", "r9"]:
        assert "pending" in run_suggested_command(
            invoke_cli("status", "-c", "demo", *options, *SCHEMA_OPTION, expected_exit_code=1)
        )


def test_managed_collection_suggests_disown(builder):
    publications.manage_collection(builder.catalog.db, "demo", "cluster/namespace/name", "r1")
    arguments = [*build_import_arguments(builder), "--publish"]
    run_suggested_command(invoke_cli(*arguments, expected_exit_code=1))
    assert "It is live" in invoke_cli(*arguments)


@pytest.mark.usefixtures("url")
def test_missing_schema_suggests_migrate():
    run_suggested_command(invoke_cli("status", *SCHEMA_OPTION, expected_exit_code=1))
    invoke_cli("status", *SCHEMA_OPTION)


def test_missing_artifact_suggests_cache_put(builder, monkeypatch):
    arguments = ["import", build_import_arguments(builder)[1], "--retry-failed", *SCHEMA_OPTION]
    monkeypatch.chdir(builder.directory)
    run_suggested_command(invoke_cli(*arguments, expected_exit_code=1))
    assert "is complete" in invoke_cli(*arguments)
    assert "sha256/" in run_suggested_command(invoke_cli("cache", "prune", "unknown", expected_exit_code=1))


def test_unrecorded_failure_suggests_cancel(builder, monkeypatch):
    def reject_connection(_):
        raise DatabaseUnavailableError("PostgreSQL is unavailable.")

    def fail_import(phase, _):
        raise GeoGeniusError(f"The {phase} phase failed.")

    monkeypatch.setenv("GEOGENIUS_SCHEMA", "other")
    monkeypatch.setattr(executor, "RECONNECT_TIMEOUT_SECONDS", 0)
    monkeypatch.setattr(Execution, "open_connection", reject_connection)
    with pytest.raises(DatabaseUnavailableError) as error:
        builder.catalog.import_release(build_import_arguments(builder)[1], settings=Settings(on_progress=fail_import))
    assert "Cancelled" in run_suggested_command(error.value)


def test_suggestions_to_read_only_role_need_no_other_privileges(builder, url, monkeypatch):
    role = f"reader_of_{builder.catalog.db.connection.info.dbname}"
    builder.catalog.db.execute(f"CREATE ROLE {role} LOGIN")
    invoke_cli("grant", role, *SCHEMA_OPTION)
    with monkeypatch.context() as patch:
        patch.setenv("GEOGENIUS_DATABASE_URL", reader_url := psycopg.conninfo.make_conninfo(url, user=role))
        assert "geogenius" not in invoke_cli("query", "point", 0, 0, *SCHEMA_OPTION, expected_exit_code=1)
    invoke_cli(*build_import_arguments(builder), "--publish")
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", reader_url)
    query_arguments = ["query", "point", 0, 0, *SCHEMA_OPTION, "-c"]
    assert "similar keys are: demo." in invoke_cli(*query_arguments, "typo", expected_exit_code=1)
    assert "readable releases are: r1." in invoke_cli(*query_arguments, "demo", "-r", "typo", expected_exit_code=1)
    assert "published  r1" in run_suggested_command(
        invoke_cli(*query_arguments, "demo", "--at", "2000-01-01", expected_exit_code=1)
    )
