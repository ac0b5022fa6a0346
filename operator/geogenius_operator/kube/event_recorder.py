"""Recording Kubernetes Events about a resource."""

import logging
from datetime import UTC, datetime

from geogenius_operator.kube.client import KubernetesClient, KubernetesError
from geogenius_operator.kube.objects import EVENT, Object, ResourceKey, format_timestamp, truncate_message

log = logging.getLogger(__name__)

MAX_EVENT_MESSAGE_LENGTH = 1024


class EventRecorder:
    def __init__(self, kube: KubernetesClient) -> None:
        self._kube = kube

    def record_event(self, key: ResourceKey, body: Object, reason: str, message: str, *, is_warning: bool) -> None:
        """Log `message` and create an Event for the resource. An API error is logged and not raised."""
        level = logging.WARNING if is_warning else logging.INFO
        log.log(level, message, extra={"resource": str(key), "reason": reason})
        now = format_timestamp(datetime.now(UTC))
        event = {
            "metadata": {"generateName": key.name[:50].rstrip(".-") + "-"},
            "involvedObject": {"apiVersion": key.kind.api_version, "kind": key.kind.name}
            | {field: body["metadata"][field] for field in ("namespace", "name", "uid")},
            "type": "Warning" if is_warning else "Normal",
            "reason": reason,
            "message": truncate_message(message, MAX_EVENT_MESSAGE_LENGTH),
            "source": {"component": "geogenius"},
            "count": 1,
            "firstTimestamp": now,
            "lastTimestamp": now,
        }
        try:
            self._kube.create_object(EVENT, key.namespace, event)
        except KubernetesError as error:
            log.warning("Could not record the Event: %s", error, extra={"resource": str(key)})
