"""Retirement of old releases, discarding of candidates, and deletion of their rows."""

from collections.abc import Sequence
from dataclasses import dataclass

from psycopg import sql

from geogenius.catalog.connection import Database

DELETE_BATCH_SIZE = 5000

_SWEEP_LOCK_KEY = "hashtextextended('geogenius sweep ' || current_schema(), 0)"
# Adding 0 keeps the planner from scanning the whole release, by an index, for each batch.
_DELETE_BATCH = sql.SQL("DELETE FROM {} WHERE ctid = ANY (%s) AND release_id + 0 = %s")


@dataclass(frozen=True)
class OrphanedContents:
    """The rows of a failed attempt, or of a retired or discarded release."""

    release_id: int
    collection_key: str
    release_key: str
    attempt: int

    def __str__(self) -> str:
        return f"the rows of {self.collection_key}/{self.release_key}, attempt {self.attempt}"


def list_retirable_releases(
    db: Database, collection: str, keep: int, protected_releases: Sequence[str] = ()
) -> list[str]:
    return [
        key
        for (key,) in db.execute(
            "SELECT list_retirable_releases(%s, %s, %s)", [collection, keep, list(protected_releases)]
        )
    ]


def retire_releases(db: Database, collection: str, keep: int, protected_releases: Sequence[str] = ()) -> list[str]:
    """Retire all but `keep` published releases and `protected_releases`. `delete_orphaned_rows` frees their space."""
    return [
        key for (key,) in db.execute("SELECT retire_releases(%s, %s, %s)", [collection, keep, list(protected_releases)])
    ]


def discard_release(db: Database, collection: str, release: str) -> None:
    db.call_function("discard_release", collection, release)


def list_orphaned_contents(db: Database) -> list[OrphanedContents]:
    return db.fetch_rows(OrphanedContents, "SELECT * FROM orphaned_contents ORDER BY release_id")


def delete_orphaned_rows(db: Database) -> list[OrphanedContents]:
    """Delete the orphaned contents in batches, make their space reusable, and return them.

    This neither blocks readers nor waits for them, and the next call resumes an interrupted one. If another session
    is already deleting, leave the work to it. The connection must not be in use by another thread.
    """
    deleted_contents: list[OrphanedContents] = []
    # Checked again after unlocking, for contents that were orphaned while this session had the lock.
    while list_orphaned_contents(db):
        db.require_session()
        if not db.fetch_value(f"SELECT pg_try_advisory_lock({_SWEEP_LOCK_KEY})"):
            break
        try:
            tables = [sql.Identifier(table) for table in db.call_function("list_content_tables")]
            for contents in list_orphaned_contents(db):
                for table in tables:
                    # Repeated until none is found, because a concurrent VACUUM FULL moves the rows.
                    while _delete_release_rows(db, table, contents.release_id):
                        pass
                db.execute("DELETE FROM stored_contents WHERE release_id = %s", [contents.release_id])
                deleted_contents.append(contents)
            db.execute(sql.SQL("VACUUM (SKIP_LOCKED) {}").format(sql.SQL(", ").join(tables)))
        finally:
            if not db.connection.closed:
                db.execute(f"SELECT pg_advisory_unlock({_SWEEP_LOCK_KEY})")
    return deleted_contents


def _delete_release_rows(db: Database, table: sql.Identifier, release_id: int) -> bool:
    """Return False if the table had no row of the release."""
    has_rows = False
    # One cursor finds all rows. A query for each batch would scan the dead rows of every earlier batch.
    with db.translate_errors(), db.connection.cursor("orphaned_rows", withhold=True) as cursor:
        cursor.execute(sql.SQL("SELECT ctid FROM {} WHERE release_id = %s").format(table), [release_id])
        while rows := cursor.fetchmany(DELETE_BATCH_SIZE):
            has_rows = True
            db.execute(_DELETE_BATCH.format(table), [[ctid for (ctid,) in rows], release_id])
    return has_rows
