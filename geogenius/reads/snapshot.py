"""Consistent reads of releases across several statements."""

from collections.abc import Iterator
from contextlib import contextmanager

from geogenius.catalog import Database


@contextmanager
def open_snapshot(db: Database, *release_ids: int | None) -> Iterator[None]:
    """Open a read-only transaction in which these releases stay readable, even if they are retired concurrently."""
    with db.transaction():
        db.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ, READ ONLY")
        for release_id in release_ids:
            db.call_function("get_pinned_release", release_id)
        yield
