"""Status conditions, their Argo CD health checks, and the list of reasons in the troubleshooting page."""

import re

import pytest
import yaml
from geogenius_operator.api.conditions import (
    MAX_MESSAGE_LENGTH,
    Reason,
    ReconcileResult,
    State,
    build_conditions,
    parse_conditions,
)
from geogenius_operator.api.resources import Status
from lupa.lua51 import LuaRuntime

from geogenius.errors import Failure
from tests.support.docs import ROOT, read_page

HEALTH_CHECKS = yaml.safe_load((ROOT / "manifests/argocd/health-checks.yaml").read_text())["data"]
OLD_TIMESTAMP = "2020-01-01T00:00:00Z"


def build_status(state, message="Test message.", previous_status=None):
    return build_conditions(ReconcileResult(state, "TestReason", message), 2, previous_status or Status())


def run_argo_health_check(kind, generation, status):
    lua = LuaRuntime()
    body = {"metadata": {"generation": generation}, "status": status.to_object()}
    lua.globals().obj = lua.table_from(body, recursive=True)
    return dict(lua.execute(HEALTH_CHECKS[f"resource.customizations.health.geogenius.io_{kind}"]))


@pytest.mark.parametrize(
    ("state", "expected_conditions", "expected_health"),
    [
        (State.READY, {"Ready": "True"}, "Healthy"),
        (State.RECONCILING, {"Ready": "False", "Reconciling": "True"}, "Progressing"),
        (State.STALLED, {"Ready": "False", "Stalled": "True"}, "Degraded"),
        (State.SUSPENDED, {"Ready": "False"}, "Suspended"),
    ],
)
def test_state_maps_to_conditions_and_argo_health(state, expected_conditions, expected_health):
    status = build_status(state, previous_status=build_status(State.STALLED))
    assert {condition.type: condition.status for condition in status.conditions} == expected_conditions
    assert parse_conditions(status) == ReconcileResult(state, "TestReason", "Test message.")
    for kind in "GeoRelease", "GeoPublication":
        assert run_argo_health_check(kind, 2, status) == {"status": expected_health, "message": "Test message."}
        assert run_argo_health_check(kind, 3, status)["status"] == "Progressing"
        assert run_argo_health_check(kind, 1, Status())["status"] == "Progressing"


def test_transition_time_changes_only_with_condition_status():
    previous_status = build_status(State.RECONCILING)
    for condition in previous_status.conditions:
        condition.last_transition_time = OLD_TIMESTAMP
    ready, stalled = build_status(State.STALLED, previous_status=previous_status).conditions
    assert ready.last_transition_time == OLD_TIMESTAMP
    assert stalled.last_transition_time > OLD_TIMESTAMP


def test_truncated_message_keeps_start_and_end():
    message = build_status(State.STALLED, f"It failed: {'x' * 50_000} Raise it.").conditions[0].message
    assert len(message) <= MAX_MESSAGE_LENGTH
    assert re.fullmatch(r"It failed: x+ \.\.\. x+ Raise it\.", message)


def test_troubleshooting_lists_exactly_the_reasons():
    first_cells = " ".join(re.findall(r"^\| (`.*?) \|", read_page("troubleshooting"), re.MULTILINE))
    assert set(re.findall(r"`(\w+)`", first_cells)) == {*Reason, *Failure, "SchemaNotReady", "SchemaTooNew"}
