"""Executing runs through the SQL functions alone, without the pipeline."""

from uuid import uuid4

from geogenius import validate_manifest
from tests.support.release_builder import build_artifact

PHASES = ["downloading", "validating", "staging", "normalizing", "relating", "indexing", "verifying"]
TABLES = ["area", "area_name", "name_trigram", "area_code", "boundary", "boundary_part", "relation"]
ARTIFACT = build_artifact("zones.json", b"zones")


def build_manifest(release="r1", **overrides):
    source = {"source_key": "s", "license": "CC0-1.0", "release_key": "v1", "artifacts": [ARTIFACT]}
    return validate_manifest(
        {
            "collection": "demo",
            "release": release,
            "provider": "geojson",
            "authorities": [{"key": "test", "name": "Test"}],
            "area_types": [{"key": "zone", "rank": 1}],
            "sources": [source],
            "options": {"area_type": "zone", "code_property": "code"},
            **overrides,
        }
    )


class Attempt:
    """Claims a run, and builds a release with one area whose name is the release key."""

    def __init__(self, db, run):
        self.db, self.run, self.executor_id = db, run, uuid4()
        self.claim_outcome = self.call_function("claim_import")
        self.area_id = run.release_id << 32
        self.remaining_phases = list(PHASES)

    def call_function(self, function, *arguments):
        return self.db.call_function(function, self.run.run_id, self.executor_id, *arguments)

    def execute_next_phase(self):
        """Execute the next phase. Return the verification report if that phase is verifying."""
        phase = self.remaining_phases[0]
        self.call_function("advance_import", phase)
        self.remaining_phases.pop(0)
        if phase == "downloading":
            self.call_function("observe_artifact", ARTIFACT["logical_name"], ARTIFACT["sha256"], ARTIFACT["bytes"])
        elif phase == "normalizing":
            self.call_function("start_loading")
            self.insert_row("area", f"{self.area_id}, 'test:zone:a', 'test', 'zone', 1, 'a', '{self.run.release_key}'")
        elif phase == "indexing":
            self.call_function("finish_loading")
        elif phase == "verifying":
            return self.call_function("verify_import")
        return None

    def insert_row(self, table, values):
        self.db.execute(f"INSERT INTO {table} VALUES (DEFAULT, {values})")

    def advance_to(self, phase):
        """Execute the remaining phases up to and including `phase`, and return the result of the last one."""
        result = None
        while phase in self.remaining_phases:
            result = self.execute_next_phase()
        return result

    def complete_run(self):
        self.advance_to("verifying")
        if self.run.publish:
            self.call_function("advance_import", "publishing")
        self.call_function("complete_import")
        return self.run
