"""Subdividing boundaries into small polygons, so that lookups and overlap computations read few vertices."""

from collections.abc import Callable

import numpy as np
import shapely

from geogenius.geometry import Geometries, Indices
from geogenius.geometry.rings import extract_polygons

MAX_VERTICES = 256
# Off center, so that a split rarely passes through a vertex of a regular shape.
_SPLIT_FRACTION = 0.4987654321
_MAX_DEPTH = 64

ClipFunction = Callable[..., shapely.Geometry]


def subdivide_polygons(geometries: Geometries) -> tuple[Geometries, Indices]:
    """Return valid polygons of at most MAX_VERTICES that tile `geometries`, and the index of each one's geometry."""
    parts, geometry_indexes = _bisect_polygons(geometries, _clip_by_rectangle)
    # clip_by_rect can return invalid results, so they are checked and, if incorrect, recomputed by overlay.
    total_areas = np.bincount(geometry_indexes, shapely.area(parts), len(geometries))
    is_incorrect = ~np.isclose(total_areas, shapely.area(geometries), rtol=1e-10, atol=0)
    is_incorrect[geometry_indexes[~shapely.is_valid(parts)]] = True
    recomputed_parts, source_indexes = _bisect_polygons(geometries[is_incorrect], _clip_by_overlay)
    is_kept = ~is_incorrect[geometry_indexes]
    part_geometry_indexes = np.concatenate([geometry_indexes[is_kept], np.flatnonzero(is_incorrect)[source_indexes]])
    return np.concatenate([parts[is_kept], recomputed_parts]), part_geometry_indexes


def _bisect_polygons(geometries: Geometries, clip: ClipFunction) -> tuple[Geometries, Indices]:
    # No split can separate duplicates of one vertex.
    polygons, geometry_indexes = extract_polygons(np.asarray(shapely.remove_repeated_points(geometries)))
    results: list[tuple[Geometries, Indices]] = []
    for _ in range(_MAX_DEPTH):
        is_small = shapely.get_num_coordinates(polygons) <= MAX_VERTICES
        results.append((polygons[is_small], geometry_indexes[is_small]))
        polygons, geometry_indexes = polygons[~is_small], np.repeat(geometry_indexes[~is_small], 2)
        if not len(polygons):
            break
        halves = [
            clip(polygon, *box)
            for polygon, box in zip(np.repeat(polygons, 2), _compute_half_boxes(polygons), strict=True)
        ]
        polygons, source_indexes = extract_polygons(np.array(halves, object))
        geometry_indexes = geometry_indexes[source_indexes]
    parts, part_geometry_indexes = zip(*results, (polygons, geometry_indexes), strict=True)
    return np.concatenate(parts), np.concatenate(part_geometry_indexes)


def _compute_half_boxes(polygons: Geometries) -> list[list[float]]:
    """Return two boxes for each polygon, which split its longer side and extend past its bounds elsewhere."""
    bounds = shapely.bounds(polygons)
    extent = bounds[:, 2:] - bounds[:, :2]
    rows, axis = np.arange(len(bounds)), extent.argmax(axis=1)
    boxes = np.repeat((bounds + np.array([-1, -1, 1, 1]))[:, None], 2, axis=1)
    boxes[rows, 0, axis + 2] = boxes[rows, 1, axis] = bounds[rows, axis] + _SPLIT_FRACTION * extent[rows, axis]
    half_boxes: list[list[float]] = boxes.reshape(-1, 4).tolist()
    return half_boxes


def _clip_by_rectangle(polygon: shapely.Geometry, *box: float) -> shapely.Geometry:
    try:
        return shapely.clip_by_rect(polygon, *box)
    except shapely.errors.GEOSException:
        return shapely.Polygon()


def _clip_by_overlay(
    polygon: shapely.Geometry, west: float, south: float, east: float, north: float
) -> shapely.Geometry:
    return shapely.intersection(polygon, shapely.box(west, south, east, north))
