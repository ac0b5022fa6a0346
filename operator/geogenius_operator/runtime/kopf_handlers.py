"""The watches and the health probe, which kopf runs. The handlers only enqueue keys, so kopf writes to no object."""

import dataclasses
import threading
from datetime import UTC, datetime, timedelta
from typing import Any

import kopf

from geogenius_operator.api.resources import PUBLICATION, RELEASE, RESOURCE_ANNOTATION, RESOURCE_LABEL
from geogenius_operator.kube.objects import JOB, POD, Kind, ResourceKey
from geogenius_operator.runtime.context import OperatorContext

# Every call that a worker makes has a timeout, and their sum is well below this.
MAX_RECONCILE_SECONDS = 900


def run_watches(context: OperatorContext, health_endpoint: str) -> None:
    """Run the watches and the leader election until SIGTERM. Raise if a watch fails permanently."""
    election_thread = threading.Thread(target=context.election.run, daemon=True)
    election_thread.start()
    registry = kopf.OperatorRegistry()
    settings = kopf.OperatorSettings()
    settings.posting.enabled = False
    settings.scanning.disabled = True
    # Without these, a watch whose connection was dropped silently would block forever.
    settings.watching.connect_timeout = 10
    settings.watching.server_timeout = 300
    settings.watching.client_timeout = 330

    for kind in RELEASE, PUBLICATION:
        _watch_resources(registry, context, kind)
    for kind in JOB, POD:
        settings.watching.label_selectors[kind.api_version, kind.plural] = RESOURCE_LABEL
        _watch_owned_objects(registry, context, kind)

    @kopf.on.login(registry=registry)
    def log_in(**arguments: Any) -> kopf.ConnectionInfo | None:
        # The token rotates, and kopf reads it again only after its expiration.
        login = kopf.login_via_client(**arguments)
        return login and dataclasses.replace(login, expiration=datetime.now(UTC) + timedelta(minutes=10))

    @kopf.on.probe(id="workers", registry=registry, errors=kopf.ErrorsMode.PERMANENT)
    async def check_workers(**_: Any) -> str:
        # The probe ignores PostgreSQL outages, because a restart would not fix them.
        queues = context.dispatcher.queues.values()
        if any(queue.get_max_processing_seconds() > MAX_RECONCILE_SECONDS for queue in queues):
            raise kopf.PermanentError(f"A reconciliation has taken more than {MAX_RECONCILE_SECONDS} s.")
        if not election_thread.is_alive():
            raise kopf.PermanentError("The thread of the leader election has raised an exception.")
        return "ok"

    kopf.run(
        registry=registry,
        settings=settings,
        standalone=True,
        clusterwide=context.installation.is_cluster_wide,
        namespaces=[] if context.installation.is_cluster_wide else context.installation.watched_namespaces,
        liveness_endpoint=health_endpoint,
    )


def _watch_resources(registry: kopf.OperatorRegistry, context: OperatorContext, kind: Kind) -> None:
    @kopf.on.event(kind.api_version, kind.plural, id=kind.plural, registry=registry)
    async def handle_event(event: kopf.RawEvent, **_: Any) -> None:
        body = dict(event["object"])
        key = ResourceKey.from_object(kind, body)
        if context.dispatcher.observe_resource(key, None if event["type"] == "DELETED" else body):
            context.dispatcher.enqueue_keys([key])


def _watch_owned_objects(registry: kopf.OperatorRegistry, context: OperatorContext, kind: Kind) -> None:
    @kopf.on.event(kind.api_version, kind.plural, id=kind.plural, registry=registry)
    async def handle_event(meta: kopf.Meta, **_: Any) -> None:
        if name := meta.annotations.get(RESOURCE_ANNOTATION):
            context.dispatcher.enqueue_keys([ResourceKey(RELEASE, meta["namespace"], name)])
