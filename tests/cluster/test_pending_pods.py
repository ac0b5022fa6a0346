"""The status reports why a pod cannot start, and the attempt continues once the cause is fixed."""

import pytest
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.kube.objects import POD, Kind

from tests.cluster.installation import CONFIG_MAP, DATABASE_NAME, NODE, OPERATOR_NAMESPACE, run_kubectl
from tests.support.waiting import wait_until

ADMISSION_POLICY = Kind("admissionregistration.k8s.io/v1", "ValidatingAdmissionPolicy", "validatingadmissionpolicies")
POLICY_BINDING = Kind(
    ADMISSION_POLICY.api_version, "ValidatingAdmissionPolicyBinding", "validatingadmissionpolicybindings"
)
LIMIT_RANGE = Kind("v1", "LimitRange", "limitranges")


def test_import_waits_for_missing_config_map(scenario):
    name = f"{scenario.collection}-files"
    release = scenario.create_release("r1", artifactsFrom=[{"configMap": name}])
    assert f'configmap "{name}" not found' in release.wait_for_state("Reconciling", "VolumeUnavailable")["message"]
    scenario.installation.apply_object(CONFIG_MAP, OPERATOR_NAMESPACE, name)
    release.wait_for_state("Ready", attempts=1)


def test_missing_image_is_reported(scenario):
    # A resource cannot choose its image, so the test replaces it while the pod is unschedulable.
    node_labels = {scenario.collection: "yes"}
    release = scenario.create_release("r1", job={"nodeSelector": node_labels})
    release.wait_for_state("Reconciling", "Unschedulable")
    pod = release.wait_for_pod()
    pod["spec"]["containers"][0]["image"] = "localhost/absent:1"
    scenario.kube.send_request("PUT", POD.build_path(OPERATOR_NAMESPACE, pod["metadata"]["name"]), pod)
    [node] = scenario.kube.list_objects(NODE, None)
    scenario.kube.patch_object(NODE, None, node["metadata"]["name"], {"metadata": {"labels": node_labels}})
    assert "localhost/absent:1" in release.wait_for_state("Reconciling", "ImageUnavailable")["message"]


def test_removing_missing_claim_supersedes_attempt(scenario):
    release = scenario.create_release("r1", artifactsFrom=[{"persistentVolumeClaim": "absent"}])
    assert '"absent" not found' in release.wait_for_state("Reconciling", "Unschedulable")["message"]
    release.patch_spec(artifactsFrom=None).wait_for_state("Ready")
    assert scenario.list_run_outcomes("r1") == ["Superseded", "completed"]


def test_missing_database_secret_is_reported(scenario):
    release = scenario.create_release("r1", namespace="no-secret")
    status = release.wait_for_state("Reconciling", "ContainerNotCreated")
    assert f'secret "{DATABASE_NAME}" not found' in status["message"]


def test_import_waits_for_pod_quota(scenario, set_quota):
    set_quota({"pods": "0"})
    release = scenario.create_release("r1", namespace="team")
    message = release.wait_for_state("Reconciling", "PodRefused")["message"]
    assert message.startswith("The pod cannot start: exceeded quota")
    assert message.endswith("The import starts when the ResourceQuota allows it.")
    set_quota(None)
    release.wait_for_state("Ready", attempts=1)


def test_job_that_a_policy_denies_starts_when_the_policy_is_removed(scenario):
    installation, name = scenario.installation, scenario.collection
    rule = {"apiGroups": ["batch"], "apiVersions": ["v1"], "operations": ["CREATE"], "resources": ["jobs"]}
    validation = {"expression": f"!object.metadata.name.startsWith('{name}')", "message": "Jobs need a cost center"}
    policy = {"matchConstraints": {"resourceRules": [rule]}, "validations": [validation]}
    installation.apply_object(ADMISSION_POLICY, None, name, spec=policy)
    installation.apply_object(POLICY_BINDING, None, name, spec={"policyName": name, "validationActions": ["Deny"]})
    probe_command = "create", "job", name, "--image=localhost/a:1", "--dry-run=server"
    wait_until(lambda: "cost center" in run_kubectl(*probe_command, check=False).stderr)

    release = scenario.create_release("r1")
    assert "Jobs need a cost center" in release.wait_for_state("Reconciling", "JobRefused")["message"]
    for kind in POLICY_BINDING, ADMISSION_POLICY:
        scenario.kube.delete_object(kind, None, name)
    release.wait_for_state("Ready", attempts=1)


def test_partial_resources_are_admitted_under_a_limit_range(scenario):
    limit = {"type": "Container", "default": {"ephemeral-storage": "100Mi"}}
    scenario.installation.apply_object(LIMIT_RANGE, "no-secret", "defaults", spec={"limits": [limit]})
    release = scenario.create_release("r1", namespace="no-secret", job={"resources": {"limits": {"cpu": 0.5}}})
    assert release.wait_for_pod()["spec"]["containers"][0]["resources"] == {
        "requests": {"cpu": "500m", "memory": "256Mi", "ephemeral-storage": "256Mi"},
        "limits": {"cpu": "500m", "memory": "2Gi", "ephemeral-storage": "256Mi"},
    }
    scenario.kube.delete_object(LIMIT_RANGE, "no-secret", "defaults")
    for quantity in True, -1, "plenty", [], [1], {}, {"a": 1}:
        with pytest.raises(KubernetesError, match=r"spec\.job\.workVolumeSize"):
            release.patch_spec(job={"workVolumeSize": quantity})


def test_pod_that_the_kubelet_rejects_is_retried(scenario):
    release = scenario.create_release("r1", job={"nodeSelector": {"no-such": "node"}})
    name = release.wait_for_pod()["metadata"]["name"]
    [node] = scenario.kube.list_objects(NODE, None)
    binding = {"metadata": {"name": name}, "target": {"name": node["metadata"]["name"]}}
    scenario.kube.send_request("POST", POD.build_path(OPERATOR_NAMESPACE, name, "binding"), binding)
    assert "Pod was rejected" in release.wait_for_state("Reconciling", "WaitingToRetry")["message"]
    assert scenario.list_run_outcomes("r1") == ["Disrupted"]


def test_start_deadline_terminates_attempt_and_reports_cause(scenario):
    release = scenario.create_release("r1", job={"nodeSelector": {"no-such": "node"}})
    release.wait_for_state("Reconciling", "Unschedulable")
    status = release.patch_spec(job={"startDeadlineSeconds": 3}).wait_for_state("Stalled", "StartDeadlineExceeded")
    assert "didn't match Pod's node affinity/selector" in status["message"]
    wait_until(lambda: release.list_jobs() == [])

    release.patch_spec(job=None).wait_for_state("Ready", attempts=3, jobOptionsHash=None)


def test_invalid_job_options_stall(scenario):
    release = scenario.create_release("r1", job={"resources": {"requests": {"cpu": 2}, "limits": {"cpu": 1}}})
    assert "must be less than or equal to cpu limit" in release.wait_for_state("Stalled", "JobInvalid")["message"]
    release.patch_spec(attempt=2, job={"resources": None, "nodeAffinity": {"requierd": {}}})
    assert "unknown field" in release.wait_for_state("Stalled", "JobInvalid", attempts=2)["message"]
