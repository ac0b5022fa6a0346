"""Coordinate reference systems: declarations, the option `crs`, and datum shifts."""

import pytest
from pyproj import CRS, Transformer
from shapely import Point, box

from tests.support.files import build_feature, build_geojson, build_named_crs, build_shapefile_parts, build_zip


def build_prj(datum, ellipsoid='"GRS_1980",6378137.0,298.257222101'):
    """Return the .prj text of the Greek Grid's projection on `datum`."""
    return (
        f'PROJCS["grid",GEOGCS["GCS_grid",DATUM["{datum}",SPHEROID[{ellipsoid}]],PRIMEM["Greenwich",0.0],'
        'UNIT["Degree",0.0174532925199433]],PROJECTION["Transverse_Mercator"],PARAMETER["False_Easting",500000.0],'
        'PARAMETER["False_Northing",0.0],PARAMETER["Central_Meridian",24.0],PARAMETER["Scale_Factor",0.9996],'
        'PARAMETER["Latitude_Of_Origin",0.0],UNIT["Meter",1.0]]'
    )


def build_point_source(builder, prj, *points, **options):
    parts = build_shapefile_parts([Point(point) for point in points], geometry_type="Point") | {"zones.prj": prj}
    return builder.build_source(build_zip(parts), "shapefile", **options)


@pytest.mark.parametrize(
    ("srid", "x", "y"),
    [(27700, 530000, 180000), (31467, 3565000, 5935000), (4267, -97.74, 30.27), (2263, 988000, 211000)],
)
@pytest.mark.parametrize("declared_by", ["prj", "member", "option"])
def test_projections_and_datum_shifts_agree_with_postgis(builder, srid, x, y, declared_by):
    crs, point = f"EPSG:{srid}", Point(x, y)
    source_factories = {
        "prj": lambda: builder.build_source(
            build_zip(build_shapefile_parts([point], geometry_type="Point", crs=crs)), "shapefile"
        ),
        "member": lambda: builder.build_source(
            build_geojson(build_feature("01", point), crs=build_named_crs(f"urn:ogc:def:crs:EPSG::{srid}"))
        ),
        "option": lambda: builder.build_source(
            f"code,x,y\n01,{x},{y}\n", "csv", lon_column="x", lat_column="y", crs=crs
        ),
    }
    builder.import_release(source_factories[declared_by]())
    distance = f"ST_Distance(centroid::geography, ST_Transform(ST_Point({x}, {y}, {srid}), 4326)::geography)"
    # The shifts are 30 m and more. The server may have grids that refine them.
    assert builder.query_view(distance, "areas")[0][0] < 8


def test_declared_crs_takes_precedence_and_missing_crs_is_rejected(builder):
    parts = build_shapefile_parts([box(0, 0, 1, 1)])
    declared_source, other_source = (
        builder.build_source(build_zip(parts), "shapefile"),
        builder.build_source("code\nb\n", "csv"),
    )
    builder.import_release(declared_source, other_source, options={"crs": "EPSG:27700"})
    assert builder.get_boundaries()["01"].bounds == (0, 0, 1, 1)
    builder.import_release(builder.build_source(build_zip(parts), "shapefile", crs="+proj=longlat +datum=WGS84"))
    assert "contradicts the option" in builder.assert_import_fails(
        builder.build_source(build_zip(parts), "shapefile", crs="EPSG:27700"), other_source
    )
    assert "contradicts the option" in builder.assert_import_fails(declared_source, options={"crs": "EPSG:27700"})
    del parts["zones.prj"]
    assert "Set the option crs" in builder.assert_import_fails(builder.build_source(build_zip(parts), "shapefile"))


@pytest.mark.parametrize(
    ("crs", "expected"),
    [
        ("EPSG:999999", "not one that PROJ knows"),
        ("+proj=longlat +ellps=bessel", "no datum shift is known"),
        ("+proj=longlat +ellps=bessel +nadgrids=/tmp/other.gsb", "refers to another file"),
    ],
)
def test_unusable_crs_is_rejected(builder, crs, expected):
    assert expected in builder.assert_import_fails(
        builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1)), crs=build_named_crs(crs)))
    )


UNUSABLE_DECLARATIONS = {
    "unknown on GRS 80": build_prj("D_Unknown_based_on_GRS_1980_ellipsoid"),
    "unknown on WGS 84": build_prj("D_unknown", '"WGS_1984",6378137.0,298.257223563'),
    "unknown": build_prj("unknown"),
    "named after its ellipsoid": build_prj("D_GRS_1980"),
    "not registered": build_prj("D_County_Survey"),
    "Bessel": build_prj("D_Bessel_1841", '"Bessel_1841",6377397.155,299.1528128'),
    "outside its area": build_prj("D_OSGB_1936", '"Airy_1830",6377563.396,299.3249646'),
    "local": 'LOCAL_CS["site",UNIT["Meter",1.0]]',
    "malformed": "PROJCS[broken",
}


@pytest.mark.parametrize("prj", UNUSABLE_DECLARATIONS.values(), ids=UNUSABLE_DECLARATIONS)
def test_unusable_declaration_is_rejected_unless_crs_option_is_set(builder, prj):
    assert "Set the option crs" in builder.assert_import_fails(build_point_source(builder, prj, (476000, 4203000)))
    run = builder.import_release(build_point_source(builder, prj, (476000, 4203000), crs="EPSG:2100"))
    expected = "ST_Transform(ST_Point(476000, 4203000, 2100), 4326)::geography"
    assert builder.query_view(f"ST_Distance(centroid::geography, {expected})", "areas")[0][0] < 1
    assert [(shift["name"], shift["accuracy_m"]) for shift in run.metrics["datum_shifts"]] == [
        ("GGRS87 to WGS 84 (1)", 1)
    ]


def test_unnamed_datum_with_towgs84_is_accepted(builder):
    crs = "+proj=tmerc +lon_0=24 +k=0.9996 +x_0=500000 +ellps=GRS80 +towgs84=-199.87,74.79,246.62"
    builder.import_release(
        builder.build_source(build_geojson(build_feature("a", Point(476000, 4203000)), crs=build_named_crs(crs)))
    )
    expected = "ST_Transform(ST_Point(476000, 4203000, 2100), 4326)::geography"
    assert builder.query_view(f"ST_Distance(centroid::geography, {expected})", "areas")[0][0] < 1


def test_datum_shift_is_selected_per_coordinate(builder):
    points = [build_feature("texas", Point(-97.74, 30.27)), build_feature("alaska", Point(-150, 62))]
    run = builder.import_release(
        builder.build_source(build_geojson(*points, crs=build_named_crs("EPSG:4267")), file="nad27.json")
    )
    assert {(shift["artifact"], shift["name"]) for shift in run.metrics["datum_shifts"]} == {
        ("nad27.json", "NAD27 to WGS 84 (6)"),
        ("nad27.json", "NAD27 to WGS 84 (7)"),
    }
    expected = "ST_Transform(ST_Point(-150, 62, 4267), 4326)::geography"
    assert dict(builder.query_view(f"code, ST_Distance(centroid::geography, {expected})", "areas"))["alaska"] < 15


def test_coordinate_outside_every_area_of_use_is_rejected(builder):
    london, offshore, rome = (
        build_feature("a", Point(0, 51.5)),
        build_feature("b", Point(2.5, 52)),
        build_feature("c", Point(12, 42)),
    )
    builder.import_release(builder.build_source(build_geojson(london, offshore, crs=build_named_crs("EPSG:4277"))))
    assert builder.get_centroids()["b"] == pytest.approx((2.498, 52.0005), abs=3e-4)
    error = builder.assert_import_fails(
        builder.build_source(build_geojson(london, rome, crs=build_named_crs("EPSG:4277")))
    )
    assert "feature 2: the position at longitude 12, latitude 42 is outside the area of use" in error


def test_zero_shift_applies_outside_area_of_use_if_any_coordinate_is_inside(builder):
    overseas, paris = build_feature("overseas", Point(55.5, -21)), build_feature("paris", Point(2.35, 48.85))
    builder.import_release(
        builder.build_source(build_geojson(overseas, paris, crs=build_named_crs("EPSG:4258"))), batch_size=1
    )
    assert builder.get_centroids() == {"overseas": (55.5, -21), "paris": (2.35, 48.85)}
    swapped_content = build_geojson(build_feature("paris", Point(48.85, 2.35)), crs=build_named_crs("EPSG:4258"))
    assert "outside the area of use" in builder.assert_import_fails(builder.build_source(swapped_content))
    builder.import_release(
        builder.build_source(build_geojson(overseas, crs=build_named_crs("EPSG:4258")), crs="EPSG:4326")
    )
    assert builder.get_centroids() == {"overseas": (55.5, -21)}


@pytest.mark.parametrize(
    ("code", "point", "expected"),
    [
        (4269, (144.8, 13.5), (144.8, 13.5)),
        (4490, (116.4, 39.9), (116.4, 39.9)),
        # Zone 32 is meant for 6 to 12 degrees east.
        (25832, (900000, 5700000), (14.7406, 51.3102)),
    ],
)
def test_modern_datums_are_unshifted_and_projection_bounds_are_not_enforced(builder, code, point, expected):
    builder.import_release(build_point_source(builder, CRS(code).to_wkt("WKT1_ESRI"), point))
    assert builder.get_centroids()["01"] == pytest.approx(expected, abs=1e-3)


@pytest.mark.parametrize("datum", ["D_unknown", "unknown", "D_Unknown_based_on_WGS84_ellipsoid"])
def test_geographic_crs_with_unnamed_datum_is_rejected(builder, datum):
    prj = (
        f'GEOGCS["GCS_unknown",DATUM["{datum}",SPHEROID["WGS_1984",6378137.0,298.257223563]],'
        'PRIMEM["Greenwich",0.0],UNIT["Degree",0.0174532925199433]]'
    )
    assert "no datum shift is known" in builder.assert_import_fails(build_point_source(builder, prj, (10, 50)))


@pytest.mark.parametrize("code", ["ESRI:102113", "EPSG:3785", "EPSG:3857"])
def test_web_mercator_sphere_is_not_shifted(builder, code):
    point = Transformer.from_crs(4326, 3857, always_xy=True).transform(2.3, 48.8)
    builder.import_release(build_point_source(builder, CRS(code).to_wkt("WKT1_ESRI"), point))
    assert builder.get_centroids()["01"] == pytest.approx((2.3, 48.8))


def test_indirect_shift_is_used_if_direct_one_needs_grid_file(builder):
    builder.import_release(build_point_source(builder, CRS(3399).to_wkt("WKT1_ESRI"), (5411000, 5657000)))
    expected = Transformer.from_crs(3399, 4326, always_xy=True, allow_ballpark=False).transform(5411000, 5657000)
    assert builder.get_centroids()["01"] == pytest.approx(expected, abs=1e-6)


def test_short_spelling_of_etrs89_is_recognized(builder):
    prj = CRS(4258).to_wkt("WKT1_ESRI").replace("ETRS_1989", "ETRS89")
    builder.import_release(build_point_source(builder, prj, (7, 48)))
    assert builder.get_centroids()["01"] == (7, 48)
