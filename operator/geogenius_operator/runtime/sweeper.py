"""Deletes the rows of failed attempts and retired releases, and the objects of an earlier schema version."""

import logging
import threading

from geogenius.catalog import obsolete_objects, retention
from geogenius.errors import GeoGeniusError
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.runtime.connections import ConnectionManager

log = logging.getLogger(__name__)

SWEEP_INTERVAL_SECONDS = 120


class TableSweeper:
    """Runs in its own thread, because deleting a large release takes minutes and must not block a worker."""

    def __init__(self, connections: ConnectionManager) -> None:
        self._connections = connections
        self._sweep_requested = threading.Event()

    def request_sweep(self) -> None:
        self._sweep_requested.set()

    def run(self) -> None:
        while True:
            self._sweep_requested.clear()
            try:
                self._sweep_catalog()
            except (GeoGeniusError, KubernetesError) as error:
                log.warning("Could not sweep the catalog, retrying later: %s", error)
            self._sweep_requested.wait(SWEEP_INTERVAL_SECONDS)

    def _sweep_catalog(self) -> None:
        db = self._connections.get_thread_connection()
        if retention.list_orphaned_contents(db) or obsolete_objects.list_obsolete_objects(db):
            # Vacuuming a large catalog takes longer than a worker's statement timeout.
            with self._connections.open_connection() as db:
                for contents in retention.delete_orphaned_rows(db):
                    log.info("Deleted %s.", contents)
                obsolete_objects.drop_obsolete_objects(db)
