"""The results of a GeoPublication. tests/integration/operator covers the change limits."""

from types import SimpleNamespace

import pytest
from geogenius_operator.api.conditions import State
from geogenius_operator.controllers.publication_decision import (
    decide_manifest_mismatch,
    decide_unavailable_release,
    report_live_release,
)

from geogenius.catalog.publications import PublicationEvent
from tests.support.manifests import VALID_MANIFEST
from tests.unit.operator.builders import NOW, OTHER_MANIFEST_DOCUMENT, build_run


@pytest.mark.parametrize(
    ("run_status", "resource_state", "expected_state", "expected_reason", "message_fragment"),
    [
        (None, None, "Reconciling", "WaitingForRelease", "no GeoRelease describes"),
        ("loading", None, "Reconciling", "WaitingForRelease", "the import of release demo/r1"),
        ("failed", None, "Stalled", "ReleaseFailed", "No GeoRelease tracks it"),
        ("completed", None, "Stalled", "ReleaseRetired", "apply its GeoRelease"),
        ("failed", State.RECONCILING, "Reconciling", "WaitingForRelease", "GeoRelease maps/demo to verify"),
        ("completed", State.RECONCILING, "Reconciling", "WaitingForRelease", "GeoRelease maps/demo to verify"),
        (None, State.SUSPENDED, "Reconciling", "WaitingForRelease", "GeoRelease maps/demo to verify"),
        (None, State.STALLED, "Stalled", "ReleaseFailed", "See GeoRelease maps/demo."),
        ("completed", State.READY, "Stalled", "ReleaseRetired", "raise spec.attempt of GeoRelease maps/demo"),
    ],
)
def test_decide_unavailable_release(run_status, resource_state, expected_state, expected_reason, message_fragment):
    cache_entry = resource_state and SimpleNamespace(key="GeoRelease maps/demo", state=resource_state)
    result = decide_unavailable_release("demo/r1", run_status, cache_entry)
    assert (result.state, result.reason) == (expected_state, expected_reason)
    assert message_fragment in result.message


@pytest.mark.parametrize(
    ("manifest", "expected_reason"),
    [(VALID_MANIFEST, None), (OTHER_MANIFEST_DOCUMENT, "ManifestMismatch"), ({}, "ManifestMismatch")],
    ids=["same", "edited", "invalid"],
)
def test_decide_manifest_mismatch(manifest, expected_reason):
    body = {"metadata": {"namespace": "maps", "name": "demo"}, "spec": {"manifest": manifest}}
    result = decide_manifest_mismatch(build_run("completed"), body)
    assert (result and result.reason) == expected_reason


@pytest.mark.parametrize(
    ("kind", "previous_release", "expected_reason", "expected_message"),
    [
        ("published", None, "Published", "Release demo/r1 is live."),
        ("rolled_back", "r2", "RolledBack", "Release demo/r1 is live, replacing r2."),
    ],
)
def test_report_live_release(kind, previous_release, expected_reason, expected_message):
    result = report_live_release(PublicationEvent(1, "demo", "r1", previous_release, kind, "actor", NOW))
    assert (result.state, result.reason, result.message) == (State.READY, expected_reason, expected_message)
