"""Deriving from a Job, its pods and their Events why an attempt has failed or cannot start."""

import os
import re
from typing import NamedTuple

from geogenius.errors import Failure
from geogenius_operator.api.conditions import Reason
from geogenius_operator.controllers.job_spec import CONTAINER_NAME
from geogenius_operator.kube.objects import Object, find_true_condition, is_terminating

_IMAGE_ERRORS = {"ErrImagePull", "ImagePullBackOff", "ErrImageNeverPull", "InvalidImageName", "ImageInspectError"}
# The kubelet starts the status message with this, whichever of its admission checks has failed.
_KUBELET_REJECTION_PREFIX = "Pod was rejected"
_EVENT_REASONS = {
    "FailedCreate": Reason.POD_REFUSED,
    "FailedMount": Reason.VOLUME_UNAVAILABLE,
    "FailedAttachVolume": Reason.VOLUME_UNAVAILABLE,
    "FailedCreatePodSandBox": Reason.CONTAINER_NOT_CREATED,
}


class Diagnosis(NamedTuple):
    reason: Reason | Failure
    message: str


def format_sentence(text: str) -> str:
    """Return `text` with exactly one final period."""
    return text.strip().rstrip(".") + "."


def is_quota_exceeded(message: str) -> bool:
    """Return True if `message` quotes a refusal that ends when other objects release their share of a ResourceQuota."""
    return "exceeded quota: " in message


def is_policy_denial(message: str) -> bool:
    """Return True if `message` is from a ValidatingAdmissionPolicy or a webhook, which choose their own HTTP status."""
    return re.search("ValidatingAdmissionPolicy .* denied request|admission webhook .* denied the", message) is not None


def is_job_finished(job: Object) -> bool:
    return find_true_condition(job, "Complete", "Failed") is not None


def has_container_started(pod: Object) -> bool:
    return bool(_get_container_state(pod).keys() & {"running", "terminated"})


def _get_container_state(pod: Object) -> Object:
    statuses = pod.get("status", {}).get("containerStatuses", [])
    return next((dict(status["state"]) for status in statuses if status["name"] == CONTAINER_NAME), {})


def diagnose_job_failure(
    job: Object, pods: list[Object], database_secret: str, *, is_run_claimed: bool
) -> Diagnosis | None:
    """Return why no pod of `job` will finish the attempt, or None while one still may.

    Read `pods` before `job`: the Job controller records a failure before it allows the pod to be removed.
    """
    failure = find_true_condition(job, "FailureTarget", "Failed") or {}
    for body, status in (job, failure), *((pod, pod["status"]) for pod in pods):
        if status.get("reason") == "DeadlineExceeded":
            message = f"The import took over {body['spec']['activeDeadlineSeconds']} s. Raise spec.job.deadlineSeconds."
            return Diagnosis(Reason.DEADLINE_EXCEEDED, message)
    for pod in pods:
        # On a lost node the pod stays Terminating and the Job does not fail, so the pod is checked directly.
        is_stopping = is_terminating(pod) or pod["status"].get("phase") == "Failed"
        if is_stopping and (disruption := find_true_condition(pod, "DisruptionTarget")):
            cause = disruption.get("message") or disruption.get("reason", "")
            return Diagnosis(Reason.DISRUPTED, f"Kubernetes stopped the import's pod: {format_sentence(cause)}")
    if failure.get("reason") == "PodFailurePolicy":
        return Diagnosis(Reason.DISRUPTED, "The import's pod was evicted or preempted, or lost its node.")
    if remaining_pods := [pod for pod in pods if not is_terminating(pod)]:
        if not all(map(_has_container_exited, remaining_pods)):
            return None
        pod = max(remaining_pods, key=lambda pod: pod["status"].get("phase") == "Failed")
        secret_name = f"{job['metadata']['namespace']}/{database_secret}"
        return _diagnose_exited_pod(pod, secret_name, is_run_claimed=is_run_claimed)
    if failure or is_job_finished(job) or (is_run_claimed and not pods):
        return Diagnosis(Reason.POD_DELETED, f"The pod of Job {job['metadata']['name']} was deleted.")
    return None


def _has_container_exited(pod: Object) -> bool:
    # An injected sidecar can keep a pod running after the import container has exited.
    has_sidecars = len(pod["spec"]["containers"]) > 1
    is_pod_finished = pod["status"].get("phase") in ("Succeeded", "Failed")
    return is_pod_finished or (has_sidecars and "terminated" in _get_container_state(pod))


def _diagnose_exited_pod(pod: Object, secret_name: str, *, is_run_claimed: bool) -> Diagnosis:
    name, status = pod["metadata"]["name"], pod["status"]
    termination = _get_container_state(pod).get("terminated", {})
    if status.get("message", "").startswith(_KUBELET_REJECTION_PREFIX):
        return Diagnosis(Reason.DISRUPTED, f"The node did not admit pod {name}. {format_sentence(status['message'])}")
    if status.get("reason") == "Evicted":
        # Without a DisruptionTarget condition, the pod exceeded its own storage limit, and a retry would too.
        cause = format_sentence(status.get("message", ""))
        return Diagnosis(Reason.OUT_OF_SPACE, f"{cause} Raise spec.job.workVolumeSize.")
    if termination.get("reason") == "OOMKilled":
        return Diagnosis(Reason.OUT_OF_MEMORY, "The import ran out of memory. Raise spec.job.resources.limits.memory.")
    if status.get("reason") or not termination:
        cause = format_sentence(status.get("message", "its status has no message"))
        return Diagnosis(Reason.POD_FAILED, f"Pod {name} failed: {cause}")
    last_line = termination.get("message", "").strip().rpartition("\n")[2]
    log_excerpt = f" Its log ends: {last_line}" if last_line else ""
    if termination["exitCode"] == os.EX_TEMPFAIL:
        url_origin = "" if is_run_claimed else f" with the URL in the Secret {secret_name}"
        return Diagnosis(Failure.DATABASE_LOST, f"Pod {name} could not reach PostgreSQL{url_origin}.{log_excerpt}")
    if termination["exitCode"] == os.EX_CONFIG:
        message = (
            f"Pod {name} did not find its run in the database that the Secret {secret_name} names. "
            "Copy the URL from the Secret of the same name in the operator's namespace."
        )
        return Diagnosis(Reason.CATALOG_MISMATCH, message)
    message = f"Pod {name} exited with code {termination['exitCode']} before the import had finished.{log_excerpt}"
    return Diagnosis(Reason.POD_FAILED, message)


def diagnose_pending_pod(pod: Object | None, warning_events: list[Object]) -> Diagnosis | None:
    """Return why the pod cannot start, if known. `warning_events` are the pod's or, if `pod` is None, the Job's."""
    if pod:
        for condition in pod["status"].get("conditions", []):
            if (condition["type"], condition["status"]) == ("PodScheduled", "False"):
                cause = condition.get("message") or condition.get("reason", "")
                return Diagnosis(Reason.UNSCHEDULABLE, f"The pod cannot be scheduled: {format_sentence(cause)}")
        init_states = [status["state"] for status in pod["status"].get("initContainerStatuses", [])]
        for state in *init_states, _get_container_state(pod):
            waiting = state.get("waiting", {})
            if waiting.get("reason") in (None, "ContainerCreating", "PodInitializing"):
                continue
            reason = Reason.IMAGE_UNAVAILABLE if waiting["reason"] in _IMAGE_ERRORS else Reason.CONTAINER_NOT_CREATED
            cause = waiting.get("message") or waiting["reason"]
            return Diagnosis(reason, f"The pod cannot start: {format_sentence(cause)}")
    relevant_events = [event for event in warning_events if event.get("reason") in _EVENT_REASONS]
    if event := max(relevant_events, key=lambda event: event.get("lastTimestamp") or "", default=None):
        # Each refused pod has a new name, which would change the status at every retry of the Job controller.
        cause = re.sub(r'^.*Error creating: (pods "[^"]*" is forbidden: )?', "", event["message"])
        return Diagnosis(_EVENT_REASONS[event["reason"]], f"The pod cannot start: {format_sentence(cause)}")
    return None
