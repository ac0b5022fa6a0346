"""Dropping the tables, functions and columns of an earlier schema version, which an upgrade lists in pending_drop."""

import time

import psycopg

from geogenius.catalog.connection import Database
from geogenius.catalog.upgrade_progress import ProgressObserver
from geogenius.catalog.waiting import wait_for_open_snapshots
from geogenius.errors import GeoGeniusError

SNAPSHOT_TIMEOUT_SECONDS = 5
STANDBY_GRACE_PERIOD_SECONDS = 5
_LOCK_TIMEOUT = "200ms"

# Never CASCADE, which would drop a user's view. The names come from the migrations.
_SELECT_DROP_STATEMENTS = """
    SELECT position, name, CASE object_type
      WHEN 'COLUMN' THEN format('ALTER TABLE %I DROP COLUMN IF EXISTS %I', VARIADIC string_to_array(name, '.'))
      ELSE format('DROP %s IF EXISTS %I.%s', object_type, current_schema(), name) END
    FROM pending_drop ORDER BY position"""


def list_obsolete_objects(db: Database) -> list[str]:
    """Return the names of the objects that remain to be dropped, or none if this role may not drop them."""
    if not db.fetch_value("SELECT has_table_privilege('pending_drop', 'DELETE')"):
        return []
    return [name for (name,) in db.execute("SELECT name FROM pending_drop ORDER BY position")]


def drop_obsolete_objects(db: Database, report_progress: ProgressObserver = lambda *_: None) -> list[str]:
    """Drop the objects once no read can still use them, and return their names.

    If a transaction stays open for `SNAPSHOT_TIMEOUT_SECONDS`, leave them to the next call.
    """
    if not list_obsolete_objects(db):
        return []
    if not wait_for_open_snapshots(db, "cleaning", report_progress, SNAPSHOT_TIMEOUT_SECONDS):
        return []
    if db.fetch_value("SELECT count(*) FROM pg_stat_replication"):
        # The primary cannot see a standby's statements.
        report_progress("cleaning", {"waiting_for": "the statements that are running on standbys"})
        time.sleep(STANDBY_GRACE_PERIOD_SECONDS)
    return drop_unused_objects(db, report_progress)


def drop_unused_objects(db: Database, report_progress: ProgressObserver = lambda *_: None) -> list[str]:
    """Drop each object in a transaction of its own, and return the names of the dropped ones.

    Skip an object that a user's object depends on, and stop at one that another session has locked.
    """
    dropped_names: list[str] = []
    pending_drops = db.execute(_SELECT_DROP_STATEMENTS).fetchall()
    for done_count, (position, name, statement) in enumerate(pending_drops):
        report_progress("cleaning", {"done": done_count, "total": len(pending_drops), "unit": "objects"})
        try:
            with db.transaction():
                db.execute("SELECT set_config('lock_timeout', %s, true)", [_LOCK_TIMEOUT])
                if db.execute("DELETE FROM pending_drop WHERE position = %s", [position]).rowcount:
                    db.execute(statement.encode())
                    dropped_names.append(name)
        except GeoGeniusError as error:
            if isinstance(error.__cause__, psycopg.errors.LockNotAvailable):
                break
            if not isinstance(error.__cause__, psycopg.errors.DependentObjectsStillExist):
                raise
    return dropped_names
