"""The GeoPublication reconciler holds no lock during a request to the API server, and never undoes a newer spec."""

import pytest
from geogenius_operator.runtime.resource_reader import StaleReadError

from geogenius.catalog import publications
from tests.support.docs import ROOT
from tests.support.operator_runtime import PUBLICATION_KEY

OWNER = "test/geogenius/demo"


@pytest.fixture(autouse=True)
def import_releases(catalog):
    for key in "r1", "r2":
        catalog.import_release(ROOT / f"manifests/release-demo-{key}.yaml")


def test_collection_is_not_locked_during_any_request(catalog, runtime):
    requested_kinds = []
    with catalog.db.open_connection() as other_db:

        def lock_without_waiting(kind):
            other_db.execute("SELECT FROM collection FOR UPDATE NOWAIT")
            requested_kinds.append(kind)

        runtime.kube.on_request = lock_without_waiting
        status, _ = runtime.reconciler.reconcile(catalog.db, PUBLICATION_KEY, runtime.apply_publication("r1"))
    assert status.live_release == "r1"
    assert PUBLICATION_KEY.kind in requested_kinds


@pytest.mark.parametrize("newer_spec", ["another release", "suspended"])
def test_older_spec_does_not_undo_change_that_follows_its_check(catalog, runtime, monkeypatch, newer_spec):
    publications.manage_collection(catalog.db, "demo", OWNER, "r0")

    def run_other_operator(*_):
        if newer_spec == "suspended":
            publications.disown_collection(catalog.db, "demo", OWNER)
        else:
            publications.publish_release(catalog.db, "demo", "r2", OWNER)

    monkeypatch.setattr(type(runtime.context.reader), "check_unchanged", run_other_operator)
    with pytest.raises(StaleReadError):
        runtime.reconciler.reconcile(catalog.db, PUBLICATION_KEY, runtime.apply_publication("r1"))
    assert "r1" not in [event.release_key for event in catalog.history("demo")]
