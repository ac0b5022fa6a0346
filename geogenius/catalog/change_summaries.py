"""The stored numbers of areas that differ between a release and the one that it replaces."""

from dataclasses import dataclass
from typing import Any

from geogenius.catalog.connection import Database


@dataclass(frozen=True)
class ChangeSummary:
    old_release_id: int
    new_release_id: int
    summary: dict[str, Any] | None
    """Until it is stored, this lacks `reshaped`, or is None if the import compared with another release."""
    is_pending: bool
    """Whether `store_change_summary` should be called."""


def get_change_summary(db: Database, collection: str, release: str) -> ChangeSummary | None:
    """Return the changes of a completed candidate from the live release, or None if there is nothing to compare.

    A release that has been published is compared with the one that it replaced at its first publication.
    """
    query = """SELECT old_release_id, new_release_id, summary, is_pending FROM change_summary_status
               WHERE collection_key = %s AND release_key = %s"""
    return next(iter(db.fetch_rows(ChangeSummary, query, [collection, release])), None)


def store_change_summary(db: Database, old_release_id: int, new_release_id: int) -> None:
    """Compare two releases, including their boundaries, and store the numbers."""
    db.call_function("store_change_summary", old_release_id, new_release_id)
