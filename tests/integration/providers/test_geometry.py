"""Importing geometry that is invalid, three-dimensional or projected, or that crosses the antimeridian."""

import math

import numpy as np
import pytest
import shapely
from shapely import MultiPolygon, Point, Polygon, box

from tests.support.files import build_feature, build_geojson, build_named_crs, build_shapefile_parts, build_zip

BOWTIE = Polygon([(0, 0), (2, 2), (2, 0), (0, 2)])


def test_invalid_polygons_are_repaired_without_area_loss_and_counted(builder):
    overlapping = MultiPolygon([box(10, 0, 12, 2), box(11, 1, 13, 3)])
    unclosed = {"type": "Polygon", "coordinates": [[[20, 0], [21, 0], [21, 1], [20, 1]]]}
    mixed = shapely.GeometryCollection([box(30, 0, 32, 1), box(31, 0, 33, 1), Point(50, 50)])
    geometries = {
        "bowtie": BOWTIE,
        "overlapping": overlapping,
        "unclosed": unclosed,
        "mixed": mixed,
        "valid": (40, 0, 41, 1),
    }
    run = builder.import_release(
        builder.build_source(build_geojson(*(build_feature(*entry) for entry in geometries.items())))
    )
    areas = {code: polygon.area for code, polygon in builder.get_boundaries().items()}
    assert areas == {"bowtie": 2, "overlapping": 7, "unclosed": 1, "mixed": 3, "valid": 1}
    assert run.metrics["repaired"] == 3
    columns = "ST_IsValid(geom), GeometryType(geom), ST_SRID(geom), ST_NDims(geom)"
    assert set(builder.query_view(columns, "boundaries")) == {(True, "MULTIPOLYGON", 4326, 2)}


@pytest.mark.parametrize(
    ("geometry", "expected"),
    [
        (shapely.LineString([(0, 0), (1, 1)]), "is a line or several points"),
        (shapely.MultiPoint([(0, 0), (1, 1)]), "is a line or several points"),
        ({"type": "LineString", "coordinates": [[0, 0]]}, "is a line or several points"),
        (box(37, -122, 38, -121), "look swapped"),
        (box(530000, 180000, 531000, 181000), "declare their crs"),
    ],
)
def test_unusable_geometry_error_names_feature(builder, geometry, expected):
    source = builder.build_source(
        build_geojson(build_feature("ok", (0, 0, 1, 1)), build_feature("bad", geometry)), file="zones.geojson"
    )
    error = builder.assert_import_fails(source)
    assert "zones.geojson feature 2 (test:zone:bad)" in error
    assert expected in error


def test_centroid_is_the_point_geometry_or_an_interior_point(builder):
    horseshoe = box(0, 0, 3, 3).difference(box(1, 1, 2, 3))
    builder.import_release(
        builder.build_source(
            build_geojson(build_feature("p", Point(5, 6, 100)), build_feature("h", horseshoe), build_feature("none"))
        )
    )
    centroids = builder.get_centroids()
    assert (centroids["p"], centroids["none"]) == ((5, 6), None)
    assert horseshoe.contains(Point(centroids["h"]))
    assert list(builder.get_boundaries()) == ["h"]


@pytest.mark.filterwarnings("ignore:Measured")
@pytest.mark.parametrize(
    ("geometry_type", "wkt"),
    [
        ("Polygon", "MULTIPOLYGON (((0 0, 0 1, 1 1, 1 0, 0 0)), ((2 0, 2 1, 3 1, 3 0, 2 0)))"),
        ("Polygon Z", "POLYGON Z ((0 0 9, 0 1 9, 2 1 9, 2 0 9, 0 0 9))"),
        ("Unknown", "POLYGON M ((0 0 9, 0 1 9, 2 1 9, 2 0 9, 0 0 9))"),
        ("Unknown", "POLYGON ZM ((0 0 9 1, 0 1 9 1, 2 1 9 1, 2 0 9 1, 0 0 9 1))"),
    ],
)
def test_multipart_z_and_m_shapes_import_as_2d(builder, geometry_type, wkt):
    polygon = shapely.from_wkt(wkt)
    builder.import_release(
        builder.build_source(build_zip(build_shapefile_parts([polygon], geometry_type=geometry_type)), "shapefile")
    )
    assert builder.get_boundaries()["01"].equals(shapely.force_2d(polygon))


@pytest.mark.parametrize(
    "ring",
    [
        [(177, -19), (-178, -19), (-178, -16), (177, -16)],
        [(177, -19), (182, -19), (182, -16), (177, -16)],
        [(-183, -19), (-178, -19), (-178, -16), (-183, -16)],
        [(177, -19), (180, -19), (-180, -19), (-178, -19), (-178, -16), (-180, -16), (180, -16), (177, -16)],
    ],
)
def test_polygon_is_split_at_antimeridian(builder, ring):
    country = builder.build_source(build_geojson(build_feature("fiji", Polygon(ring))), area_type="country")
    builder.import_release(
        country,
        builder.build_source(
            build_geojson(build_feature("lau", (-179, -18, -178.5, -17)), build_feature("far", (0, -18, 1, -17)))
        ),
    )
    assert builder.get_boundaries()["fiji"].equals(MultiPolygon([box(177, -19, 180, -16), box(-180, -19, -178, -16)]))
    assert (builder.find_codes_at(179, -17), builder.find_codes_at(-178.2, -17), builder.find_codes_at(90, -17)) == (
        ["fiji"],
        ["fiji"],
        [],
    )
    assert builder.get_relations() == {("fiji", "lau"): "contains"}


def test_hole_across_antimeridian_is_preserved(builder):
    polygon = Polygon([(170, 50), (-170, 50), (-170, 60), (170, 60)], [[(178, 54), (-178, 54), (-178, 56), (178, 56)]])
    builder.import_release(builder.build_source(build_geojson(build_feature("a", polygon))))
    assert builder.get_boundaries()["a"].area == 200 - 8


def test_shapefile_hole_near_antimeridian_is_preserved(builder):
    polygon = Polygon([(170, 50), (170, 60), (-170, 60), (-170, 50)], [box(172, 54, 174, 56).exterior])
    builder.import_release(builder.build_source(build_zip(build_shapefile_parts([polygon])), "shapefile"))
    assert (builder.get_boundaries()["01"].area, builder.find_codes_at(173, 55), builder.find_codes_at(0, 55)) == (
        200 - 4,
        [],
        [],
    )


def test_ambiguous_edge_requires_antimeridian_option(builder):
    content = build_geojson(build_feature("a", Polygon([(-150, 10), (0, 10), (150, 10), (150, 30), (-150, 30)])))
    error = builder.assert_import_fails(builder.build_source(content, file="wide.json"))
    assert "wide.json feature 1 (test:zone:a)" in error and "option antimeridian to as_drawn" in error
    builder.import_release(builder.build_source(content, antimeridian="as_drawn"))
    assert (builder.find_codes_at(0, 20), builder.find_codes_at(0, 80)) == (["a"], [])
    builder.import_release(builder.build_source(content, antimeridian="cross"))
    assert (builder.find_codes_at(0, 80), builder.find_codes_at(170, 20), builder.find_codes_at(170, 40)) == (
        ["a"],
        [],
        ["a"],
    )


def test_empty_and_collapsed_geometries_import_as_null(builder):
    square = [[0, 0], [1, 0], [1, 1], [0, 1], [0, 0]]
    coordinates = {
        "empty": [],
        "empty_polygon": [[]],
        "collapsed": [[[[5, 5], [6, 5], [7, 5], [5, 5]]]],
        "one_vertex": [[[[5, 5]]]],
        "empty_hole": [[square, []]],
        "empty_shell": [[[], square]],
        "empty_member": [[square], []],
        "collapsed_islet": [[square], [[[3, 3], [3, 3]]]],
    }
    features = [
        build_feature(code, {"type": "MultiPolygon", "coordinates": value}) for code, value in coordinates.items()
    ]
    for crs in "EPSG:4326", "EPSG:3857":
        run = builder.import_release(builder.build_source(build_geojson(*features, crs=build_named_crs(crs))))
        assert set(builder.get_names()) == set(coordinates)
        assert {
            code: shapely.get_num_coordinates(polygon) for code, polygon in builder.get_boundaries().items()
        } == dict.fromkeys(["empty_hole", "empty_shell", "empty_member", "collapsed_islet"], 5)
        assert dict(builder.query_view("area_key, repaired", "boundaries"))["test:zone:collapsed_islet"]
    assert run.metrics["collapsed"] == 2


def test_ring_of_unordered_vertices_is_rejected(builder):
    polygon = Polygon(np.random.default_rng(1).uniform(0, 1, (2000, 2)))
    error = builder.assert_import_fails(
        builder.build_source(build_geojson(build_feature("unordered", polygon)), file="zones.json")
    )
    assert "zones.json feature 1 (test:zone:unordered): its 2,000 edges have over 2,000 self-intersections" in error


def test_wide_polygons_that_do_not_cross_antimeridian_are_unchanged(builder):
    geometries = {
        "band": box(-180, -90, 180, -60),
        "wide": box(-100, 0, 100, 10),
        "rounded": box(170, 20, 180 + 6e-14, 30),
    }
    run = builder.import_release(
        builder.build_source(build_geojson(*(build_feature(*entry) for entry in geometries.items())))
    )
    assert {code: polygon.bounds for code, polygon in builder.get_boundaries().items()} == {
        "band": (-180, -90, 180, -60),
        "wide": (-100, 0, 100, 10),
        "rounded": (170, 20, 180, 30),
    }
    assert run.metrics["repaired"] == 0


@pytest.mark.parametrize(("crs", "pole"), [("EPSG:3031", -90), ("EPSG:3413", 90)])
def test_polar_ring_encloses_pole(builder, crs, pole):
    builder.import_release(
        builder.build_source(
            build_geojson(build_feature("cap", Point(2e5, 1e5).buffer(1e6, 64)), crs=build_named_crs(crs))
        )
    )
    assert [builder.find_codes_at(lon, math.copysign(88, pole)) for lon in (-179.9, 0, 120)] == [["cap"]] * 3
    assert builder.find_codes_at(0, math.copysign(70, pole)) == []
    assert builder.query_view("area_m2", "boundaries")[0][0] == pytest.approx(math.pi * 1e12, rel=0.06)


def test_feature_with_five_million_vertices_is_imported_and_subdivided(builder):
    angles = np.linspace(0, 2 * np.pi, 5_000_000, endpoint=False)
    coast = Polygon(np.column_stack([np.cos(angles), np.sin(angles)]))
    country = builder.build_source(build_zip(build_shapefile_parts([coast]), 0), "shapefile", area_type="country")
    builder.import_release(
        country,
        builder.build_source(
            build_geojson(build_feature("inland", (0, 0, 0.1, 0.1)), build_feature("shore", (0.9, 0, 1.2, 0.1)))
        ),
    )
    assert builder.query_view("ST_NPoints(geom)", "boundaries").count((5_000_001,)) == 1
    assert builder.get_relations() == {("01", "inland"): "contains", ("01", "shore"): "overlaps"}
    assert (builder.find_codes_at(0.7, 0.7), builder.find_codes_at(0.71, 0.71)) == (["01"], [])
    assert builder.catalog.db.fetch_value("SELECT max(ST_NPoints(geom)) FROM boundary_part") <= 256
