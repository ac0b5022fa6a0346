"""The commands that the catalog's refusals suggest work as printed."""

import pytest

from geogenius.catalog import runs
from geogenius.errors import CatalogError
from tests.support.attempts import Attempt, build_manifest
from tests.support.processes import invoke_cli
from tests.support.suggestions import run_suggested_command

DISCARD_ARGUMENTS = ["discard", "--collection", "demo", "--yes", "--release"]


def publish_releases(catalog, *releases):
    for release in releases:
        Attempt(
            catalog.db, runs.register_run(catalog.db, build_manifest(release), runs.Launch(publish=True)).run
        ).complete_run()


def list_stored_releases(catalog):
    return catalog.db.fetch_value("SELECT array_agg(name ORDER BY name) FROM area")


def test_read_before_the_first_publication_suggests_history(catalog):
    publish_releases(catalog, "r1")
    with pytest.raises(CatalogError) as error:
        catalog.db.execute("SELECT release_at('demo', '2000-01-01')")
    assert "published  r1" in run_suggested_command(error.value)


@pytest.mark.parametrize("arguments", [[*DISCARD_ARGUMENTS, "r1"], ["uninstall", "--yes"]])
def test_running_import_suggests_cancel(catalog, arguments):
    runs.register_run(catalog.db, build_manifest(), runs.Launch())
    assert "Cancelled" in run_suggested_command(invoke_cli(*arguments, expected_exit_code=1))
    invoke_cli(*arguments)


def test_discard_of_a_published_release_suggests_retire(catalog):
    publish_releases(catalog, "r1", "r2", "r3", "r4", "r5")
    assert "Retired r" in run_suggested_command(invoke_cli(*DISCARD_ARGUMENTS, "r2", expected_exit_code=1))
    assert list_stored_releases(catalog) == ["r3", "r4", "r5"]
    assert "already free" in invoke_cli(*DISCARD_ARGUMENTS, "r2", expected_exit_code=1)
    for release in "r4", "r5":
        assert "the live release or the rollback target" in invoke_cli(
            *DISCARD_ARGUMENTS, release, expected_exit_code=1
        )


def test_discard_retires_a_rebuilt_release_again(catalog):
    publish_releases(catalog, "r1", "r2", "r3")
    catalog.retire("demo", 1)
    retired_run = catalog.latest_run("demo", "r1")
    Attempt(
        catalog.db, runs.retry_run(catalog.db, retired_run.run_id, build_manifest("r1"), runs.Launch()).run
    ).complete_run()
    assert list_stored_releases(catalog) == ["r1", "r2", "r3"]
    invoke_cli(*DISCARD_ARGUMENTS, "r1")
    assert (list_stored_releases(catalog), len(catalog.runs("demo", "r1"))) == (["r2", "r3"], 2)
