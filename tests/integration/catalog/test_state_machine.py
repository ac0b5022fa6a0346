"""After any sequence of operations, the catalog agrees with an in-memory model."""

from contextlib import suppress

from hypothesis import settings
from hypothesis import strategies as st
from hypothesis.stateful import (
    RuleBasedStateMachine,
    initialize,
    invariant,
    precondition,
    rule,
    run_state_machine_as_test,
)

from geogenius.catalog import retention, runs
from geogenius.catalog.runs import Launch
from geogenius.errors import CatalogError
from tests.support.attempts import Attempt, build_manifest

RELEASE_KEYS = st.sampled_from(["r1", "r2", "r3", "r4"])
REGISTRATION_OUTCOMES = {
    "pending": "same_owner",
    "running": "same_owner",
    "failed": "failed",
    "completed": "completed",
    "retired": "retired",
}


class ReleaseLifecycleMachine(RuleBasedStateMachine):
    def __init__(self, catalog, collection):
        super().__init__()
        self.catalog, self.db, self.collection = catalog, catalog.db, collection
        self.states, self.runs, self.attempts = {}, {}, {}
        self.live_key = self.previous_key = None
        # Least recently published first, omitting any that has been retired or rebuilt since.
        self.publication_order = []

    def build_release_manifest(self, key):
        return build_manifest(key, collection=self.collection)

    @initialize(release_count=st.integers(0, 3))
    def publish_initial_releases(self, release_count):
        for key in ["r1", "r2", "r3"][:release_count]:
            for step in self.register_run, self.claim_run, self.complete_run, self.publish_release:
                step(key)

    @rule(key=RELEASE_KEYS)
    def register_run(self, key):
        registration = runs.register_run(self.db, self.build_release_manifest(key), Launch())
        assert registration.outcome == REGISTRATION_OUTCOMES.get(self.states.get(key), "registered")
        self.states.setdefault(key, "pending")
        self.runs[key] = registration.run

    @rule(key=RELEASE_KEYS)
    def claim_run(self, key):
        if key in self.runs:
            attempt = Attempt(self.db, self.runs[key])
            assert (attempt.claim_outcome == "claimed") == (self.states[key] == "pending")
            if attempt.claim_outcome == "claimed":
                self.states[key], self.attempts[key] = "running", attempt

    @rule(key=RELEASE_KEYS, phase=st.sampled_from(["downloading", "normalizing", "verifying"]))
    def advance_run(self, key, phase):
        if self.states.get(key) == "running":
            self.attempts[key].advance_to(phase)

    @rule(key=RELEASE_KEYS)
    def complete_run(self, key):
        if key in self.attempts:
            with suppress(CatalogError):
                self.attempts[key].complete_run()
            if self.states[key] == "running":
                self.states[key] = "completed"

    @rule(key=RELEASE_KEYS)
    def cancel_run(self, key):
        if key in self.runs:
            is_active = self.states[key] in ("pending", "running")
            assert self.catalog.cancel(self.runs[key]) == is_active
            if is_active:
                self.states[key] = "failed"

    @rule(key=RELEASE_KEYS)
    def retry_run(self, key):
        if key in self.runs:
            registration = runs.retry_run(self.db, self.runs[key].run_id, self.build_release_manifest(key), Launch())
            assert (registration.outcome == "retried") == (self.states[key] in ("failed", "retired"))
            if registration.outcome == "retried":
                assert registration.run.attempt == self.runs[key].attempt + 1
                self.states[key], self.runs[key] = "pending", registration.run

    @rule(key=RELEASE_KEYS)
    def publish_release(self, key):
        with suppress(CatalogError):
            self.catalog.publish(self.collection, key)
        if self.states.get(key) == "completed" and key != self.live_key:
            self.record_publication(key)

    @rule()
    def rollback_release(self):
        with suppress(CatalogError):
            self.catalog.rollback(self.collection)
        if self.previous_key:
            self.record_publication(self.previous_key)

    def record_publication(self, key):
        self.live_key, self.previous_key = key, self.live_key
        self.publication_order = [other for other in self.publication_order if other != key] + [key]

    @precondition(lambda self: self.runs)
    @rule(keep=st.integers(1, 3))
    def retire_releases(self, keep):
        expected = [key for key in self.publication_order[:-keep] if key not in (self.live_key, self.previous_key)]
        assert sorted(self.catalog.retire(self.collection, keep)) == sorted(expected)
        for key in expected:
            self.states[key] = "retired"
            self.publication_order.remove(key)

    @invariant()
    def assert_catalog_matches_model(self):
        def list_area_names(view):
            return [
                name
                for (name,) in self.db.execute(
                    f"SELECT name FROM {view} WHERE collection_key = %s ORDER BY 1", [self.collection]
                )
            ]

        assert list_area_names("published_areas") == ([self.live_key] if self.live_key else [])
        assert list_area_names("release_areas") == sorted(
            key for key, state in self.states.items() if state == "completed"
        )
        lease_count = self.db.fetch_value(
            "SELECT count(*) FROM import_run_lease WHERE collection_key = %s", [self.collection]
        )
        assert lease_count == sum(state in ("pending", "running") for state in self.states.values())
        assert retention.list_orphaned_contents(self.db) == []


def test_catalog_matches_model_after_random_operations(catalog):
    collections = (f"c{number}" for number in range(10_000))
    run_state_machine_as_test(
        lambda: ReleaseLifecycleMachine(catalog, next(collections)),
        settings=settings(max_examples=15, stateful_step_count=30),
    )
