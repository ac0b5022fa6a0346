"""Migrates the schema, and reports an upgrade's progress in the log and in the resources that wait for it."""

import logging

from geogenius.catalog import Database, migrations
from geogenius.catalog.upgrade_progress import ProgressMessages
from geogenius.errors import GeoGeniusError
from geogenius_operator.api.conditions import Reason, State
from geogenius_operator.runtime.connections import ConnectionManager
from geogenius_operator.runtime.dispatcher import Dispatcher
from geogenius_operator.runtime.resource_cache import ResourceCache

log = logging.getLogger(__name__)

REPORT_INTERVAL_SECONDS = 15


def migrate_schema(
    db: Database, connections: ConnectionManager, cache: ResourceCache, dispatcher: Dispatcher
) -> list[int]:
    """Return the versions applied. The caller then reports the catalog's health.

    The first report unblocks the workers, which would otherwise wait for a connection until the liveness probe fails.
    """

    def report_message(message: str) -> None:
        log.info("%s", message, extra={"reason": Reason.UPGRADING_SCHEMA})
        # A SchemaError would also end the Ready state of resources whose releases are still being read.
        connections.report_health(GeoGeniusError(message, Reason.UPGRADING_SCHEMA))
        dispatcher.enqueue_entries(entry for entry in cache.list_entries() if entry.state is State.RECONCILING)

    return migrations.migrate(db, ProgressMessages(db.schema, report_message, REPORT_INTERVAL_SECONDS))
