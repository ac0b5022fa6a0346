"""Vectorized operations on arrays of shapely geometries, independent of file formats and the catalog."""

from typing import Any

import numpy as np
from numpy.typing import NDArray

Geometries = NDArray[Any]
Floats = NDArray[np.float64]
Indices = NDArray[np.intp]

ROUNDING_DEGREES = 1e-6
"""The tolerance within which a coordinate is treated as equal to ±180 or ±90."""


class RepairError(ValueError):
    """One geometry cannot be repaired. The message gives the cause and the remedy."""


class GeometryError(ValueError):
    """The geometry at `index` of an array is unusable. The caller maps `index` to a row of the source file."""

    def __init__(self, index: int | np.intp, message: str) -> None:
        super().__init__(message)
        self.index = int(index)


def raise_first_error(is_invalid: NDArray[np.bool_], message: str) -> None:
    """Raise `GeometryError` for the first index at which `is_invalid` is true."""
    if is_invalid.any():
        raise GeometryError(int(is_invalid.argmax()), message)
