"""Compares releases with the live one, for the status.changes of their GeoReleases."""

import logging
import threading
from dataclasses import dataclass, field

from geogenius.catalog import change_summaries
from geogenius.errors import GeoGeniusError
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.kube.objects import ResourceKey
from geogenius_operator.runtime.connections import ConnectionManager
from geogenius_operator.runtime.dispatcher import Dispatcher
from geogenius_operator.runtime.workqueue import WorkQueue

log = logging.getLogger(__name__)

# A small release then has its whole summary in the status that makes it Ready.
WAIT_TIMEOUT_SECONDS = 1


@dataclass(frozen=True)
class _Request:
    key: ResourceKey
    collection: str
    release: str
    finished: threading.Event = field(default_factory=threading.Event, compare=False)


class ChangeSummarizer:
    """Runs in its own thread, because comparing large releases takes minutes and must not block a worker."""

    def __init__(self, connections: ConnectionManager, dispatcher: Dispatcher) -> None:
        self._connections = connections
        self._dispatcher = dispatcher
        self._queue = WorkQueue[_Request]()

    def request_summary(self, key: ResourceKey, collection: str, release: str) -> None:
        """Store the release's summary, and then enqueue the GeoRelease `key`. Wait up to `WAIT_TIMEOUT_SECONDS`."""
        request = _Request(key, collection, release)
        self._queue.add_key(request)
        request.finished.wait(WAIT_TIMEOUT_SECONDS)

    def run(self) -> None:
        while request := self._queue.acquire_key():
            try:
                self._store_summary(request)
                self._dispatcher.enqueue_keys([request.key])
            except (GeoGeniusError, KubernetesError) as error:
                # The next reconciliation repeats the request.
                log.warning("Could not compare with the live release: %s", error, extra={"resource": str(request.key)})
            request.finished.set()
            self._queue.release_key(request)

    def _store_summary(self, request: _Request) -> None:
        with self._connections.open_connection() as db:
            # The live release may have changed since the request.
            changes = change_summaries.get_change_summary(db, request.collection, request.release)
            if changes and changes.is_pending:
                change_summaries.store_change_summary(db, changes.old_release_id, changes.new_release_id)
