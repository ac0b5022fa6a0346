import numpy as np
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st
from pyproj import Geod

from geogenius.geometry.area import compute_ellipsoid_areas


def test_world_box_has_area_of_ellipsoid():
    assert compute_ellipsoid_areas(np.array([shapely.box(-180, -90, 180, 90)]))[0] == pytest.approx(
        5.10065621724e14, rel=1e-8
    )


@given(st.floats(-170, 170), st.floats(-85, 85), st.floats(-5, 0.3))
def test_areas_agree_with_geodesics_at_every_size_and_latitude(lon, lat, exponent):
    center = shapely.Point(lon, lat)
    ring = center.buffer(10**exponent, 64).difference(center.buffer(10**exponent / 3, 64))
    expected = Geod(ellps="WGS84").geometry_area_perimeter(shapely.orient_polygons(ring))[0]
    assert compute_ellipsoid_areas(np.array([ring]))[0] == pytest.approx(expected, rel=1e-4)


def test_part_areas_sum_to_polygon_area_with_long_edges():
    polygon = shapely.Polygon([(0, 10), (30, 20), (10, 60)])
    clip_box = shapely.box(-5, 0, 12, 35)
    areas = compute_ellipsoid_areas(np.array([polygon, polygon & clip_box, polygon - clip_box]))
    assert areas[1] + areas[2] == pytest.approx(areas[0], rel=1e-3)


def test_area_includes_nested_polygons_and_ignores_other_types():
    square = shapely.box(0, 0, 1, 1)
    collection = shapely.GeometryCollection([shapely.LineString([(0, 0), (5, 5)]), shapely.MultiPolygon([square])])
    areas = compute_ellipsoid_areas(np.array([shapely.Point(1, 1), collection, shapely.Polygon(), square]))
    assert areas.tolist() == [0, areas[3], 0, pytest.approx(1.2308e10, rel=1e-4)]
