"""Finding the files that a user supplies in directories."""

import re
import unicodedata
from collections.abc import Iterator, Sequence
from pathlib import Path


def derive_logical_name(file_name: str) -> str:
    """Return the logical name that matches `file_name`, such as zones-2026.geojson for `Zones 2026.GeoJSON`."""
    ascii_name = unicodedata.normalize("NFKD", file_name).encode("ascii", "ignore").decode().lower()
    return re.sub(r"[^a-z0-9_.-]+", "-", ascii_name).lstrip("_.-")[-200:] or "data"


def find_supplied_files(logical_name: str, directories: Sequence[Path]) -> Iterator[Path]:
    """Yield the files that match `logical_name`, in the order of `directories`. In each, an exact match is first."""
    for directory in filter(Path.is_dir, directories):
        for path in sorted(directory.iterdir(), key=lambda path: (path.name != logical_name, path)):
            if derive_logical_name(path.name) == logical_name and not path.name.startswith(".") and path.is_file():
                yield path
