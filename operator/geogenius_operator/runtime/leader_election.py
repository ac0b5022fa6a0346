"""Elects the one replica that reconciles. The others keep their caches and queues current, ready to take over.

A Lease names the leader's pod. It is never renewed, so an idle operator writes nothing: the kubelet and the node
controller already detect a failed leader, and report it in the pod's Ready condition.
"""

import logging
import socket
import time
from datetime import UTC, datetime

from geogenius_operator.kube.client import KubernetesClient, KubernetesError
from geogenius_operator.kube.objects import LEASE, POD, find_true_condition
from geogenius_operator.runtime.dispatcher import Dispatcher

log = logging.getLogger(__name__)

# Every installation watches its own namespace, so one namespace has room for only one leader.
LEASE_NAME = "geogenius-operator"
POLL_INTERVAL_SECONDS = 2


class LeaderElection:
    """Pauses the work queues unless the last read of the Lease named this pod."""

    def __init__(self, kube: KubernetesClient, namespace: str, dispatcher: Dispatcher) -> None:
        self._kube = kube
        self._namespace = namespace
        self._dispatcher = dispatcher
        self._pod_name = socket.gethostname()
        self._leader_name: str | None = None
        dispatcher.set_paused(True)

    def run(self) -> None:
        while True:
            self.update_leader()
            time.sleep(POLL_INTERVAL_SECONDS)

    def update_leader(self) -> None:
        try:
            leader_name = self._try_acquire_lease()
        except KubernetesError as error:
            log.warning("Could not read or acquire the Lease %s, retrying: %s", LEASE_NAME, error)
            leader_name = None
        self._dispatcher.set_paused(leader_name != self._pod_name)
        if leader_name and leader_name != self._leader_name:
            log.info("The leader is %s.", "this pod" if leader_name == self._pod_name else f"the pod {leader_name}")
        self._leader_name = leader_name

    def _try_acquire_lease(self) -> str | None:
        """Return the name of the leader's pod, or None if another replica has just changed the Lease."""
        spec = {"holderIdentity": self._pod_name, "acquireTime": datetime.now(UTC).strftime("%Y-%m-%dT%H:%M:%S.%fZ")}
        lease = self._kube.get_object(LEASE, self._namespace, LEASE_NAME)
        if lease is None:
            lease = self._kube.create_object(LEASE, self._namespace, {"metadata": {"name": LEASE_NAME}, "spec": spec})
        elif self._should_replace_holder(lease["spec"].get("holderIdentity", "")):
            lease = self._kube.replace_object(LEASE, lease | {"spec": spec})
        return lease["spec"].get("holderIdentity") if lease else None

    def _should_replace_holder(self, holder_name: str) -> bool:
        # Two pods that are both not ready would otherwise take the Lease from each other.
        return (
            holder_name != self._pod_name and not self._is_pod_ready(holder_name) and self._is_pod_ready(self._pod_name)
        )

    def _is_pod_ready(self, name: str) -> bool:
        pods = self._kube.list_objects(POD, self._namespace, field_selector=f"metadata.name={name}")
        return any(find_true_condition(pod, "Ready") for pod in pods)
