"""Building a valid boundary from rings, regardless of their order, direction and starting vertex."""

from collections.abc import Sequence
from contextlib import suppress
from typing import Any

import numpy as np
import shapely

from geogenius.geometry import Floats, Geometries, Indices, RepairError
from geogenius.geometry.antimeridian import AntimeridianMode, unwrap_ring
from geogenius.geometry.blocks import expand_ranges, split_into_blocks
from geogenius.geometry.crossings import count_crossings
from geogenius.geometry.rings import extract_polygons

MIN_CROSSING_LIMIT = 1000
MAX_CROSSING_LIMIT = 100_000
"""Between these two, a boundary may have one self-intersection per vertex."""
MAX_MEAN_NESTING = 100
"""The limit on how many other rings' bounding boxes a ring's box meets, on average."""

_WORLD_BOX = shapely.box(-180, -90, 180, 90)
_MIN_CLEARANCE_DEGREES = 1e-10
_MAX_PAIRS_PER_BATCH = 1_000_000
# Simplification often pushes a hole slightly outside its shell. A near-duplicate of the shell is not such a hole.
_MIN_SHARE_INSIDE = 0.5
_MAX_SIZE_RATIO_OF_CROSSING_HOLE = 0.9

RingCopies = list[Floats]
"""One ring, once for each multiple of 360° by which part of it falls on the map."""


def repair_polygons(
    geometry: shapely.Geometry, *, is_valid: bool, has_ungrouped_rings: bool, antimeridian: AntimeridianMode | None
) -> shapely.Geometry | None:
    """Return the region that the polygons of `geometry` enclose, or None if every ring is collapsed.

    With `has_ungrouped_rings`, all rings are classified together, and otherwise those of each polygon. If `is_valid`
    and no edge crosses the antimeridian, the result is `geometry` itself. Raises `RepairError`.
    """
    ring_groups = [_extract_rings(polygon) for polygon in extract_polygons(np.array([geometry]))[0]]
    rings = [ring for group in ring_groups for ring in group]
    unwrapped_groups = [[unwrap_ring(ring, antimeridian) for ring in group] for group in ring_groups]
    unwrapped_rings = [copies for group in unwrapped_groups for copies in group]
    if is_valid and all(copies[0] is ring for copies, ring in zip(unwrapped_rings, rings, strict=True)):
        return geometry
    if not rings:
        return None
    _check_crossing_count(unwrapped_rings)
    try:
        groups = [unwrapped_rings] if has_ungrouped_rings else unwrapped_groups
        boundary = _unite_polygons([_subtract_holes(_fill_rings(group)) for group in groups])
    except shapely.errors.GEOSException as error:
        raise RepairError(f"its polygon is invalid and cannot be repaired ({error}). Redraw it.") from None
    return None if shapely.is_empty(boundary) else boundary


def _extract_rings(polygon: shapely.Polygon) -> list[Floats]:
    """Return the vertices of each ring that has at least three, without consecutive duplicates."""
    rings = [shapely.get_coordinates(ring) for ring in shapely.get_rings(polygon)]
    rings = [ring[np.diff(ring, axis=0, prepend=np.nan).any(axis=1)] for ring in rings]
    return [ring for ring in rings if len(ring) > 3]


def _check_crossing_count(rings: Sequence[RingCopies]) -> None:
    edge_count = sum(len(copies[0]) - 1 for copies in rings)
    limit = min(max(edge_count, MIN_CROSSING_LIMIT), MAX_CROSSING_LIMIT)
    distinct_rings = list({copies[0].tobytes(): copies[0] for copies in rings}.values())
    if edge_count**2 // 2 > limit and count_crossings(distinct_rings, limit) > limit:
        raise RepairError(
            f"its {edge_count:,} edges have over {limit:,} self-intersections, which is the limit for a repair. "
            "Check that its vertices are in order along the border, or redraw it."
        )


def _fill_rings(rings: Sequence[RingCopies]) -> Geometries:
    """Return the region that each ring encloses on the map. Collapsed and duplicate rings are omitted."""
    regions = []
    for copies in rings:
        pieces = [_fill_ring(ring) for ring in copies]
        regions.append(pieces[0] if len(pieces) == 1 else _unite_polygons(shapely.intersection(pieces, _WORLD_BOX)))
    # Rings that differ only in direction or starting vertex have the same normal form.
    regions_by_wkb = {shapely.to_wkb(shapely.normalize(region)): region for region in regions if shapely.area(region)}
    return np.array(list(regions_by_wkb.values()), object)


def _fill_ring(ring: Floats) -> shapely.Geometry:
    """Return the region that the ring winds around, in either direction and any number of times."""
    polygon = shapely.Polygon(ring)
    if polygon.is_valid:
        return polygon
    faces = shapely.get_parts(shapely.polygonize([shapely.union_all(shapely.LineString(ring))]))
    points = _find_interior_points(faces)
    # Ray casting is cheapest along the axis on which the ring's path is longest relative to its extent.
    x_path_length, y_path_length = np.abs(np.diff(ring, axis=0)).sum(axis=0) * np.ptp(ring, axis=0)[::-1]
    axes = [0, 1] if x_path_length >= y_path_length else [1, 0]
    winding_numbers = _compute_winding_numbers(ring[:, axes], points[:, axes])
    enclosed_faces = faces[winding_numbers != 0]
    if len(enclosed_faces) > 1:
        # Rounding can make faces overlap slightly, and only the slower union accepts that.
        with suppress(shapely.errors.GEOSException):
            if shapely.is_valid(region := shapely.coverage_union_all(enclosed_faces)):
                return region
    return shapely.union_all(enclosed_faces)


def _find_interior_points(faces: Geometries) -> Floats:
    """Return a point in each face that is clear of its edges, so that rounding cannot change its winding number."""
    points = shapely.point_on_surface(faces)
    # The quick point can fall on an edge, or in a spike of zero width.
    is_on_edge = shapely.distance(points, shapely.boundary(faces)) < _MIN_CLEARANCE_DEGREES
    points[is_on_edge] = shapely.get_point(shapely.maximum_inscribed_circle(faces[is_on_edge]), 0)
    return shapely.get_coordinates(points)


def _compute_winding_numbers(ring: Floats, points: Floats) -> Floats:
    """For each point, sum the directions of the edges that pass it on the east."""
    order = np.argsort(points[:, 1])
    ranks = np.searchsorted(points[order, 1], ring[:, 1])
    starts, stops = np.minimum(ranks[:-1], ranks[1:]), np.maximum(ranks[:-1], ranks[1:])
    winding_numbers = np.zeros(len(points))
    for block in split_into_blocks(stops - starts, _MAX_PAIRS_PER_BATCH):
        edge_index, point_rank = expand_ranges(starts[block], stops[block])
        point_index, tails = order[point_rank], ring[edge_index + block.start]
        (dx, dy), (px, py) = (ring[edge_index + block.start + 1] - tails).T, (points[point_index] - tails).T
        passes_east = (dx * py - dy * px) * dy > 0
        winding_numbers += np.bincount(point_index, np.sign(dy) * passes_east, len(points))
    return winding_numbers


def _subtract_holes(regions: Geometries) -> shapely.Geometry:
    """Combine the regions of one polygon's rings. A region inside an odd number of others is a hole."""
    if len(regions) <= 1:
        return _unite_polygons(regions)
    outer_indexes, inner_indexes = _find_intersecting_pairs(regions)
    is_covered = shapely.covers(regions[outer_indexes], regions[inner_indexes])
    # Two rings with different vertices can still enclose the same region.
    areas = shapely.area(regions)
    is_duplicate = is_covered & np.isclose(areas[outer_indexes], areas[inner_indexes], rtol=1e-12, atol=0)
    if is_duplicate.any():
        return _subtract_holes(np.delete(regions, inner_indexes[is_duplicate]))
    is_protruding = ~is_covered & (areas[inner_indexes] < _MAX_SIZE_RATIO_OF_CROSSING_HOLE * areas[outer_indexes])
    shared_areas = shapely.area(
        shapely.intersection(regions[outer_indexes[is_protruding]], regions[inner_indexes[is_protruding]])
    )
    is_protruding[is_protruding] = shared_areas > _MIN_SHARE_INSIDE * areas[inner_indexes[is_protruding]] * (1 + 1e-9)
    is_inside = is_covered | is_protruding
    outer_indexes, inner_indexes = outer_indexes[is_inside], inner_indexes[is_inside]
    is_protruding = is_protruding[is_inside]

    is_hole = np.bincount(inner_indexes, minlength=len(regions)) % 2 == 1
    pieces = regions.copy()
    for shell_index in np.unique(outer_indexes[~is_hole[outer_indexes]]):
        holes = regions[inner_indexes[(outer_indexes == shell_index) & is_hole[inner_indexes]]]
        pieces[shell_index] = shapely.difference(regions[shell_index], _unite_polygons(holes))
    # The part of a hole that lies outside the rings around it is enclosed by that one ring, and is therefore kept.
    protrusions: list[Any] = [
        shapely.difference(regions[hole_index], _unite_polygons(regions[outer_indexes[inner_indexes == hole_index]]))
        for hole_index in np.unique(inner_indexes[is_protruding & is_hole[inner_indexes]])
    ]
    return _unite_polygons([*pieces[~is_hole], *protrusions])


def _find_intersecting_pairs(regions: Geometries) -> tuple[Indices, Indices]:
    """Return the indexes of the larger and of the smaller region of each pair that intersects."""
    size_ranks = np.argsort(np.argsort(shapely.area(regions)))
    tree = shapely.STRtree(regions)
    batches: list[Indices] = []
    pair_count = 0
    batch_size = max(1, _MAX_PAIRS_PER_BATCH // len(regions))
    for start in range(0, len(regions), batch_size):
        batches.append(tree.query(regions[start : start + batch_size]).T + np.array([start, 0]))
        pair_count += len(batches[-1])
        if pair_count > (MAX_MEAN_NESTING + 1) * len(regions):
            raise RepairError(
                f"each of its {len(regions):,} rings overlaps over {MAX_MEAN_NESTING} others on average, which is the "
                "limit for a repair. Redraw it, or split it into several features."
            )
    outer_indexes, inner_indexes = np.concatenate(batches).T
    is_outer_larger = size_ranks[outer_indexes] > size_ranks[inner_indexes]
    outer_indexes, inner_indexes = outer_indexes[is_outer_larger], inner_indexes[is_outer_larger]
    shapely.prepare(regions[outer_indexes])
    intersects = shapely.intersects(regions[outer_indexes], regions[inner_indexes])
    return outer_indexes[intersects], inner_indexes[intersects]


def _unite_polygons(geometries: Sequence[shapely.Geometry] | Geometries) -> shapely.Geometry:
    """Return the union of the polygons in valid `geometries`, ignoring their lines and points."""
    polygons = extract_polygons(np.array(geometries, object))[0]
    geometry = polygons[0] if len(polygons) == 1 else shapely.MultiPolygon(list(polygons))
    # An overlay takes quadratic time on a chain of polygons that touch at points, which need none.
    return geometry if len(geometries) == 1 or geometry.is_valid else shapely.disjoint_subset_union_all(polygons)
