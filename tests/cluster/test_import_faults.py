"""The pod or Job of an import is evicted, killed or deleted."""

import pytest
from geogenius_operator.kube.objects import JOB, POD

from tests.cluster.installation import OPERATOR_NAMESPACE
from tests.support.waiting import wait_until


@pytest.fixture(autouse=True)
def _assert_r1_stays_live(scenario):
    scenario.publish_release("r1")
    yield
    scenario.assert_reader_history("r1")


def evict_pod(scenario, pod):
    name = pod["metadata"]["name"]
    eviction = {"apiVersion": "policy/v1", "kind": "Eviction", "metadata": {"name": name}}
    scenario.kube.send_request("POST", POD.build_path(OPERATOR_NAMESPACE, name, "eviction"), eviction)


def test_eviction_is_retried_up_to_disruption_retries(scenario):
    release = scenario.create_release("r2", is_paused=True, job={"disruptionRetries": 1})
    for attempt in 1, 2:
        release.wait_for_download(attempts=attempt)
        evict_pod(scenario, release.wait_for_pod())
    status = release.wait_for_state("Stalled", "Disrupted", attempts=2)
    assert "disruptionRetries (1) allows no more" in status["message"]

    scenario.resume_download()
    release.patch_spec(attempt=2).wait_for_state("Ready")
    assert scenario.list_run_outcomes("r2") == ["Disrupted", "Disrupted", "completed"]


def test_eviction_is_detected_after_pod_is_deleted(installation, scenario):
    release = scenario.create_release("r2", is_paused=True)
    release.wait_for_download()
    pod = release.wait_for_pod()
    installation.scale_component("operator", 0)
    evict_pod(scenario, pod)
    wait_until(lambda: scenario.kube.get_object(POD, OPERATOR_NAMESPACE, pod["metadata"]["name"]) is None)
    assert scenario.list_run_outcomes("r2") == ["Terminated"]

    scenario.resume_download()
    installation.scale_component("operator", 1)
    release.wait_for_state("Ready")
    assert scenario.list_run_outcomes("r2") == ["Disrupted", "completed"]


def test_killed_process_deleted_pod_and_deleted_job_each_stall(installation, scenario):
    release = scenario.create_release("r2", is_paused=True)
    release.wait_for_download()
    installation.send_signal(release.wait_for_pod(), "SIGKILL")
    assert "code 137" in release.wait_for_state("Stalled", "PodFailed", phase="Failed")["message"]

    release.patch_spec(attempt=2).wait_for_download()
    scenario.kube.delete_object(POD, OPERATOR_NAMESPACE, release.wait_for_pod()["metadata"]["name"])
    release.wait_for_state("Stalled", "PodDeleted")

    job_name = release.patch_spec(attempt=3).wait_for_download()["jobName"]
    scenario.kube.delete_object(JOB, OPERATOR_NAMESPACE, job_name)
    release.wait_for_state("Stalled", "JobDeleted", attempts=3)
    assert scenario.kube.get_object(JOB, OPERATOR_NAMESPACE, job_name) is None
    assert scenario.list_run_outcomes("r2") == ["PodFailed", "PodDeleted", "JobDeleted"]


def test_duplicate_pod_exits_without_claiming_run(scenario):
    release = scenario.create_release("r2", is_paused=True)
    release.wait_for_download()
    first_pod = release.wait_for_pod()
    labels = {
        name: value for name, value in first_pod["metadata"]["labels"].items() if name.startswith("geogenius.io/")
    }
    metadata = {"name": scenario.collection, "labels": labels, "annotations": first_pod["metadata"]["annotations"]}
    scenario.kube.create_object(POD, OPERATOR_NAMESPACE, {"metadata": metadata, "spec": first_pod["spec"]})
    wait_until(
        lambda: scenario.kube.get_object(POD, OPERATOR_NAMESPACE, scenario.collection)["status"]["phase"] == "Succeeded"
    )
    assert scenario.list_run_outcomes("r2") == ["downloading"]

    scenario.resume_download()
    release.wait_for_state("Ready", attempts=1)
    scenario.kube.delete_object(POD, OPERATOR_NAMESPACE, scenario.collection)


def test_deadline_terminates_import(scenario):
    release = scenario.create_release("r2", is_paused=True, job={"deadlineSeconds": 6})
    assert "spec.job.deadlineSeconds" in release.wait_for_state("Stalled", "DeadlineExceeded")["message"]
    assert scenario.list_run_outcomes("r2") == ["DeadlineExceeded"]
