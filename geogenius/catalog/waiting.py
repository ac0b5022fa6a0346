"""Waiting for other sessions during an upgrade. It polls, because a blocked statement would hold a snapshot."""

import math
import time
from typing import LiteralString

from geogenius.catalog.connection import Database, Params
from geogenius.catalog.upgrade_progress import ProgressObserver

POLL_INTERVAL_SECONDS = 0.2

# Autovacuum workers have no user. They run no reads, and PostgreSQL cancels one that blocks a lock request.
_SELECT_TRANSACTIONS = """
    SELECT DISTINCT pid, virtualtransaction FROM pg_stat_activity JOIN pg_locks USING (pid)
    WHERE datname = current_database() AND usesysid IS NOT NULL AND pid <> pg_backend_pid() AND """
# With hot_standby_feedback, a standby reports its oldest snapshot in its replication slot, if it has one.
_SELECT_STANDBY_WITH_OLDER_SNAPSHOT = """
    SELECT pid FROM pg_stat_replication LEFT JOIN pg_replication_slots slot ON active_pid = pid
    WHERE age(coalesce(slot.xmin, backend_xmin)) > age(%s::xid) AND slot_type IS DISTINCT FROM 'logical' LIMIT 1"""


def wait_for_open_snapshots(
    db: Database, phase: str, report_progress: ProgressObserver, timeout_seconds: float = math.inf
) -> bool:
    """Wait until each snapshot that is now open has been released. Return False after `timeout_seconds`."""
    return _wait_for_transactions(db, "backend_xmin IS NOT NULL", None, phase, report_progress, timeout_seconds)


def wait_for_lock_holders(
    db: Database, relation_oids: list[int], phase: str, report_progress: ProgressObserver
) -> None:
    """Wait until each transaction that now has a lock on one of `relation_oids` has ended."""
    _wait_for_transactions(db, "relation = ANY (%s::oid[])", [relation_oids], phase, report_progress, math.inf)


def wait_for_standby_snapshots(db: Database, phase: str, report_progress: ProgressObserver) -> None:
    """Wait until every snapshot that a standby reports sees the transactions that have now committed."""
    next_xid = db.fetch_value("SELECT pg_snapshot_xmax(pg_current_snapshot())::xid::text")
    while pid := db.fetch_value(_SELECT_STANDBY_WITH_OLDER_SNAPSHOT, [next_xid]):
        report_progress(phase, {"waiting_for": f"the transactions on the standby of the WAL sender process {pid}"})
        time.sleep(POLL_INTERVAL_SECONDS)


def _wait_for_transactions(
    db: Database,
    condition: LiteralString,
    params: Params,
    phase: str,
    report_progress: ProgressObserver,
    timeout_seconds: float,
) -> bool:
    deadline = time.monotonic() + timeout_seconds
    transactions = set(db.execute(_SELECT_TRANSACTIONS + condition, params))
    while transactions:
        time.sleep(POLL_INTERVAL_SECONDS)
        if transactions := transactions & set(db.execute(_SELECT_TRANSACTIONS + condition, params)):
            if time.monotonic() > deadline:
                return False
            report_progress(phase, {"waiting_for": f"the transaction of the PostgreSQL process {min(transactions)[0]}"})
    return True
