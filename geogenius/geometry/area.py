"""Areas on the WGS 84 ellipsoid."""

import numpy as np

from geogenius.geometry import Floats, Geometries
from geogenius.geometry.rings import Rings

_FLATTENING = 1 / 298.257223563
_ECCENTRICITY_SQUARED = _FLATTENING * (2 - _FLATTENING)
_AREA_SCALE = np.radians(6378137.0**2 * (1 - _ECCENTRICITY_SQUARED))


def compute_square_degree_area(latitude: Floats) -> Floats:
    """Return the area in m² of one square degree at each latitude."""
    angle = np.radians(latitude)
    area: Floats = np.radians(_AREA_SCALE) * np.cos(angle) / (1 - _ECCENTRICITY_SQUARED * np.sin(angle) ** 2) ** 2
    return area


def _compute_band_area(latitude: Floats) -> Floats:
    """Return the integral of `compute_square_degree_area` from the equator to each latitude."""
    sine = np.sin(np.radians(latitude))
    e2_sin2 = _ECCENTRICITY_SQUARED * sine * sine
    band_area: Floats = _AREA_SCALE * sine * (1 + e2_sin2 * (2 / 3 + e2_sin2 * (3 / 5 + e2_sin2 * 4 / 7)))
    return band_area


def compute_ellipsoid_areas(geometries: Geometries) -> Floats:
    """Return each geometry's area in m². Edges are straight in longitude and latitude, as in the spatial predicates.

    Simpson's rule along each edge makes the areas of a polygon's parts sum to its own area, even for long edges.
    """
    rings = Rings.from_geometries(geometries)
    vertex_heights = _compute_band_area(rings.y)
    mean_heights = (
        vertex_heights + 4 * _compute_band_area((rings.y + np.roll(rings.y, -1)) / 2) + np.roll(vertex_heights, -1)
    ) / 6
    return np.bincount(
        rings.geometry_indexes, rings.signs * np.abs(rings.integrate_heights(mean_heights)), len(geometries)
    ).astype(float)
