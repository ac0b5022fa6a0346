"""The metadata of a release and of its sources."""

from dataclasses import dataclass
from datetime import date, datetime
from typing import Any

from geogenius.catalog import Database


@dataclass(frozen=True)
class ReleaseRecord:
    collection_key: str
    collection_name: str
    release_key: str
    release_id: int
    description: str | None
    source_date: date | None
    min_overlap: float
    metrics: dict[str, Any]
    verification: dict[str, Any]
    completed_at: datetime


@dataclass(frozen=True)
class SourceCredit:
    """The license, attribution and origin of one source of a release."""

    source_key: str
    license: str
    attribution: str | None
    source_release_key: str
    source_date: date | None
    provider: str
    logical_names: list[str]


def get_release_record(db: Database, release_id: int) -> ReleaseRecord:
    query = """
        SELECT collection_key, collection_name, release_key, release_id, description, source_date, min_overlap,
               metrics, verification, completed_at
        FROM releases WHERE release_id = %s"""
    return db.fetch_rows(ReleaseRecord, query, [release_id])[0]


def list_source_credits(db: Database, release_id: int) -> list[SourceCredit]:
    query = """
        SELECT source_key, license, attribution, source_release_key, source_date, provider, logical_names
        FROM release_sources WHERE release_id = %s ORDER BY position"""
    return db.fetch_rows(SourceCredit, query, [release_id])
