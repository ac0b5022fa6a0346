"""The operator's metrics, Events and logs, its shutdown, and the absence of writes while idle."""

import json
import re

from geogenius_operator.kube.objects import POD
from prometheus_client.parser import text_string_to_metric_families

from tests.cluster.installation import OPERATOR_NAMESPACE, run_kubectl
from tests.support.docs import ROOT, read_page
from tests.support.waiting import wait_until


def test_failure_appears_in_metrics_events_and_logs(installation, scenario):
    scenario.publish_release("r1")
    release = scenario.create_release("r2", manifest=scenario.serve_manifest("r2", sha256="0" * 64))
    status = release.wait_for_state("Stalled", "ChecksumMismatch")

    event = wait_until(lambda: [event for event in release.list_events() if event["type"] == "Warning"])[-1]
    assert (event["reason"], event["message"]) == ("ChecksumMismatch", status["message"])
    records = [json.loads(line) for line in installation.read_operator_log().splitlines()]
    assert {"resource": f"GeoRelease {OPERATOR_NAMESPACE}/{release.name}", "reason": "ChecksumMismatch"} in [
        {key: record.get(key) for key in ("resource", "reason")} for record in records
    ]
    assert all(map(json.loads, run_kubectl("logs", f"job/{status['jobName']}").splitlines()))

    families = list(text_string_to_metric_families(installation.read_operator_metrics()))
    samples = [sample for family in families for sample in family.samples]
    [labels] = [sample.labels for sample in samples if sample.labels.get("name") == release.name]
    assert (labels["state"], labels["reason"], labels["release"]) == ("Stalled", "ChecksumMismatch", "r2")
    metric_names = {family.name + "_total" * (family.type == "counter") for family in families}
    operator_metric_names = {name for name in metric_names if name.startswith("geogenius_")}
    assert set(re.findall(r"geogenius_\w+", read_page("helm"))) == operator_metric_names
    alert_rules = (ROOT / "manifests/prometheus/monitoring.yaml").read_text()
    assert set(re.findall(r"geogenius_\w+", alert_rules)) <= operator_metric_names


def test_operator_exits_cleanly_and_writes_nothing_after_restart(installation, scenario):
    scenario.import_releases("r1")
    resources = [
        scenario.create_release("r1"),
        scenario.create_release("r2", suspend=True),
        scenario.create_release("r3", manifest=scenario.serve_manifest("r3") | {"provider": "unknown"}),
        scenario.create_publication("r1"),
    ]
    for resource, state in zip(resources, ("Ready", "Suspended", "Stalled", "Ready"), strict=True):
        resource.wait_for_state(state)
    resources[0].wait_for_state("Ready", published=True)
    original_bodies = [resource.read() for resource in resources]
    for body in original_bodies:
        assert body["metadata"]["generation"] == 1
        assert not body["metadata"].keys() & {"annotations", "finalizers"}

    pod = installation.wait_for_ready_pod("operator")
    installation.send_signal(pod, "SIGTERM")

    def get_restarted_container_status():
        current_pod = installation.kube.get_object(POD, OPERATOR_NAMESPACE, pod["metadata"]["name"])
        [status] = current_pod["status"]["containerStatuses"]
        has_restarted = status["restartCount"] > pod["status"]["containerStatuses"][0]["restartCount"]
        return has_restarted and status["ready"] and status

    assert wait_until(get_restarted_container_status)["lastState"]["terminated"]["exitCode"] == 0
    # The queues are FIFO, so the restarted operator reconciles every existing resource before these two.
    scenario.create_release("r4", suspend=True).wait_for_state("Suspended")
    scenario.create_publication("r1", name="later", suspend=True).wait_for_state("Suspended")
    assert [resource.read() for resource in resources] == original_bodies
