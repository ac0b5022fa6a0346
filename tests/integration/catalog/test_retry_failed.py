"""`import --retry-failed` is safe to repeat."""

from contextlib import suppress

import pytest

from geogenius import validate_manifest
from geogenius.catalog import runs
from geogenius.errors import CatalogError, ImportFailedError
from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli


def list_statuses(catalog):
    return [run.status for run in reversed(catalog.runs("c", "r1"))]


def test_retry_failed_retries_until_completed_and_is_then_idempotent(builder, catalog):
    source = builder.build_source(build_geojson(build_feature("a")))
    manifest_path = builder.write_manifest(builder.build_manifest(source, collection="c", requires_geometry=True))
    arguments = ["import", manifest_path, "--artifacts", builder.directory, "--publish"]
    for _ in range(2):
        assert "repeat this command" in invoke_cli(*arguments, "--retry-failed", expected_exit_code=1)
    assert "add --retry-failed" in invoke_cli(*arguments, expected_exit_code=1)
    builder.write_manifest(builder.build_manifest(source, collection="c"))
    for _ in range(2):
        assert "It is live." in invoke_cli(*arguments, "--retry-failed")
    assert (list_statuses(catalog), len(catalog.history("c"))) == (["failed", "failed", "completed"], 1)


def test_retry_failed_does_not_rebuild_or_republish_retired_release(builder, catalog):
    source = builder.build_source(build_geojson(build_feature("a")))
    first_run, *_ = [builder.import_release(source, collection="c", release=release) for release in ("r1", "r2", "r3")]
    catalog.retire("c", 1)
    options = {"artifacts": builder.directory, "publish": True, "retry_failed": True}
    with pytest.raises(CatalogError, match="is retired"):
        catalog.import_release(first_run.manifest, **options)
    with pytest.raises(ImportFailedError, match="supplied"):
        catalog.retry(first_run)
    with pytest.raises(CatalogError, match="r3 has replaced it"):
        catalog.import_release(first_run.manifest, **options)
    assert list_statuses(catalog) == ["completed", "failed"]


@pytest.mark.parametrize(("runner", "expected"), [("inline", ["failed", "completed"]), ("kubernetes", ["pending"])])
def test_retry_failed_replaces_stale_run_unless_an_operator_owns_it(builder, catalog, runner, expected):
    manifest = builder.build_manifest(builder.build_source(build_geojson(build_feature("a"))), collection="c")
    runs.register_run(catalog.db, validate_manifest(manifest), runs.Launch(runner=runner, stale_after_seconds=0))
    with suppress(CatalogError):
        catalog.import_release(manifest, artifacts=builder.directory, retry_failed=True)
    assert list_statuses(catalog) == expected
