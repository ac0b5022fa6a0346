"""Converting a file's geometries to valid polygons and points within the range of longitude and latitude."""

import numpy as np
import shapely
from numpy.typing import NDArray

from geogenius.geometry import ROUNDING_DEGREES, Geometries, GeometryError, Indices, RepairError, raise_first_error
from geogenius.geometry.antimeridian import MAX_EDGE_DEGREES, AntimeridianMode
from geogenius.geometry.repair import repair_polygons


def clean_geometries(
    geometries: Geometries, *, has_ungrouped_rings: bool = False, antimeridian: AntimeridianMode | None = None
) -> tuple[Geometries, NDArray[np.bool_]]:
    """Return each geometry as a point, a valid polygon or multipolygon, or None, and whether it was repaired.

    `geometries` come from `parse_wkb`. Raises `GeometryError`.
    """
    geometries = clamp_coordinates(geometries)
    dimensions = shapely.get_dimensions(geometries)
    is_point = (dimensions == 0) & (shapely.get_num_coordinates(geometries) == 1)
    raise_first_error(
        np.isin(dimensions, (0, 1)) & ~is_point,
        "its geometry is a line or several points, and an area needs polygons or one point. Use a layer of polygons.",
    )
    xy = shapely.get_coordinates(geometries[is_point])
    xy[:, 0] -= 360 * np.sign(xy[:, 0]) * (np.abs(xy[:, 0]) > 180)
    geometries[is_point] = shapely.points(xy)

    west, _, east, _ = shapely.bounds(geometries).T
    may_cross = (east - west > MAX_EDGE_DEGREES) | (west < -180) | (east > 180)
    # GEOS accepts empty members, and a collection whose polygons overlap.
    is_collection = shapely.get_type_id(geometries) == shapely.GeometryType.GEOMETRYCOLLECTION
    is_valid = shapely.is_valid(geometries) & ~is_collection & ~_has_empty_member(geometries)
    is_repaired = np.zeros(len(geometries), bool)
    for index in np.flatnonzero((dimensions == 2) & (may_cross | ~is_valid)):
        try:
            boundary = repair_polygons(
                geometries[index],
                is_valid=is_valid[index],
                has_ungrouped_rings=has_ungrouped_rings,
                antimeridian=antimeridian,
            )
        except RepairError as error:
            raise GeometryError(index, str(error)) from None
        is_repaired[index] = boundary is not geometries[index]
        geometries[index] = boundary
    return geometries, is_repaired


def unite_groups(geometries: Geometries, starts: Indices) -> Geometries:
    """Return the union of each run of polygons that begins at one of `starts`."""
    return np.array([shapely.disjoint_subset_union_all(group) for group in np.split(geometries, starts[1:])])


def clamp_coordinates(geometries: Geometries) -> Geometries:
    """Return a copy with values just past ±180 or ±90 clamped. Raises `GeometryError` for values out of range."""
    xy, geometry_index = shapely.get_coordinates(geometries, return_index=True)
    magnitudes = np.abs(xy)
    if (magnitudes <= (180, 90)).all():
        return geometries.copy()
    # Longitudes up to 360 are a convention for the Pacific, and are wrapped later.
    if (is_outside := ~(magnitudes <= (360 + ROUNDING_DEGREES, 90 + ROUNDING_DEGREES)).all(axis=1)).any():
        x, y = xy[is_outside.argmax()]
        if not np.isfinite([x, y]).all():
            remedy = "Check that the crs is the right one for these coordinates."
        elif abs(x) <= 90 and abs(y) <= 180:
            remedy = "Longitude and latitude look swapped: longitude comes first."
        else:
            remedy = "If the coordinates are projected, declare their crs in the file or with the option crs."
        problem = f"({x:.10g}, {y:.10g}) is not a longitude and latitude. {remedy}"
        raise GeometryError(geometry_index[is_outside.argmax()], problem)
    is_rounding_error = (magnitudes > (180, 90)) & (magnitudes <= (180 + ROUNDING_DEGREES, 90 + ROUNDING_DEGREES))
    clamped_geometries: Geometries = shapely.set_coordinates(
        geometries.copy(), np.where(is_rounding_error, np.round(xy), xy)
    )
    return clamped_geometries


def _has_empty_member(geometries: Geometries) -> NDArray[np.bool_]:
    """Return whether each geometry has an empty polygon or an empty hole."""
    is_multipolygon = shapely.get_type_id(geometries) == shapely.GeometryType.MULTIPOLYGON
    candidate_indexes = np.flatnonzero(is_multipolygon | (shapely.get_num_interior_rings(geometries) > 0))
    polygons, candidate_index = shapely.get_parts(geometries[candidate_indexes], return_index=True)
    has_empty_ring = shapely.is_empty(polygons)
    holed_indexes = np.flatnonzero(shapely.get_num_interior_rings(polygons) > 0)
    rings, polygon_index = shapely.get_rings(polygons[holed_indexes], return_index=True)
    has_empty_ring[holed_indexes[polygon_index[shapely.is_empty(rings)]]] = True
    return np.isin(np.arange(len(geometries)), candidate_indexes[candidate_index[has_empty_ring]])
