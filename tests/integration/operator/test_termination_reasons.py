"""How the operator records why an attempt ended."""

from uuid import uuid4

import pytest

from geogenius import load_release
from geogenius.catalog import runs
from tests.support.docs import ROOT

MANIFEST = load_release(ROOT / "manifests/release-demo-r1.yaml").manifest


@pytest.fixture
def db(catalog):
    return catalog.db


def start_run(db, *, executor_reason=None, runner="kubernetes"):
    run_id, executor = runs.register_run(db, MANIFEST, runs.Launch("owner", runner)).run.run_id, uuid4()
    db.call_function("claim_import", run_id, executor)
    if executor_reason:
        db.call_function("fail_import", run_id, executor, executor_reason, "Recorded by the executor.")
    return run_id


@pytest.mark.parametrize(
    ("executor_reason", "is_unsettled", "expected_reason"),
    [(None, True, "Disrupted"), ("Terminated", True, "Disrupted"), ("InvalidData", False, "InvalidData")],
)
def test_first_specific_reason_is_kept(db, executor_reason, is_unsettled, expected_reason):
    run_id = start_run(db, executor_reason=executor_reason)
    assert bool(runs.list_unsettled_runs(db, "owner")) == is_unsettled
    assert runs.list_unsettled_runs(db, "other-owner") == []

    runs.record_termination_reason(db, run_id, "Disrupted", "Evicted.")
    runs.record_termination_reason(db, run_id, "JobDeleted", "Recorded later.")
    run = runs.require_run(db, run_id)
    assert (run.status, run.error_reason, run.settled) == ("failed", expected_reason, True)
    assert db.fetch_value("SELECT error_reason FROM import_run") == (executor_reason or expected_reason)


def test_terminated_inline_run_is_settled(db):
    assert runs.require_run(db, start_run(db, executor_reason="Terminated", runner="inline")).settled


def test_terminated_run_is_settled_after_retry(db):
    successor = runs.retry_run(db, start_run(db, executor_reason="Terminated"), MANIFEST, runs.Launch("a-laptop")).run
    assert runs.list_unsettled_runs(db) == [successor]
