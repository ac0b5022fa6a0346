"""The differences between the sources that two releases declare."""

from dataclasses import dataclass

from geogenius.catalog import Database
from geogenius.reads.provenance import SourceCredit, list_source_credits


@dataclass(frozen=True)
class SourceChange:
    """One field of one source. For a source that only one release has, every value of the other is None."""

    source_key: str
    field: str
    """license, attribution, provider, release_key, source_date or artifacts."""
    old_value: str | None
    new_value: str | None


def compare_sources(db: Database, old_id: int, new_id: int) -> list[SourceChange]:
    """Match sources by `source_key`, and return each field that differs."""
    old_fields, new_fields = (
        {key: value for credit in list_source_credits(db, release_id) for key, value in _format_fields(credit).items()}
        for release_id in (old_id, new_id)
    )
    return [
        SourceChange(*key, old_fields.get(key), new_fields.get(key))
        for key in old_fields | new_fields
        if old_fields.get(key) != new_fields.get(key)
    ]


def _format_fields(credit: SourceCredit) -> dict[tuple[str, str], str | None]:
    fields = {
        "license": credit.license,
        "attribution": credit.attribution,
        "provider": credit.provider,
        "release_key": credit.source_release_key,
        "source_date": credit.source_date.isoformat() if credit.source_date else None,
        "artifacts": ", ".join(credit.logical_names),
    }
    return {(credit.source_key, field): value for field, value in fields.items()}
