"""The pod failures that a one-node cluster without resource limits cannot produce. tests/cluster covers the rest."""

import pytest
from geogenius_operator.controllers.pod_diagnosis import diagnose_job_failure

from tests.unit.operator.builders import build_pod, build_terminated_state

JOB = {"metadata": {"name": "job", "namespace": "maps"}, "spec": {}, "status": {}}
RUNNING = {"running": {}}
DISK_PRESSURE = "Pod was rejected: The node had condition: [DiskPressure]. "
TAINTED = {"type": "DisruptionTarget", "status": "True", "message": "Taint manager: deleting due to NoExecute taint"}


def build_failed_pod(exit_code, **status):
    return build_pod("Failed", build_terminated_state(exit_code), **status)


SUCCEEDED_POD = build_pod("Succeeded", build_terminated_state(0))


@pytest.mark.parametrize(
    ("pods", "expected_reason", "message_fragment"),
    [
        ([build_pod("Failed", build_terminated_state(137, reason="OOMKilled"))], "OutOfMemory", "limits.memory"),
        ([build_failed_pod(1, reason="Evicted", message="Over the limit")], "OutOfSpace", "workVolumeSize"),
        ([build_pod("Running", RUNNING, is_terminating=True, conditions=[TAINTED])], "Disrupted", "NoExecute taint"),
        ([build_failed_pod(1, reason="Evicted", conditions=[TAINTED])], "Disrupted", "stopped"),
        ([build_pod("Failed", {}, reason="OutOfcpu", message="Pod was rejected")], "Disrupted", "Pod was rejected."),
        ([build_pod("Failed", {}, reason="Evicted", message=DISK_PRESSURE)], "Disrupted", "DiskPressure"),
        ([build_pod("Failed", {})], "PodFailed", "its status has no message"),
        ([build_failed_pod(78)], "CatalogMismatch", "the Secret maps/catalog"),
        ([build_failed_pod(75)], "DatabaseLost", "could not reach PostgreSQL"),
        (
            [build_pod("Failed", build_terminated_state(1, message="one\nUpgrade GeoGenius.\n"))],
            "PodFailed",
            "ends: Upgrade GeoGenius.",
        ),
        ([build_pod("Running", build_terminated_state(137), container_count=2)], "PodFailed", "code 137"),
        ([SUCCEEDED_POD, build_failed_pod(139)], "PodFailed", "code 139"),
        ([], "PodDeleted", "Job job"),
    ],
)
def test_failure_is_diagnosed(pods, expected_reason, message_fragment):
    diagnosis = diagnose_job_failure(JOB, pods, "catalog", is_run_claimed=True)
    assert diagnosis.reason == expected_reason
    assert message_fragment in diagnosis.message


@pytest.mark.parametrize(
    "pods",
    [
        pytest.param([build_pod("Running", RUNNING, conditions=[TAINTED])], id="canceled disruption"),
        pytest.param([build_pod("Running", RUNNING, is_terminating=True)], id="terminating pod"),
        pytest.param([SUCCEEDED_POD, build_pod("Running", RUNNING)], id="duplicate pod has exited"),
    ],
)
def test_running_pod_is_not_a_failure(pods):
    assert diagnose_job_failure(JOB, pods, "catalog", is_run_claimed=True) is None


def test_failure_of_first_connection_names_the_secret():
    diagnosis = diagnose_job_failure(JOB, [build_failed_pod(75)], "catalog", is_run_claimed=False)
    assert "with the URL in the Secret maps/catalog" in diagnosis.message
