"""Queries of subdivided boundaries return the same results as brute-force computation on undivided ones."""

import numpy as np
import pyproj
import pytest
import shapely
from hypothesis import given
from hypothesis import strategies as st

from geogenius.geometry.area import compute_ellipsoid_areas
from tests.integration.reads.sample_reads import get_codes
from tests.support.files import build_feature, build_geojson

GEOD = pyproj.Geod(ellps="WGS84")
BUOY = shapely.Point(-179.9, -14)
CENTERS = [(0, 0), (20, 60), (180, -17), (-180, -17), (100, 88)]


def generate_polygon(rng, lon, lat, radius, vertex_count):
    angles = np.linspace(0, 2 * np.pi, vertex_count, endpoint=False)
    radii = radius * rng.uniform(0.85, 1, vertex_count)
    return shapely.Polygon(np.column_stack([lon + radii * np.cos(angles), lat + radii * np.sin(angles)]))


@pytest.fixture(scope="module")
def sample_builder(shared_builder):
    rng = np.random.default_rng(7)
    shapes = {}
    for name, (lon, lat) in {"equator": CENTERS[0], "north": CENTERS[1], "dateline": CENTERS[2]}.items():
        core = generate_polygon(rng, lon, lat, 0.5, 400)
        shapes[f"{name}-core"] = core
        shapes[f"{name}-ring"] = (
            generate_polygon(rng, lon, lat, 2, 1100) - core - generate_polygon(rng, lon + 1.1, lat, 0.2, 30)
        )
    # The long edge passes through exactly representable points, and subdivision must cut it.
    jagged_edge = [(5 + 3 * step / 700, 2.1 + rng.uniform(0, 0.1)) for step in range(700, -1, -1)]
    shapes["wedge"] = shapely.Polygon([(5, 0), (8, 1), *jagged_edge])
    shapes["cap"] = shapely.box(-180, 88.5, 180, 90)
    shapes["edge"] = shapely.box(-180, 10, -179, 11)
    features = [build_feature(code, shape) for code, shape in shapes.items()]
    shared_builder.import_release(shared_builder.build_source(build_geojson(*features, build_feature("buoy", BUOY))))
    return shared_builder


@pytest.fixture(scope="module")
def boundaries(sample_builder):
    return dict(sorted(sample_builder.get_boundaries().items()))


def test_point_queries_match_brute_force_on_borders_cuts_and_holes(sample_builder, boundaries):
    parts = shapely.from_wkb(
        [wkb for (wkb,) in sample_builder.catalog.db.execute("SELECT ST_AsBinary(geom) FROM boundary_part")]
    )
    assert len(parts) > 3 * len(boundaries)
    rng = np.random.default_rng(1)
    part_vertices = shapely.get_coordinates(parts)
    original_vertices = set(map(tuple, shapely.get_coordinates(list(boundaries.values()))))
    is_cut_vertex = np.array([tuple(vertex) not in original_vertices for vertex in part_vertices])
    midpoints = (part_vertices[:-1] + part_vertices[1:]) / 2
    base_points = np.vstack(
        [
            part_vertices[is_cut_vertex],
            midpoints[is_cut_vertex[:-1] | is_cut_vertex[1:]],
            part_vertices[::23],
            midpoints[::23],
            [(5 + 3 * step / 64, step / 64) for step in range(65)],
            [(180, 10.5), (-180, 10.5), (0, 90), (1.1, 0), (180, -17)],
            *(center + rng.uniform(-2, 2, (100, 2)) for center in CENTERS),
        ]
    )
    points = np.vstack([base_points, np.nextafter(base_points, 999), np.nextafter(base_points, -999)])
    points = points[(abs(points) <= (180, 90)).all(axis=1)]

    x, y = points.T
    containment_masks = {
        code: shapely.intersects_xy(boundary, x, y) | ((abs(x) == 180) & shapely.intersects_xy(boundary, -x, y))
        for code, boundary in boundaries.items()
    }
    expected = [[code for code in containment_masks if containment_masks[code][index]] for index in range(len(points))]
    assert {len(codes) for codes in expected} == {0, 1, 2}
    reader = sample_builder.catalog.reader()
    assert list(map(get_codes, reader.areas_for_points(points))) == expected
    assert [get_codes(reader.areas_for_point(*point)) for point in points.tolist()] == expected


def wrap_longitudes(geometry):
    copies = [
        shapely.transform(geometry, lambda xy, shift=shift: xy + np.array([shift, 0])) for shift in (-360, 0, 360)
    ]
    return shapely.union_all(copies) & shapely.box(-180, -90, 180, 90)


def assert_overlaps_match_brute_force(sample_builder, boundaries, polygon):
    wrapped_polygon = wrap_longitudes(polygon)
    input_area_m2 = compute_ellipsoid_areas(np.array([wrapped_polygon]))[0]
    intersection_areas = {
        code: compute_ellipsoid_areas(np.array([boundary & wrapped_polygon]))[0]
        for code, boundary in boundaries.items()
        if boundary.relate_pattern(wrapped_polygon, "T********")
    }
    matches = sample_builder.catalog.reader().areas_for_geometry(polygon)
    point_matches = [match for match in matches if match.code == "buoy"]
    assert len(point_matches) == wrapped_polygon.intersects(BUOY)
    assert all((match.intersection_area_m2, match.coverage_of_area) == (0, 1) for match in point_matches)
    matches = [match for match in matches if match not in point_matches]
    assert get_codes(matches) == list(intersection_areas)
    for match in matches:
        intersection_m2, boundary_m2 = (
            intersection_areas[match.code],
            compute_ellipsoid_areas(np.array([boundaries[match.code]]))[0],
        )
        measures = match.intersection_area_m2, match.coverage_of_input, match.coverage_of_area
        assert measures == pytest.approx(
            (intersection_m2, intersection_m2 / input_area_m2, intersection_m2 / boundary_m2), rel=1e-3
        )


@given(st.sampled_from(CENTERS[:4]), st.integers(0, 10**6))
def test_overlaps_match_brute_force(sample_builder, boundaries, center, seed):
    rng = np.random.default_rng(seed)
    assert_overlaps_match_brute_force(
        sample_builder, boundaries, generate_polygon(rng, *(center + rng.uniform(-2, 2, 2)), rng.uniform(0.05, 2), 9)
    )


@given(st.sampled_from(CENTERS[:4]), st.integers(0, 10**6))
def test_line_overlaps_match_brute_force(sample_builder, boundaries, center, seed):
    def compute_length_m(line):
        return GEOD.geometry_length(line.segmentize(0.01))

    route = shapely.LineString(center + np.random.default_rng(seed).uniform(-2, 2, (5, 2)))
    wrapped_route = wrap_longitudes(route)
    expected_coverages = {
        code: compute_length_m(boundary & wrapped_route) / compute_length_m(wrapped_route)
        for code, boundary in boundaries.items()
        if boundary.intersects(wrapped_route)
    }
    matches = sample_builder.catalog.reader().areas_for_geometry(route)
    assert {match.code: match.coverage_of_input for match in matches} == pytest.approx(expected_coverages, rel=1e-4)
    assert all(match.intersection_area_m2 is match.coverage_of_area is None for match in matches)


@pytest.mark.parametrize(
    ("vertices", "expected_coverages"),
    [
        pytest.param([(5, 0), (8, 1)], {"wedge": 1}, id="along a border"),
        pytest.param([(180, 10.2), (180, 10.4)], {"edge": 0.5}, id="along the antimeridian"),
        pytest.param([(5, -1), (5, 0)], {}, id="touching a corner"),
        pytest.param([(6, 1), (7, 1), (6, 1)], {"wedge": 1}, id="there and back"),
        pytest.param([(-179.9, -14), (-179, -13)], {"buoy": 0}, id="from a point"),
    ],
)
def test_line_matches_borders_and_points(sample_builder, vertices, expected_coverages):
    matches = sample_builder.catalog.reader().areas_for_geometry(shapely.LineString(vertices))
    assert {match.code: match.coverage_of_input for match in matches} == pytest.approx(expected_coverages)


def test_touching_polygon_does_not_overlap(sample_builder, boundaries):
    reader = sample_builder.catalog.reader()
    for code, boundary in boundaries.items():
        assert [(match.code, round(match.coverage_of_area, 4)) for match in reader.areas_for_geometry(boundary)] == [
            (code, 1)
        ]
    assert reader.areas_for_geometry(shapely.Polygon([(5, 0), (8, 0), (8, 1)])) == []
    assert reader.areas_for_geometry(shapely.Point(1.1, 0).buffer(0.1)) == []


def test_global_polygon_overlaps_every_area(sample_builder, boundaries):
    assert_overlaps_match_brute_force(sample_builder, boundaries, shapely.box(-180, -90, 180, 90))


@pytest.fixture(scope="module")
def densified_outlines(boundaries):
    vertices_by_code = {
        code: shapely.get_coordinates(boundary.boundary.segmentize(0.02)) for code, boundary in boundaries.items()
    }
    return vertices_by_code | {"buoy": np.array([[-179.9, -14]] * 2)}


def compute_distance_m(outline, lon, lat):
    """Return the geodesic distance to `outline`, by sampling the edges next to its nearest vertices."""

    def compute_distances(xy):
        return GEOD.inv(np.full(len(xy), lon), np.full(len(xy), lat), *xy.T)[2]

    vertex_distances = compute_distances(outline)
    nearest_indexes = np.argsort(np.minimum(vertex_distances[:-1], vertex_distances[1:]))[:30]
    # A longer segment connects two rings, and is not an edge.
    nearest_indexes = nearest_indexes[np.hypot(*(outline[nearest_indexes + 1] - outline[nearest_indexes]).T) < 0.021]
    fractions = np.linspace(0, 1, 200)[:, None, None]
    return compute_distances(
        (outline[nearest_indexes] * (1 - fractions) + outline[nearest_indexes + 1] * fractions).reshape(-1, 2)
    ).min()


@given(
    st.sampled_from(CENTERS),
    st.integers(0, 10**6),
    st.sampled_from([3e3, 4e4, 3e5, 3e6]),
    st.sampled_from([1, 2, None]),
)
def test_distances_match_brute_force(sample_builder, boundaries, densified_outlines, center, seed, radius, limit):
    lon, lat = (center + np.random.default_rng(seed).uniform(-2, 2, 2)).tolist()
    lon = (lon + 180) % 360 - 180
    distances = {
        code: 0
        if code in boundaries and shapely.intersects_xy(boundaries[code], lon, lat)
        else compute_distance_m(outline, lon, lat)
        for code, outline in densified_outlines.items()
    }
    expected = sorted(distance_m for distance_m in distances.values() if distance_m <= radius)[:limit]
    matches = sample_builder.catalog.reader().areas_near(lon, lat, radius, limit=limit)
    assert [match.distance_m for match in matches] == pytest.approx(expected, rel=1e-4, abs=2)
    assert [distances[match.code] for match in matches] == pytest.approx(expected, rel=1e-4, abs=2)


def test_areas_near_crosses_antimeridian(sample_builder):
    reader = sample_builder.catalog.reader()
    for code, lat, lon in ("buoy", -14, -179.9), ("edge", 10.5, -180):
        [match] = reader.areas_near(179.9, lat, 30_000)
        assert (match.code, match.distance_m) == (code, pytest.approx(GEOD.inv(179.9, lat, lon, lat)[2], abs=1))
