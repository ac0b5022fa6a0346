"""Counting the points at which edges cross, without the cost of computing them."""

from collections.abc import Sequence

import numpy as np
import shapely

from geogenius.geometry import Floats

_EDGES_PER_GROUP = 8
_MAX_QUERY_RESULTS = 2_000_000
_GROUP_PAIRS_PER_BATCH = 2000


def count_crossings(rings: Sequence[Floats], limit: int) -> int:
    """Return the number of pairs of edges that cross or overlap. Counting stops soon after it passes `limit`."""
    edges = np.concatenate([np.hstack([ring[:-1], ring[1:]]) for ring in rings])
    # The spatial index holds groups of consecutive edges. A zero-length edge fills the last group, and crosses nothing.
    padding = np.tile(edges[-1, 2:], (-len(edges) % _EDGES_PER_GROUP, 2))
    groups = np.vstack([edges, padding]).reshape(-1, _EDGES_PER_GROUP, 4)
    vertices = groups.reshape(len(groups), -1, 2)
    boxes = shapely.box(*vertices.min(axis=1).T, *vertices.max(axis=1).T)
    tree = shapely.STRtree(boxes)
    crossing_count = 0.0
    query_size = max(1, _MAX_QUERY_RESULTS // len(boxes))
    for query_start in range(0, len(boxes), query_size):
        pairs = tree.query(boxes[query_start : query_start + query_size]).T + np.array([query_start, 0])
        pairs = pairs[pairs[:, 0] <= pairs[:, 1]]
        for batch_start in range(0, len(pairs), _GROUP_PAIRS_PER_BATCH):
            first_indexes, second_indexes = pairs[batch_start : batch_start + _GROUP_PAIRS_PER_BATCH].T
            counts = _find_crossings(groups[first_indexes, :, None], groups[second_indexes, None, :]).sum(axis=(1, 2))
            # A group that is compared with itself reports each crossing twice.
            crossing_count += (counts / (1 + (first_indexes == second_indexes))).sum()
            if crossing_count > limit:
                return int(np.ceil(crossing_count))
    return int(crossing_count)


def _find_crossings(first_edges: Floats, second_edges: Floats) -> np.ndarray:
    """Return whether two edges cross, or the second starts inside the first. The last axis is x0, y0, x1, y1."""
    ax, ay, bx, by = np.moveaxis(first_edges, -1, 0)
    cx, cy, dx, dy = np.moveaxis(second_edges, -1, 0)
    side_of_c = (bx - ax) * (cy - ay) - (by - ay) * (cx - ax)
    side_of_d = (bx - ax) * (dy - ay) - (by - ay) * (dx - ax)
    side_of_a = (dx - cx) * (ay - cy) - (dy - cy) * (ax - cx)
    side_of_b = (dx - cx) * (by - cy) - (dy - cy) * (bx - cx)
    starts_inside = (side_of_c == 0) & ((cx - ax) * (cx - bx) + (cy - ay) * (cy - by) < 0)
    crosses: np.ndarray = ((side_of_c * side_of_d < 0) & (side_of_a * side_of_b < 0)) | starts_inside
    return crosses
