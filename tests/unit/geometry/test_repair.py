"""Polygon repair, whose result is independent of ring order, ring direction and starting vertex."""

import struct

import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import MultiPolygon, Polygon, box

from geogenius.geometry import GeometryError
from geogenius.geometry.clean import clean_geometries
from geogenius.geometry.crossings import count_crossings
from geogenius.geometry.wkb import parse_wkb
from tests.support.rings import generate_nested_rings, shuffle_rings

SEEDS = st.integers(0, 2**32)


def build_square(west, south, east, north):
    return [(west, south), (east, south), (east, north), (west, north)]


def clean_polygons(*polygons, **options):
    """Return the cleaned boundary of `polygons`, each a list of rings, and assert that it is valid."""
    geometry = MultiPolygon([Polygon(rings[0], rings[1:]) for rings in polygons])
    [boundary], _ = clean_geometries(parse_wkb(np.array([geometry.wkb], object)), **options)
    assert boundary.is_valid
    return boundary


@settings(max_examples=60)
@given(SEEDS, st.sampled_from([10, 177, 180]), st.booleans())
def test_nested_rings_enclose_same_region_in_any_order(seed, longitude, is_ungrouped):
    rng = np.random.default_rng(seed)
    nested_rings = [entry for y in (10, 30) for entry in generate_nested_rings(rng, longitude, y, 8, 0)]
    expected_area = sum(Polygon(ring).area * (-1) ** depth for ring, depth in nested_rings)
    rings = [np.column_stack([(ring[:, 0] + 180) % 360 - 180, ring[:, 1]]) for ring, _ in nested_rings]
    boundaries = []
    for _ in range(2):
        shuffled_rings = shuffle_rings([*rings, rings[-1]], rng)
        polygons = [[ring] for ring in shuffled_rings] if is_ungrouped else [shuffled_rings]
        boundaries.append(clean_polygons(*polygons, has_ungrouped_rings=is_ungrouped))
    assert boundaries[0].area == pytest.approx(expected_area, rel=1e-9)
    assert shapely.symmetric_difference(*boundaries).area < 1e-9


@settings(max_examples=150)
@given(SEEDS, st.booleans())
def test_repair_keeps_points_enclosed_by_exactly_one_ring(seed, is_on_grid):
    rng = np.random.default_rng(seed)
    rings = [rng.uniform(0, 8, (rng.integers(3, 8), 2)) for _ in range(rng.integers(1, 5))]
    rings = [np.round(ring) * 0.9 + 0.1 if is_on_grid else ring for ring in rings] + [
        np.array(build_square(20, 0, 21, 1))
    ]
    boundary = clean_polygons(rings)
    assert shapely.symmetric_difference(boundary, clean_polygons(shuffle_rings(rings, rng))).area < 1e-9

    points = rng.uniform(0, 8, (400, 2))
    # The angle that a ring subtends at a point is a whole number of turns, which is 0 only outside it.
    offsets = [(ring[None] - points[:, None]) @ [1, 1j] for ring in rings]
    enclosing_counts = sum(abs(np.angle(np.roll(z, -1, axis=1) / z).sum(axis=1)) > 1 for z in offsets)
    is_inside = shapely.contains_xy(boundary, *points.T)
    assert is_inside[enclosing_counts == 1].all() and not is_inside[enclosing_counts == 0].any()


SHELL = build_square(0, 0, 10, 10)
WORLD = build_square(-180, -90, 180, 90)
POLAR_COAST = [(-180, -80), (-90, -70), (0, -85), (90, -70), (180, -80)]
AREA_CASES = {
    "hole before its shell": ([[build_square(1, 1, 2, 2), SHELL]], 99),
    "mainland as the second ring": ([[build_square(-1, 0, 0, 1), SHELL]], 101),
    "island in a hole": ([[SHELL, build_square(1, 1, 9, 9), build_square(4, 4, 6, 6)]], 40),
    "repeated shell": ([[SHELL, SHELL]], 100),
    "repeated shell with another vertex": ([[SHELL, [*SHELL, (0, 5)]]], 100),
    "shell traced again slightly apart": ([[SHELL, build_square(0.125, 0, 10.0625, 10)]], 100.625),
    "adjacent holes": ([[SHELL, build_square(1, 1, 2, 2), build_square(2, 1, 3, 2)]], 98),
    "hole that protrudes": ([[SHELL, build_square(7, 1, 11, 2)]], 98),
    "hole along the shell": ([[SHELL, build_square(0, 0, 5, 5)]], 75),
    "polygon inside a polygon": ([[SHELL], [build_square(1, 1, 2, 2)]], 100),
    "ring that loops twice": ([[[*SHELL, (0, 0), (2, 1), (2, 2), (1, 2)]]], 100),
    "diagonal spike": ([[[(10, 50), (10.2, 50.2), (10.1, 50.1), (10.1, 50.3), (10.2, 50.6)]]], pytest.approx(0.01)),
    "collapsed diagonal ring": (
        [[SHELL, [(10.5, 50.1), (10.2, 50.3), (10.3, 50.4), (10.1, 50.2), (10.2, 50.3)]]],
        pytest.approx(100),
    ),
    "world": ([[WORLD]], 64800),
    "world from 0 to 360": ([[build_square(0, -90, 360, 90)]], 64800),
    "world with adjacent holes": ([[WORLD, SHELL, build_square(10, 0, 20, 10)]], 64600),
    "band with a self-crossing": (
        [[[(-180, -70), (0, -70), (1, -69), (1, -70), (0, -69), (2, -70), (180, -70), (180, -60), (-180, -60)]]],
        pytest.approx(3600, abs=2),
    ),
    "band that narrows to a point": ([[[(-180, 0), (180, 0), (180, 10), (0, 10)]]], 2700),
    "coast closed along the pole": ([[[*POLAR_COAST, (180, -90), (-180, -90)]]], 4950),
    "coast that only joins the two sides": ([[POLAR_COAST]], 4950),
    "polar coast whose closing edge crosses nothing": ([[[(-180, 80), (0, 70), (180, 80)]]], 5400),
    "two rings around a pole": ([[[(x, y) for x in (-170, -60, 60, 170)] for y in (70, 80)]], 3600),
    "crossing with a step along the antimeridian": (
        [[[(178, 0), (180, 0), (180, 1), (-180, 1), (-178, 1), (-178, 3), (-180, 3), (180, 3), (178, 3)]]],
        10,
    ),
}


@pytest.mark.parametrize(("polygons", "expected_area"), AREA_CASES.values(), ids=AREA_CASES)
def test_rings_enclose_the_expected_area(polygons, expected_area):
    rng = np.random.default_rng(0)
    for _ in range(12):
        assert clean_polygons(*(shuffle_rings(rings, rng) for rings in polygons)).area == expected_area


@pytest.mark.parametrize(
    ("ring", "as_drawn_area", "cross_area"),
    [
        (build_square(-179.999, 0, 179.999, 10), 3599.98, 0.02),
        (build_square(-179, -85, 179, 85), 358 * 170, 2 * 170),
        ([(-150, 10), (0, 10), (150, 10), (150, 30), (-150, 30)], 6000, 360 * 80 - 60 * 20),
        ([(-180, 0), (180, 0), (180, 10), (-180, 10), (-170, 5)], 3550, 50),
    ],
)
def test_ambiguous_ring_requires_antimeridian_option(ring, as_drawn_area, cross_area):
    with pytest.raises(GeometryError, match="option antimeridian"):
        clean_polygons([ring])
    assert clean_polygons([ring], antimeridian="as_drawn").area == pytest.approx(as_drawn_area)
    assert clean_polygons([ring], antimeridian="cross").area == pytest.approx(cross_area)


def test_spike_along_antimeridian_does_not_become_polar_cap():
    ring = [(170, 60), (180, 60), (180, 60.001), (-180, 60.001), (-180, 60), (-170, 60), (-170, 70), (170, 70)]
    with pytest.raises(GeometryError, match="option antimeridian"):
        clean_polygons([ring])
    assert clean_polygons([ring], antimeridian="cross").area == pytest.approx(200)


@given(SEEDS)
def test_crossing_count_matches_geos(seed):
    vertices = np.random.default_rng(seed).uniform(0, 1, (30, 2))
    ring = np.vstack([vertices, vertices[:1]])
    edges = shapely.linestrings(np.stack([ring[:-1], ring[1:]], axis=1))
    assert count_crossings([ring], 1000) == shapely.crosses(edges[:, None], edges).sum() // 2


def test_long_ring_with_thousands_of_self_intersections_is_repaired():
    upper_border = [(index / 100, 1 - 2 * (index % 2)) for index in range(3001)]
    assert clean_polygons([upper_border + [(x, -y) for x, y in reversed(upper_border)]]).area == pytest.approx(30)


@pytest.mark.parametrize(
    ("rings", "expected"),
    [
        ([[(x, 0) for x in np.random.default_rng(0).uniform(0, 9, 2000)]], "self-intersections"),
        ([build_square(-size, -size, size, size) for size in np.linspace(1, 9, 500)], "overlaps over 100 others"),
        (
            [[(x, 60 + turn_index) for turn_index in range(9) for x in (-170, -60, 60, 170)]],
            "around the globe several times",
        ),
    ],
)
def test_repair_exceeding_limit_is_rejected(rings, expected):
    with pytest.raises(GeometryError, match=expected):
        clean_polygons(rings)


@pytest.mark.parametrize("byte_order", "<>")
@pytest.mark.parametrize(("type_code", "ordinate_count"), [(3, 2), (1003, 3), (3003, 4), (3 | 1 << 31, 3)])
def test_short_ring_is_parsed_in_every_wkb_variant(byte_order, type_code, ordinate_count):
    wkb = struct.pack(f"{byte_order}BII", byte_order == "<", type_code, 3)
    for ring in [], [(20, 20)], SHELL:
        ordinates = [ordinate for vertex in ring for ordinate in (*vertex, 7, 7)[:ordinate_count]]
        wkb += struct.pack(f"{byte_order}I{len(ordinates)}d", len(ring), *ordinates)
    [boundary], [is_repaired] = clean_geometries(parse_wkb(np.array([wkb], object)))
    assert boundary.equals(box(0, 0, 10, 10)) and is_repaired
    with pytest.raises(GeometryError, match="malformed"):
        parse_wkb(np.array([wkb[:15]], object))
