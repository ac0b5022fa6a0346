"""Kubernetes objects as plain dictionaries, and the types that identify them."""

from datetime import UTC, datetime
from typing import Any, NamedTuple, Self

# The typed models of the official client would double the operator's memory use.
Object = dict[str, Any]


class Kind(NamedTuple):
    api_version: str
    name: str
    plural: str

    def build_path(self, namespace: str | None, *segments: str) -> str:
        """Return the URL path of this kind's collection in `namespace`, followed by `segments`."""
        root = "apis" if "/" in self.api_version else "api"
        scope = ("namespaces", namespace) if namespace else ()
        return "/".join(("", root, self.api_version, *scope, self.plural, *segments))


EVENT = Kind("v1", "Event", "events")
JOB = Kind("batch/v1", "Job", "jobs")
LEASE = Kind("coordination.k8s.io/v1", "Lease", "leases")
NAMESPACE = Kind("v1", "Namespace", "namespaces")
POD = Kind("v1", "Pod", "pods")
SECRET = Kind("v1", "Secret", "secrets")
VOLUME_CLAIM = Kind("v1", "PersistentVolumeClaim", "persistentvolumeclaims")


class ResourceKey(NamedTuple):
    kind: Kind
    namespace: str
    name: str

    @classmethod
    def from_object(cls, kind: Kind, body: Object) -> Self:
        return cls(kind, body["metadata"]["namespace"], body["metadata"]["name"])

    def __str__(self) -> str:
        return f"{self.kind.name} {self.namespace}/{self.name}"


def get_uid_and_generation(body: Object | None) -> tuple[str, int] | None:
    """Return a value that changes when the spec is edited, or the resource is deleted or recreated."""
    return (body["metadata"]["uid"], body["metadata"]["generation"]) if body else None


def is_terminating(body: Object) -> bool:
    return "deletionTimestamp" in body["metadata"]


def find_true_condition(body: Object, *condition_types: str) -> Object | None:
    """Return the first condition of `body` that has one of `condition_types` and the status True."""
    for condition in body.get("status", {}).get("conditions", []):
        if condition["type"] in condition_types and condition["status"] == "True":
            return dict(condition)
    return None


def format_timestamp(value: datetime) -> str:
    return value.astimezone(UTC).strftime("%Y-%m-%dT%H:%M:%SZ")


def truncate_message(message: str, max_length: int) -> str:
    """Shorten `message` in the middle, because its start states the error and its end the remedy."""
    if len(message) <= max_length:
        return message
    half_length = (max_length - 5) // 2
    return f"{message[:half_length]} ... {message[-half_length:]}"
