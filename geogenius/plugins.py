"""Discovery of the plugins that other packages register as entry points."""

from functools import cache
from importlib.metadata import EntryPoint, entry_points
from typing import Any

from geogenius.errors import Failure, GeoGeniusError


@cache
def list_entry_points(kind: str) -> dict[str, EntryPoint]:
    """Return the entry points of the group `geogenius.<kind>`, by name."""
    return {entry.name: entry for entry in entry_points(group=f"geogenius.{kind}")}


def load_entry_point(entry: EntryPoint) -> Any:
    try:
        return entry.load()
    except Exception as error:
        raise GeoGeniusError(
            f"Cannot load the entry point {entry.name!r} ({entry.value}) of {entry.group}: {error}. "
            "Fix or uninstall the package that registers it.",
            Failure.BROKEN_PLUGIN,
        ) from error
