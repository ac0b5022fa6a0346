import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from geogenius.geometry.area import compute_ellipsoid_areas
from geogenius.geometry.overlap import compute_shared_areas
from geogenius.geometry.subdivide import MAX_VERTICES, subdivide_polygons

SEEDS = st.integers(0, 2**32)


def generate_polygons(rng, polygon_count, vertex_count, is_on_grid):
    """Return random polygons with holes and several parts. With `is_on_grid`, they also share edges and vertices."""
    rings = (
        rng.integers(0, 6, (polygon_count, vertex_count, 2)) / 8
        if is_on_grid
        else rng.random((polygon_count, vertex_count, 2))
    )
    polygons = shapely.make_valid(
        shapely.polygons(rings + np.array([-120, 60])), method="structure", keep_collapsed=False
    )
    return polygons[~shapely.is_empty(polygons)]


@settings(max_examples=60)
@given(SEEDS, st.booleans(), st.integers(3, 12))
def test_shared_areas_agree_with_the_overlay(seed, is_on_grid, vertex_count):
    polygons = generate_polygons(np.random.default_rng(seed), 8, vertex_count, is_on_grid)
    pairs = shapely.STRtree(polygons).query(polygons).T
    overlays = shapely.intersection(polygons[pairs[:, 0]], polygons[pairs[:, 1]])
    planar_areas, areas_m2 = compute_shared_areas(polygons, polygons, pairs)
    assert planar_areas == pytest.approx(shapely.area(overlays), abs=1e-11)
    assert areas_m2 == pytest.approx(compute_ellipsoid_areas(overlays), rel=1e-4, abs=0.1)
    assert not planar_areas[shapely.area(overlays) == 0].any()


def test_shared_areas_are_correct_across_edge_blocks():
    def build_zigzag_polygon(vertex_count):
        zigzag = np.column_stack([np.resize([0.1, 0.9], vertex_count), np.linspace(40, 40.5, vertex_count)])
        return shapely.Polygon([(0, 40), *zigzag, (0, 40.5)])

    polygons = np.array(
        [build_zigzag_polygon(400), build_zigzag_polygon(333), shapely.Point(0.5, 40.25).buffer(0.2, quad_segs=5000)]
    )
    pairs = np.array([[0, 1], [2, 2], [1, 0], [2, 2], [0, 0]])
    overlays = shapely.intersection(polygons[pairs[:, 0]], polygons[pairs[:, 1]])
    planar_areas, areas_m2 = compute_shared_areas(polygons, polygons, pairs)
    assert planar_areas == pytest.approx(shapely.area(overlays), abs=1e-10)
    assert areas_m2 == pytest.approx(compute_ellipsoid_areas(overlays), rel=4e-5)


def test_shared_areas_handle_empty_input_and_tall_polygons():
    polygons = np.array([shapely.box(0, 0, 40, 80), shapely.Polygon([(20, 10), (60, 10), (20, 70)])])
    assert [len(areas) for areas in compute_shared_areas(polygons[:0], polygons[:0], np.empty((0, 2), int))] == [0, 0]
    assert compute_shared_areas(polygons, polygons, np.array([[0, 1]]))[1] == compute_ellipsoid_areas(
        np.array([polygons[0] & polygons[1]])
    )


@given(SEEDS, st.booleans())
def test_subdivided_parts_are_small_valid_and_tile_the_polygon(seed, is_on_grid):
    polygons = shapely.segmentize(generate_polygons(np.random.default_rng(seed), 3, 15, is_on_grid), 0.002)
    polygons = polygons[shapely.is_valid(polygons)]
    parts, geometry_indexes = subdivide_polygons(polygons)
    assert shapely.is_valid(parts).all()
    assert (shapely.get_num_coordinates(parts) <= MAX_VERTICES).all()
    for index, polygon in enumerate(polygons):
        assert shapely.area(parts[geometry_indexes == index]).sum() == pytest.approx(polygon.area)
        assert shapely.union_all(parts[geometry_indexes == index]).symmetric_difference(polygon).area < 1e-10


def test_subdivide_removes_repeated_vertices():
    [part] = subdivide_polygons(np.array([shapely.Polygon([(0, 0)] * 1000 + [(1, 0), (1, 1)])]))[0]
    assert (part.area, shapely.get_num_coordinates(part)) == (0.5, 4)
