"""Migrates the schema, checks the database's health, and enqueues the resources that a NOTIFY affects."""

import json
import logging
import threading
import time
from dataclasses import replace

from geogenius.catalog import Database, migrations, publications, runs
from geogenius.errors import DatabaseUnavailableError, GeoGeniusError
from geogenius_operator.api.resources import PUBLICATION, RELEASE
from geogenius_operator.kube.client import KubernetesError
from geogenius_operator.runtime.connections import ConnectionManager, check_writable
from geogenius_operator.runtime.context import OperatorContext
from geogenius_operator.runtime.installation import ALL_NAMESPACES
from geogenius_operator.runtime.schema_upgrade import migrate_schema

log = logging.getLogger(__name__)

PING_INTERVAL_SECONDS = 10
PING_TIMEOUT_SECONDS = 15
RECONNECT_DELAY_SECONDS = 1


class NotificationListener:
    def __init__(self, context: OperatorContext, connections: ConnectionManager) -> None:
        self._installation = context.installation
        self._cache = context.cache
        self._dispatcher = context.dispatcher
        self._connections = connections

    def run(self) -> None:
        """Listen forever, and reconnect after every failure."""
        while True:
            try:
                with self._connections.open_listener_connection() as db:
                    self._process_notifications(db)
            except KubernetesError as error:
                log.warning("Could not read the database Secret: %s", error)
            except GeoGeniusError as error:
                if not self._connections.is_reconnect_requested:
                    self._report_outage(error)
            time.sleep(RECONNECT_DELAY_SECONDS)

    def _report_outage(self, error: GeoGeniusError) -> None:
        if self._connections.report_health(error):
            log.warning("%s", error, extra={"reason": error.reason})
            self._dispatcher.enqueue_entries(self._cache.list_entries())

    def _process_notifications(self, db: Database) -> None:
        """Return when the Secret's URL has changed, or another session has dropped, replaced or migrated the schema."""
        if applied_versions := migrate_schema(db, self._connections, self._cache, self._dispatcher):
            log.info("Migrated the schema %s to version %d.", db.schema, applied_versions[-1])
        version_and_oid = _get_schema_version_and_oid(db)
        # LISTEN precedes the reads of the workers, so that no change between the two is missed.
        db.execute(f"LISTEN {runs.NOTIFICATION_CHANNEL}")
        self._connections.report_health(None)
        log.info("Connected to PostgreSQL as the installation %s.", self._installation.name)
        self._dispatcher.enqueue_entries(self._cache.list_entries())
        while not self._connections.has_url_changed() and self._ping_database(db, version_and_oid):
            deadline = time.monotonic() + PING_INTERVAL_SECONDS
            while (remaining_seconds := deadline - time.monotonic()) > 0:
                with db.translate_errors():
                    notifications = db.connection.notifies(timeout=remaining_seconds, stop_after=1)
                    payloads = {notification.payload for notification in notifications}
                for payload in payloads:
                    self._enqueue_affected_resources(db.schema, payload)

    def _ping_database(self, db: Database, version_and_oid: tuple[int, int | None]) -> bool:
        """Return False if the schema has changed. Raise if PostgreSQL is read-only or does not answer."""
        # TCP detects no failure if a proxy acknowledges the query, or if the server is frozen.
        timer = threading.Timer(PING_TIMEOUT_SECONDS, self._handle_ping_timeout)
        timer.daemon = True
        timer.start()
        try:
            check_writable(db)
            if _get_schema_version_and_oid(db) != version_and_oid:
                return False
            self._enqueue_deleted_owners(db)
            return True
        finally:
            timer.cancel()
            timer.join()

    def _handle_ping_timeout(self) -> None:
        message = f"PostgreSQL is unavailable: it did not answer within {PING_TIMEOUT_SECONDS} s."
        self._report_outage(DatabaseUnavailableError(message))
        self._connections.request_reconnect()

    def _enqueue_deleted_owners(self, db: Database) -> None:
        """Enqueue the deleted or no longer watched resources that still own a run or manage a collection.

        This finds deletions that no watch reported, so the resources need no finalizer.
        """
        owners = [(RELEASE, run.owner) for run in runs.list_unsettled_runs(db)]
        owners += [(PUBLICATION, manager) for manager in publications.get_managers(db).values()]
        cluster_wide_installation = replace(self._installation, watched_namespaces=[ALL_NAMESPACES])
        keys = (cluster_wide_installation.parse_owner(kind, owner) for kind, owner in owners)
        self._dispatcher.enqueue_keys(key for key in keys if key and key not in self._cache)

    def _enqueue_affected_resources(self, schema: str, payload: str) -> None:
        try:
            change = json.loads(payload)
        except ValueError:
            change = None  # any role can send any payload on any channel
        match change:
            case {"collection": str(collection), "release": release} if change.get("schema") == schema:
                kind = None if release else PUBLICATION
                self._dispatcher.enqueue_entries(self._cache.list_entries(kind, collection, release))


def _get_schema_version_and_oid(db: Database) -> tuple[int, int | None]:
    return migrations.get_schema_version(db), db.fetch_value("SELECT to_regnamespace(%s)::oid", [db.schema])
