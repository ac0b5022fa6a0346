"""Locking all tables and views of a catalog that is in use, without making a reader fail.

Readers lock relations in any order, so an attempt can deadlock with one, and PostgreSQL might then abort the reader.
A second connection therefore cancels the attempt long before PostgreSQL's deadlock_timeout.
"""

import random
import threading
import time
from collections.abc import Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

from geogenius.catalog.connection import Database
from geogenius.catalog.upgrade_progress import ProgressObserver
from geogenius.catalog.waiting import wait_for_lock_holders

_INITIAL_TIMEOUT_SECONDS = 0.25
_MAX_TIMEOUT_SECONDS = 4
_DEADLOCK_CHECK_INTERVAL_SECONDS = 0.005
_MIN_RETRY_DELAY_FACTOR = 3

# In the order in which one statement locks them. LOCK TABLE on a view would also lock every partition under it,
# whereas assigning a view to its owner locks only the view and changes nothing.
_SELECT_LOCK_STATEMENTS = """
    SELECT oid, CASE
      WHEN relkind <> 'v' THEN format('LOCK TABLE ONLY %s', oid::regclass)
      WHEN view_oid IS NULL THEN format('ALTER VIEW %s OWNER TO %s', oid::regclass, relowner::regrole)
      ELSE format('SET LOCAL ROLE NONE; ALTER VIEW %s OWNER TO %s; SET LOCAL ROLE %I',
                  oid::regclass, relowner::regrole, current_user) END
    FROM pg_class LEFT JOIN dependent_object ON view_oid = oid AND is_replaceable
    WHERE view_oid IS NOT NULL
       OR relnamespace = to_regnamespace(quote_ident(current_schema())) AND relname IN (SELECT name FROM own_relation)
       OR oid IN (SELECT table_oid FROM backfill_target)
    ORDER BY view_oid IS NULL, relkind <> 'v',
             array_position('{release_area_relations,releases,published_releases,kept_releases}', relname) NULLS FIRST,
             array_position('{collection,release}', relname), relname"""
_CANCEL_IF_DEADLOCKED = """
    SELECT relation, pg_cancel_backend(pid) FROM pg_locks
    WHERE pid = %(pid)s AND NOT granted AND EXISTS (
      SELECT FROM unnest(pg_blocking_pids(%(pid)s)) blocker WHERE %(pid)s = ANY (pg_blocking_pids(blocker)))"""


class CatalogLocker:
    """Makes repeated attempts to lock the catalog through `db`, and adapts each one to the previous failure."""

    def __init__(self, db: Database, monitor_db: Database) -> None:
        self._db = db
        self._monitor_db = monitor_db
        self._timeout_seconds: float = _INITIAL_TIMEOUT_SECONDS
        self._deadlocked_oid: int | None = None
        self._start_time = time.monotonic()

    def wait_for_long_transactions(self, phase: str, report_progress: ProgressObserver) -> None:
        """Wait without requesting a lock, so that a transaction that stays open delays no reader."""
        wait_for_lock_holders(self._db, list(self._fetch_lock_statements()), phase, report_progress)

    def lock_relations(self) -> None:
        """Lock every relation until the current transaction ends. A timeout or a deadlock cancels the statement."""
        statements = self._fetch_lock_statements()
        # The reader in the last deadlock had locked this relation before it requested another.
        oids = sorted(statements, key=lambda oid: oid != self._deadlocked_oid)
        self._start_time = time.monotonic()
        self._db.execute("SELECT set_config('statement_timeout', %s, true)", [f"{self._timeout_seconds}s"])
        with self._cancel_on_deadlock():
            # A DO block is one statement, so the timeout applies to all locks together.
            self._db.execute(f"DO $locks$ BEGIN {'; '.join(statements[oid] for oid in oids)}; END $locks$".encode())
        self._db.execute("SET LOCAL statement_timeout = 0")

    def wait_before_retry(self) -> None:
        """After a failed attempt, let readers run several times as long as the attempt has blocked them."""
        elapsed_seconds = time.monotonic() - self._start_time
        if elapsed_seconds >= self._timeout_seconds:
            self._timeout_seconds = min(2 * self._timeout_seconds, _MAX_TIMEOUT_SECONDS)
        time.sleep(elapsed_seconds * _MIN_RETRY_DELAY_FACTOR * random.uniform(1, 1.5))

    def _fetch_lock_statements(self) -> dict[int, str]:
        return dict(self._db.execute(_SELECT_LOCK_STATEMENTS).fetchall())

    @contextmanager
    def _cancel_on_deadlock(self) -> Iterator[None]:
        parameters = {"pid": self._db.fetch_value("SELECT pg_backend_pid()")}
        is_finished = threading.Event()

        def poll_for_deadlock() -> int | None:
            while not is_finished.wait(_DEADLOCK_CHECK_INTERVAL_SECONDS):
                if relation_oid := self._monitor_db.fetch_value(_CANCEL_IF_DEADLOCKED, parameters):
                    return int(relation_oid)
            return None

        with ThreadPoolExecutor(1) as pool:
            future = pool.submit(poll_for_deadlock)
            try:
                yield
            finally:
                is_finished.set()
                self._deadlocked_oid = future.result()
