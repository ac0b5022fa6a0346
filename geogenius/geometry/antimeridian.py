"""Detecting the edges of a ring that cross the antimeridian, and unwrapping the ring to continuous longitudes."""

from typing import Literal

import numpy as np

from geogenius.geometry import ROUNDING_DEGREES, Floats, Indices, RepairError

AntimeridianMode = Literal["cross", "as_drawn"]

MAX_EDGE_DEGREES = 270
"""An edge that spans more longitude than this is interpreted as crossing the antimeridian."""

_MIN_CROSSING_WIDTH_DEGREES = 0.01
# A tall strip this narrow is what crossing makes of a world mask drawn at ±179.
_MAX_STRIP_HEIGHT_DEGREES, _MAX_STRIP_ASPECT_RATIO = 45, 20
_MIN_POLAR_LATITUDE = 45
_MAX_WRAP_COUNT = 4


def unwrap_ring(ring: Floats, mode: AntimeridianMode | None) -> list[Floats]:
    """Return closed rings whose parts within -180..180 together enclose the same region as `ring`.

    The result is `[ring]` if it needs no change. `ring` must be closed and must have no consecutive duplicate vertices.
    Raises `RepairError` if the ring is ambiguous and `mode` is None.
    """
    crossings = np.zeros(len(ring) - 1, np.intp) if mode == "as_drawn" else _find_crossing_edges(ring, mode)
    if not crossings.any() and np.abs(ring[:, 0]).max() <= 180:
        return [ring]
    x, y = ring.T
    turn_counts = np.concatenate([[0], np.cumsum(crossings)])
    if mode is None and crossings.any():
        _check_unambiguous(x + 360 * turn_counts, y, is_polar=bool(turn_counts[-1]))
    if turn_counts[-1]:
        x, y, turn_counts = _close_over_pole(x, y, turn_counts)
    longitudes = x + 360 * turn_counts
    wrap_counts = range(int((longitudes.min() + 180) // 360), int((longitudes.max() + 180) // 360) + 1)
    if len(wrap_counts) > _MAX_WRAP_COUNT:
        raise RepairError("a ring winds around the globe several times. Check the order of its vertices, and the crs.")
    # Adding whole turns first leaves the vertices that end up within -180..180 exactly as they were.
    return [np.column_stack([x + 360 * (turn_counts - wrap_count), y]) for wrap_count in wrap_counts]


def _find_crossing_edges(ring: Floats, mode: AntimeridianMode | None) -> Indices:
    """Return 1 for each edge that crosses eastward, -1 for each that crosses westward, and otherwise 0."""
    dx, dy = np.diff(ring, axis=0).T
    crossings = np.where(np.abs(dx) > MAX_EDGE_DEGREES, -np.sign(dx), 0).astype(np.intp)
    # An edge from -180 to 180 is a side of a band if the ring reaches it along one border of the map and returns along
    # the other. If the ring follows neither border, the edge only joins the two sides.
    spans_map = np.abs(np.abs(dx) - 360) <= 2 * ROUNDING_DEGREES
    meridian_direction = np.sign(dy) * (np.abs(dx) <= 2 * ROUNDING_DEGREES)
    arrival, departure = np.roll(meridian_direction, 1), np.roll(meridian_direction, -1)
    is_side = spans_map & (arrival * departure < 0)
    is_ambiguous = spans_map & ~is_side & ((arrival != 0) | (departure != 0))
    if crossings[~is_side].sum():
        # No other edge crosses back, so these are sides too.
        is_side |= is_ambiguous
    elif mode is None and is_ambiguous.sum() > 1:
        raise _build_ambiguity_error("and follows the antimeridian at one end of those edges only")
    if crossings[~is_side].sum() and not crossings.sum():
        # A spike along the antimeridian looks like a side, but then the ring would cross only once.
        if mode is None:
            raise _build_ambiguity_error("and could be a band or a shape with a spike along the antimeridian")
        return crossings
    crossings[is_side] = 0
    return crossings


def _check_unambiguous(longitudes: Floats, latitudes: Floats, *, is_polar: bool) -> None:
    if is_polar and (latitudes * _choose_pole(longitudes, latitudes) / 90).min() < _MIN_POLAR_LATITUDE:
        raise _build_ambiguity_error("and crossing there would extend it to a pole, although it lies far from one")
    if np.ptp(longitudes) < _MIN_CROSSING_WIDTH_DEGREES:
        raise _build_ambiguity_error(f"and crossing there would leave it under {_MIN_CROSSING_WIDTH_DEGREES}° wide")
    if np.ptp(latitudes) > max(_MAX_STRIP_HEIGHT_DEGREES, _MAX_STRIP_ASPECT_RATIO * np.ptp(longitudes)):
        raise _build_ambiguity_error("and crossing there would leave only a tall, narrow strip")


def _build_ambiguity_error(cause: str) -> RepairError:
    return RepairError(
        f"a ring has an edge that spans over {MAX_EDGE_DEGREES}° of longitude, {cause}. Set the source option "
        "antimeridian to as_drawn if the edge runs across the map, or to cross if it crosses the antimeridian."
    )


def _choose_pole(longitudes: Floats, latitudes: Floats) -> float:
    """Return the latitude of the pole on the smaller side of a ring that circles the globe."""
    mean_latitude = np.trapezoid(latitudes, longitudes) / (longitudes[-1] - longitudes[0])
    return -90.0 if mean_latitude < 0 else 90.0


def _close_over_pole(x: Floats, y: Floats, turn_counts: Indices) -> tuple[Floats, Floats, Indices]:
    pole_latitude = _choose_pole(x + 360 * turn_counts, y)
    # Start at the vertex nearest to the pole, so that the two edges to the pole cross no others.
    start_index = int(np.argmax(y * pole_latitude))
    order = np.r_[start_index : len(x), 1 : start_index + 1, start_index, start_index, start_index]
    closed_y = y[order]
    closed_y[-3:-1] = pole_latitude
    closed_turn_counts = turn_counts[order]
    closed_turn_counts[len(x) - start_index : -2] += turn_counts[-1]
    return x[order], closed_y, closed_turn_counts
