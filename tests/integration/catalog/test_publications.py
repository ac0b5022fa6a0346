import pytest

from geogenius.catalog import publications, runs
from geogenius.catalog.runs import Launch
from geogenius.errors import CatalogError
from tests.support.attempts import Attempt, build_manifest


def build_releases(catalog, *releases, publish=False):
    for release in releases:
        Attempt(
            catalog.db,
            runs.register_run(catalog.db, build_manifest(release), Launch(publish=publish)).get_run_or_raise(),
        ).complete_run()


def get_live_release(catalog):
    return catalog.db.fetch_value("SELECT string_agg(name, ' ') FROM published_areas")


def test_publish_and_rollback_are_recorded_in_history(catalog):
    build_releases(catalog, "r1", "r2", "r3")
    assert get_live_release(catalog) is None
    changes = [catalog.publish("demo", release) for release in ("r1", "r2", "r2", "r1", "r3")]
    assert changes == ["published", "published", "unchanged", "rolled_back", "published"]
    assert (
        catalog.rollback("demo"),
        get_live_release(catalog),
        catalog.rollback("demo"),
        get_live_release(catalog),
    ) == (
        "r1",
        "r1",
        "r3",
        "r3",
    )
    assert [(event.kind, event.release_key, event.previous_release_key) for event in catalog.history("demo")] == [
        ("published", "r1", None),
        ("published", "r2", "r1"),
        ("rolled_back", "r1", "r2"),
        ("published", "r3", "r1"),
        ("rolled_back", "r1", "r3"),
        ("rolled_back", "r3", "r1"),
    ]


def test_publish_rejects_incomplete_or_missing_release(catalog):
    build_releases(catalog, "r1", publish=True)
    Attempt(catalog.db, runs.register_run(catalog.db, build_manifest("r2"), Launch()).run).advance_to("verifying")
    for arguments, message in [
        (("demo", "r2"), "is verifying"),
        (("demo", "r9"), "no release"),
        (("x", "r1"), "no collection"),
    ]:
        with pytest.raises(CatalogError, match=message):
            catalog.publish(*arguments)
    with pytest.raises(CatalogError, match="no previous release"):
        catalog.rollback("demo")
    assert get_live_release(catalog) == "r1"


def test_managed_collection_rejects_other_publishers(catalog):
    build_releases(catalog, "r1", "r2", publish=True)
    running_attempt = Attempt(catalog.db, runs.register_run(catalog.db, build_manifest("r3"), Launch(publish=True)).run)
    publications.manage_collection(catalog.db, "demo", "prod/maps/demo", "r2")
    for action in [
        lambda: catalog.publish("demo", "r1"),
        lambda: catalog.rollback("demo"),
        lambda: publications.manage_collection(catalog.db, "demo", "prod/other/demo", "r1"),
        lambda: build_releases(catalog, "r4", publish=True),
        running_attempt.complete_run,
    ]:
        with pytest.raises(CatalogError, match="managed by the GeoPublication prod/maps/demo"):
            action()
    assert (get_live_release(catalog), catalog.status(running_attempt.run).status) == ("r2", "publishing")
    assert publications.disown_collection(catalog.db, "demo", "prod/other/demo") is None
    assert publications.disown_collection(catalog.db, "demo") == "prod/maps/demo"
    assert catalog.rollback("demo") == "r1"


def test_retire_keeps_live_previous_desired_and_candidate_releases(catalog):
    build_releases(catalog, "r1", "r2", "r3", "r4", "r5", publish=True)
    build_releases(catalog, "candidate")
    publications.manage_collection(catalog.db, "demo", "prod/maps/demo", "r2")
    assert catalog.retire("demo", 5) == []
    assert sorted(catalog.retire("demo", 1)) == ["r1", "r3"]
    assert catalog.db.fetch_value("SELECT array_agg(name ORDER BY name) FROM area") == ["candidate", "r2", "r4", "r5"]


def test_retired_release_is_rebuilt_only_from_the_same_manifest(catalog):
    build_releases(catalog, "r1", "r2", "r3", publish=True)
    catalog.retire("demo", 1)
    with pytest.raises(CatalogError, match="is retired"):
        catalog.publish("demo", "r1")
    registration = runs.register_run(catalog.db, build_manifest("r1"), Launch())
    assert registration.outcome == "retired"
    assert (
        runs.retry_run(catalog.db, registration.run.run_id, build_manifest("r1", description="new"), Launch()).outcome
        == "protected"
    )
    Attempt(
        catalog.db,
        runs.retry_run(catalog.db, registration.run.run_id, build_manifest("r1"), Launch()).get_run_or_raise(),
    ).complete_run()
    assert catalog.retire("demo", 1) == []
    assert (catalog.publish("demo", "r1"), get_live_release(catalog)) == ("rolled_back", "r1")


def test_discard_frees_key_of_unpublished_release_only(catalog):
    build_releases(catalog, "r1", publish=True)
    build_releases(catalog, "r2")
    with pytest.raises(CatalogError, match="has been published"):
        catalog.discard("demo", "r1")
    catalog.discard("demo", "r2")
    assert catalog.db.fetch_value("SELECT array_agg(name) FROM area") == ["r1"]
    assert runs.register_run(catalog.db, build_manifest("r2", description="new"), Launch()).outcome == "registered"
