"""Building the Job that executes one attempt."""

import copy
import hashlib
import json
import re
from uuid import UUID

from kubernetes.utils import parse_quantity

from geogenius.manifest import Manifest
from geogenius_operator.api.resources import RELEASE, RESOURCE_ANNOTATION, RESOURCE_LABEL, ArtifactOrigin, ReleaseSpec
from geogenius_operator.kube.objects import Object, ResourceKey
from geogenius_operator.settings import Settings

CONTAINER_NAME = "import"
RUN_LABEL = "geogenius.io/run"
CACHE_LABEL = "geogenius.io/cache"
OPTIONS_ANNOTATION = "geogenius.io/options"

_MIB = 2**20


def _hash_text(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:32]


def build_job_name(key: ResourceKey, run_id: UUID) -> str:
    """Return a deterministic name, so that a run can have only one Job. Pod names add 6 characters to it."""
    prefix = re.sub("[^a-z0-9]+", "-", key.name)[:44].rstrip("-")
    return f"{prefix}-{run_id.hex[:12]}"


def build_job_selector(key: ResourceKey) -> str:
    """Return the label selector for all Jobs of a GeoRelease."""
    return f"{RESOURCE_LABEL}={_hash_text(key.name)}"


def hash_options(settings: Settings, spec: ReleaseSpec) -> str:
    """Return a hash of spec.job, spec.artifactsFrom and the chart's values, to detect that a Job is outdated."""
    options = [
        settings.model_dump(include={"database_secret", "database_secret_key", "database_schema"}),
        settings.jobs.model_dump(exclude={"defaults", "keep_succeeded_seconds", "keep_failed_seconds"}),
        settings.jobs.apply_defaults(spec.job).to_object(),
        *(origin.to_object() for origin in spec.artifacts_from),
    ]
    return _hash_text(json.dumps(options, sort_keys=True))


def estimate_work_volume_size(manifest: Manifest) -> str:
    sizes = {artifact.logical_name: artifact.bytes for source in manifest.sources for artifact in source.artifacts}
    return f"{12 * sum(sizes.values()) // _MIB + 256}Mi"


class _VolumeBuilder:
    """Collects the volumes of a pod and the volume mounts of its container."""

    def __init__(self) -> None:
        self.volumes: list[Object] = []
        self.mounts: list[Object] = []

    def add_mount(self, path: str, source: Object, *, is_writable: bool = False, sub_path: str | None = None) -> str:
        """Mount the volume `source` at `path`, and return `path`."""
        # The kubelet never finishes mounting one claim under two volume names.
        volume = next((volume for volume in self.volumes if volume | source == volume), None)
        if volume is None:
            volume = {"name": path.strip("/").replace("/", "-")} | source
            self.volumes.append(volume)
        self.mounts.append(
            {"name": volume["name"], "mountPath": path, "readOnly": not is_writable, "subPath": sub_path}
        )
        return path


def _build_claim_source(name: str) -> Object:
    return {"persistentVolumeClaim": {"claimName": name}}


def _build_volume_source(origin: ArtifactOrigin, cache_claim_name: str) -> Object:
    if name := origin.persistent_volume_claim:
        # Read-only also keeps fsGroup from changing the owner of the user's files.
        read_only_source = {"persistentVolumeClaim": {"claimName": name, "readOnly": True}}
        return _build_claim_source(name) if name == cache_claim_name else read_only_source
    return {"configMap": {"name": origin.config_map}}


def _add_ephemeral_storage(resources: Object, work_size: str | float) -> Object:
    """Request `work_size`. Set a limit too, because the default of a LimitRange may be less than the request."""
    name = "ephemeral-storage"
    requests, limits = resources.get("requests", {}), resources.get("limits", {})
    request = min(work_size, limits.get(name, work_size), key=parse_quantity)
    limit = max(work_size, requests.get(name, work_size), key=parse_quantity)
    return {"requests": {name: request} | requests, "limits": {name: limit} | limits}


def build_job(
    settings: Settings,
    key: ResourceKey,
    owner_uid: str,
    spec: ReleaseSpec,
    manifest: Manifest,
    run_id: UUID,
    cache_claim: Object | None,
) -> Object:
    """Return the Job for `run_id`. `cache_claim` is the claim of the download cache, if the namespace has it."""
    job_settings = settings.jobs
    options = job_settings.apply_defaults(spec.job).to_object()
    labels = {
        "app.kubernetes.io/name": "geogenius",
        "app.kubernetes.io/component": "import",
        RESOURCE_LABEL: _hash_text(key.name),
        RUN_LABEL: str(run_id),
    }
    annotations = {RESOURCE_ANNOTATION: key.name, OPTIONS_ANNOTATION: hash_options(settings, spec)}
    affinity = copy.deepcopy(job_settings.affinity)
    if "nodeAffinity" in options:
        affinity["nodeAffinity"] = options["nodeAffinity"]

    volume_builder = _VolumeBuilder()
    work_size = options.get("workVolumeSize") or estimate_work_volume_size(manifest)
    work_directory = volume_builder.add_mount("/work", {"emptyDir": {"sizeLimit": work_size}}, is_writable=True)
    environment = {
        "GEOGENIUS_SCHEMA": settings.database_schema,
        "GEOGENIUS_LOG_FORMAT": "json",
        "GEOGENIUS_WORK_DIR": work_directory,
        "HOME": work_directory,
        "TMPDIR": work_directory,
    }
    arguments = ["execute", str(run_id)]
    if timeout_seconds := options.get("statementTimeoutSeconds"):
        arguments += ["--statement-timeout", str(timeout_seconds)]
    for index, origin in enumerate(spec.artifacts_from):
        source = _build_volume_source(origin, job_settings.cache_claim)
        arguments += ["--artifacts", volume_builder.add_mount(f"/artifacts/{index}", source, sub_path=origin.sub_path)]
    if job_settings.netrc_secret:
        source = {"secret": {"secretName": job_settings.netrc_secret, "items": [{"key": "netrc", "path": "netrc"}]}}
        environment["NETRC"] = volume_builder.add_mount("/credentials", source) + "/netrc"
    if job_settings.ca_bundle_config_map:
        source = {
            "configMap": {"name": job_settings.ca_bundle_config_map, "items": [{"key": "ca.crt", "path": "ca.crt"}]}
        }
        environment["SSL_CERT_FILE"] = volume_builder.add_mount("/authorities", source) + "/ca.crt"
    if cache_claim:
        environment["GEOGENIUS_CACHE_DIR"] = volume_builder.add_mount(
            "/cache", _build_claim_source(job_settings.cache_claim), is_writable=True
        )
        if "ReadWriteMany" not in cache_claim["spec"]["accessModes"]:
            # Such a volume attaches to one node, so each import must run on the node of those that use it.
            # The scheduler lets the first pod, which matches its own term, run on any node.
            cache_labels = {CACHE_LABEL: _hash_text(job_settings.cache_claim)}
            labels |= cache_labels
            term = {"labelSelector": {"matchLabels": cache_labels}, "topologyKey": "kubernetes.io/hostname"}
            pod_affinity = affinity.setdefault("podAffinity", {})
            pod_affinity.setdefault("requiredDuringSchedulingIgnoredDuringExecution", []).append(term)

    database_url = {"secretKeyRef": {"name": settings.database_secret, "key": settings.database_secret_key}}
    container = {
        "name": CONTAINER_NAME,
        "image": job_settings.image,
        "imagePullPolicy": job_settings.image_pull_policy,
        "command": ["geogenius"],
        "args": arguments,
        "env": [
            *job_settings.env,
            *({"name": name, "value": value} for name, value in environment.items()),
            {"name": "GEOGENIUS_DATABASE_URL", "valueFrom": database_url},
        ],
        "resources": _add_ephemeral_storage(options.get("resources", {}), work_size),
        "securityContext": job_settings.security_context,
        "terminationMessagePolicy": "FallbackToLogsOnError",
        "volumeMounts": [*volume_builder.mounts, *job_settings.volume_mounts],
    }
    pod = {
        "restartPolicy": "Never",
        # The deadline of a Job would include the time that it waits for a ResourceQuota.
        "activeDeadlineSeconds": options["deadlineSeconds"],
        "serviceAccountName": job_settings.service_account_name,
        "automountServiceAccountToken": False,
        "enableServiceLinks": False,
        "imagePullSecrets": job_settings.image_pull_secrets,
        "priorityClassName": job_settings.priority_class_name,
        "securityContext": job_settings.pod_security_context,
        "nodeSelector": options.get("nodeSelector"),
        "tolerations": options.get("tolerations"),
        "affinity": affinity,
        "initContainers": job_settings.init_containers,
        "containers": [container],
        "volumes": [*volume_builder.volumes, *job_settings.volumes],
    }
    owner = {
        "apiVersion": RELEASE.api_version,
        "kind": RELEASE.name,
        "name": key.name,
        "uid": owner_uid,
        "controller": True,
    }
    return {
        "metadata": {
            "name": build_job_name(key, run_id),
            "labels": job_settings.labels | labels,
            "annotations": job_settings.annotations | annotations,
            "ownerReferences": [owner],
        },
        "spec": {
            # Only one executor can ever claim a run, so a second pod would have no work.
            "backoffLimit": 0,
            # Records a disruption in the Job's status, which remains after the pod is deleted.
            "podFailurePolicy": {"rules": [{"action": "FailJob", "onPodConditions": [{"type": "DisruptionTarget"}]}]},
            "podReplacementPolicy": "Failed",
            "template": {
                "metadata": {
                    "labels": job_settings.pod_labels | labels,
                    "annotations": job_settings.pod_annotations | annotations,
                },
                "spec": pod,
            },
        },
    }
