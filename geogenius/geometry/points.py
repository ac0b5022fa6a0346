"""Encoding points as WKB without creating a geometry object for each."""

import numpy as np

from geogenius.geometry import Floats

_WKB_POINT = np.dtype([("little_endian", "u1"), ("type", "<u4"), ("x", "<f8"), ("y", "<f8")])


def encode_points(x: Floats, y: Floats) -> list[bytes | None]:
    """Return the WKB of each point, or None where either coordinate is NaN."""
    points = np.ones(len(x), _WKB_POINT)
    points["x"], points["y"] = x, y
    wkb = points.view(f"V{_WKB_POINT.itemsize}").astype(object)
    wkb[np.isnan(x + y)] = None
    return list(wkb)
