"""Disk storage for geometry and attributes, so that memory holds only an offset and a size for each value."""

import mmap
import threading
from collections.abc import Iterator, Sequence
from pathlib import Path

import numpy as np
import polars as pl

from geogenius.geometry.blocks import split_into_blocks

CHUNK_BYTES = 2 * 2**20


class Spool:
    """A thread-safe, append-only file of values, each addressed by its offset and size."""

    def __init__(self, path: Path) -> None:
        self._path = path
        self._lock = threading.Lock()
        # mmap cannot map an empty file.
        path.write_bytes(b"\0")

    def append_values(self, values: Sequence[bytes]) -> tuple[pl.Series, pl.Series]:
        """Write `values` to the end of the file, and return their offsets and sizes in bytes."""
        sizes = np.fromiter(map(len, values), np.int64, len(values))
        with self._lock, self._path.open("ab") as file:
            offsets = file.tell() + np.cumsum(sizes) - sizes
            file.write(b"".join(values))
        return pl.Series(offsets), pl.Series(sizes)

    def read_values(self, offsets: pl.Series, sizes: pl.Series) -> list[bytes]:
        # Mapped for this call only, so that the pages do not stay in the process.
        with self._path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as content:
            return [
                content[start:end] for start, end in zip(offsets.to_list(), (offsets + sizes).to_list(), strict=True)
            ]


def slice_by_weight(frame: pl.DataFrame, weight: pl.Expr, max_weight: float = CHUNK_BYTES) -> Iterator[pl.DataFrame]:
    """Return consecutive slices of `frame`, in each of which `weight` sums to about `max_weight`."""
    weights = frame.select(weight.fill_null(0).cast(pl.Float64)).to_series().to_numpy()
    return (frame[block] for block in split_into_blocks(weights, max_weight))
