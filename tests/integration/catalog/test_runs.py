"""Registration, claiming, fencing and immutability, as the SQL functions enforce them."""

from concurrent.futures import ThreadPoolExecutor
from uuid import uuid4

import pytest
from psycopg.types.json import Jsonb

from geogenius.catalog import retention, runs
from geogenius.catalog.runs import Launch
from geogenius.errors import CatalogError
from tests.support.attempts import ARTIFACT, PHASES, TABLES, Attempt, build_manifest
from tests.support.waiting import wait_until

OWNER_LAUNCH, OTHER_OWNER_LAUNCH = Launch(owner="host-a"), Launch(owner="host-b")
EDITED_MANIFEST = build_manifest(description="edited")


@pytest.fixture
def db(catalog):
    return catalog.db


@pytest.fixture
def run(db):
    return runs.register_run(db, build_manifest(), OWNER_LAUNCH).get_run_or_raise()


def assert_rejected(reason, function, *arguments):
    with pytest.raises(CatalogError) as error:
        function(*arguments)
    assert error.value.reason == reason, str(error.value)


def test_register_returns_outcome_for_each_run_state(db, run):
    def get_registration_outcome(manifest=None, launch=OWNER_LAUNCH):
        return runs.register_run(db, manifest or build_manifest(), launch).outcome

    assert (
        get_registration_outcome(),
        get_registration_outcome(launch=OTHER_OWNER_LAUNCH),
        get_registration_outcome(EDITED_MANIFEST),
    ) == ("same_owner", "live_import", "live_import")
    runs.cancel_run(db, run.run_id, "Cancelled", "stopped")
    assert (get_registration_outcome(), get_registration_outcome(EDITED_MANIFEST)) == ("failed", "manifest_changed")
    Attempt(db, runs.retry_run(db, run.run_id, build_manifest(), OWNER_LAUNCH).get_run_or_raise()).complete_run()
    assert (
        get_registration_outcome(launch=OTHER_OWNER_LAUNCH),
        get_registration_outcome(build_manifest(min_overlap=0.01)),
        get_registration_outcome(EDITED_MANIFEST),
    ) == (
        "completed",
        "completed",
        "protected",
    )
    assert len(runs.list_runs(db)) == 2


def test_stale_run_is_reported_and_cannot_be_claimed(db):
    run = runs.register_run(db, build_manifest(), Launch(owner="host-a", stale_after_seconds=0.01)).get_run_or_raise()
    attempt = Attempt(db, run)
    wait_until(lambda: runs.require_run(db, run.run_id).stale)
    with pytest.raises(CatalogError, match="geogenius cancel --collection demo --release r1"):
        runs.register_run(db, build_manifest(), OWNER_LAUNCH).get_run_or_raise()
    assert Attempt(db, run).claim_outcome == "occupied"
    attempt.complete_run()


def test_concurrent_registrations_and_claims_succeed_once(db):
    def register_and_claim(index):
        with db.open_connection() as connection:
            registration = runs.register_run(connection, build_manifest(), Launch(owner=str(index)))
            return registration.outcome, Attempt(connection, registration.run).claim_outcome

    with ThreadPoolExecutor(6) as pool:
        outcomes, claims = zip(*pool.map(register_and_claim, range(6)), strict=True)
    assert sorted(outcomes) == ["live_import"] * 5 + ["registered"]
    assert sorted(claims) == ["claimed"] + ["occupied"] * 5


def test_claim_returns_outcome_for_each_run_state(db, run):
    attempt = Attempt(db, run)
    assert (attempt.claim_outcome, attempt.call_function("claim_import"), Attempt(db, run).claim_outcome) == (
        "claimed",
        "claimed",
        "occupied",
    )
    attempt.execute_next_phase()
    assert attempt.call_function("claim_import") == "occupied"
    attempt.call_function("fail_import", "InvalidData", "bad")
    assert Attempt(db, run).claim_outcome == "failed"
    second_run = Attempt(db, runs.retry_run(db, run.run_id, build_manifest(), OWNER_LAUNCH).run).complete_run()
    assert (Attempt(db, run).claim_outcome, Attempt(db, second_run).claim_outcome) == ("superseded", "completed")
    assert db.call_function("claim_import", uuid4(), uuid4()) == "missing"


def test_retry_returns_outcome_for_each_run_state(db, run):
    def get_retry_outcome(manifest=EDITED_MANIFEST, launch=OWNER_LAUNCH):
        return runs.retry_run(db, run.run_id, manifest, launch).outcome

    assert get_retry_outcome() == "not_failed"
    runs.cancel_run(db, run.run_id, "Cancelled", "stopped")
    assert get_retry_outcome(build_manifest("r2")) == "candidate_mismatch"
    next_run = runs.retry_run(db, run.run_id, EDITED_MANIFEST, OWNER_LAUNCH).get_run_or_raise()
    assert runs.retry_run(db, run.run_id, EDITED_MANIFEST, OWNER_LAUNCH).get_run_or_raise().run_id == next_run.run_id
    assert get_retry_outcome(launch=OTHER_OWNER_LAUNCH) == "not_latest_attempt"
    Attempt(db, next_run).complete_run()
    assert get_retry_outcome() == "protected"
    assert_rejected("not_found", runs.retry_run, db, uuid4(), EDITED_MANIFEST, OWNER_LAUNCH)
    failed_run = runs.require_run(db, run.run_id)
    assert (failed_run.error, failed_run.manifest, next_run.attempt) == ("stopped", build_manifest().to_document(), 2)


def test_advance_accepts_only_the_next_phase(db, run):
    attempt = Attempt(db, run)
    for next_phase in [*PHASES, None]:
        for phase in {"pending", *PHASES, "publishing", "completed", "failed", "unknown"} - {next_phase}:
            assert_rejected("wrong_phase", attempt.call_function, "advance_import", phase)
        if next_phase:
            assert_rejected("fenced", attempt.call_function, "complete_import")
            attempt.execute_next_phase()


WRITES_BY_PHASE = {
    "downloading": [("observe_artifact", ARTIFACT["logical_name"], "0", 1)],
    "normalizing": [("start_loading",)],
    "indexing": [("finish_loading",)],
    "verifying": [("verify_import",), ("complete_import",)],
}


@pytest.mark.parametrize("phase", WRITES_BY_PHASE)
def test_every_write_is_fenced(db, run, phase):
    attempt, other_attempt = Attempt(db, run), Attempt(db, run)
    for write in WRITES_BY_PHASE[phase]:
        assert_rejected("fenced", attempt.call_function, *write)
    attempt.advance_to(phase)
    writes = [*WRITES_BY_PHASE[phase], ("heartbeat_import", Jsonb({})), ("advance_import", "validating")]
    for write in [*writes, ("fail_import", "InvalidData", "from another executor")]:
        assert_rejected("fenced", other_attempt.call_function, *write)
    assert runs.cancel_run(db, run.run_id, "Cancelled", "first")
    for write in writes:
        assert_rejected("fenced", attempt.call_function, *write)
    assert attempt.call_function("fail_import", "InvalidData", "second") is False
    failed_run = runs.require_run(db, run.run_id)
    assert (failed_run.error, failed_run.failed_phase, failed_run.progress) == ("first", phase, {})


@pytest.mark.parametrize(
    ("table", "values", "expected"),
    [
        ("area_name", "{other_id}, 'test:zone:b', 'B', 'official'", "names refer to an area that the release lacks"),
        ("area", "{other_id}, 'x:zone:b', 'x', 'zone', 1, 'b'", "not declared"),
        (
            "relation",
            "{id}, {other_id}, NULL, NULL, NULL, true, true, 'contains', 'test:zone:a', 'test:zone:b'",
            "relations refer",
        ),
        (
            "boundary",
            "{id}, 1, 5, true, 'test:zone:a', 's', 'MULTIPOLYGON(((0 0,1 1,1 0,0 1,0 0)))'",
            "invalid after repair",
        ),
    ],
)
def test_complete_rejects_release_that_failed_verification(db, run, table, values, expected):
    attempt = Attempt(db, run)
    attempt.advance_to("normalizing")
    attempt.insert_row(table, values.format(id=attempt.area_id, other_id=attempt.area_id + 1))
    assert expected in " ".join(attempt.advance_to("verifying")["failures"])
    assert_rejected("not_verified", attempt.call_function, "complete_import")
    assert db.fetch_value("SELECT count(*) FROM release_areas") == 0
    runs.cancel_run(db, run.run_id, "VerificationFailed", "no")
    assert list(map(str, retention.delete_orphaned_rows(db))) == ["the rows of demo/r1, attempt 1"]
    assert [db.fetch_value(f"SELECT count(*) FROM {name}") for name in TABLES] == [0] * len(TABLES)
