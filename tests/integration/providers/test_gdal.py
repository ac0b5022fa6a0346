import json
import math
import struct

import numpy as np
import pytest
from shapely import box

from geogenius.formats.geopackage import GeoPackageLayer
from tests.support.files import build_shapefile_parts, build_zip, write_with_gdal
from tests.support.geopackage import SQUARES, build_gdal_file, build_geopackage, edit_geopackage
from tests.support.layers import read_content

TOPOLOGY = {
    "type": "Topology",
    "transform": {"scale": [0.5, 0.5], "translate": [0, 0]},
    "arcs": [[[0, 0], [2, 0], [0, 2], [-2, 0], [0, -2]], [[2, 0], [2, 0], [0, 2], [-2, 0], [0, -2]]],
    "objects": {
        "zones": {
            "type": "GeometryCollection",
            "geometries": [
                {
                    "type": "Polygon",
                    "arcs": [[arc_index]],
                    "properties": {"code": f"0{arc_index + 1}", "name": f"Área {arc_index + 1}"},
                }
                for arc_index in (0, 1)
            ],
        }
    },
}


FILE_FACTORIES = {
    "gpkg": lambda: build_gdal_file("a.gpkg"),
    "zipped gpkg": lambda: build_zip({"a/b.gpkg": build_gdal_file("a.gpkg"), "metadata.json": "{}"}),
    "fgb": lambda: build_gdal_file("a.fgb"),
    "sequence": lambda: build_gdal_file("a.geojsons"),
    "geojson": lambda: build_gdal_file("a.geojson"),
    "topojson": lambda: json.dumps(TOPOLOGY),
    "gdb": lambda: build_zip(write_with_gdal("a.gdb", SQUARES, driver="OpenFileGDB", geometry_type="MultiPolygon")),
    "kml": lambda: build_gdal_file("a.kml", driver="LIBKML"),
    "kmz": lambda: build_zip({"doc.kml": build_gdal_file("a.kml", driver="LIBKML")}),
    "shapefile": lambda: build_zip(build_shapefile_parts(SQUARES)),
}


@pytest.mark.parametrize("file_format", FILE_FACTORIES)
def test_every_format_imports_the_same_areas(builder, file_format):
    builder.import_release(builder.build_source(FILE_FACTORIES[file_format](), "gdal"), batch_size=1)
    assert builder.get_names() == {"01": "Área 1", "02": "Área 2"}
    assert builder.get_boundaries()["02"].hausdorff_distance(SQUARES[1]) < 1e-8


@pytest.mark.parametrize("file_format", FILE_FACTORIES)
def test_truncated_file_of_any_format_is_rejected(builder, file_format):
    content = FILE_FACTORIES[file_format]()
    error = builder.assert_import_fails(builder.build_source(content[: len(content) * 19 // 20], "gdal", file="cut"))
    assert "cut: " in error
    assert "truncated" in error or "can be read" in error


def test_sources_can_read_different_layers_of_one_artifact(builder):
    content = build_gdal_file("a.gpkg", layers=["regions", "zones"])
    assert "one of: regions, zones" in builder.assert_import_fails(builder.build_source(content, "gdal"))
    regions = builder.build_source(content, "gdal", file="both.gpkg", layer="regions", area_type="region")
    run = builder.import_release(
        regions, builder.build_source(content, "gdal", file="both.gpkg", layer="ZONES", code_property="fid")
    )
    assert builder.get_relations() == {("01", "1"): "contains", ("02", "2"): "contains"}
    assert run.metrics["artifacts"] == 1


def test_attributes_keep_their_types(builder):
    fields = {"code": [2**53 + 1], "share": [0.25], "open": [True], "since": np.array(["2026-01-15"], "datetime64[D]")}
    builder.import_release(
        builder.build_source(
            build_gdal_file("a.gpkg", SQUARES[:1], fields), "gdal", attribute_properties=["share", "open", "since"]
        )
    )
    assert builder.get_attributes() == {"9007199254740993": {"share": 0.25, "open": True, "since": "2026-01-15"}}


def test_curves_are_linearized(builder):
    circle = struct.pack("<BIIBII10d", 1, 10, 1, 1, 8, 5, 1, 0, 0, 1, -1, 0, 0, -1, 1, 0)
    builder.import_release(builder.build_source(build_gdal_file("a.gpkg", [box(5, 5, 6, 6), circle, None]), "gdal"))
    assert {code: boundary.area for code, boundary in builder.get_boundaries().items()} == {
        "01": 1,
        "02": pytest.approx(math.pi, rel=0.01),
    }


def test_geopackage_with_undefined_crs_requires_crs_option(builder):
    assert "Set the option crs" in builder.assert_import_fails(
        builder.build_source(build_gdal_file("a.gpkg", crs=None), "gdal")
    )


def test_geopackage_layer_that_is_a_view_is_rejected(builder, tmp_path):
    script = "ALTER TABLE a RENAME TO stored; CREATE VIEW a AS SELECT * FROM stored"
    assert "is a view" in builder.assert_import_fails(
        builder.build_source(edit_geopackage(build_gdal_file("a.gpkg", SPATIAL_INDEX="NO"), tmp_path, script), "gdal")
    )


def test_corrupt_geopackage_geometry_is_rejected(builder, tmp_path):
    script = "UPDATE a SET geom = substr(geom, 1, 60) WHERE fid = 2"
    assert "feature 2" in builder.assert_import_fails(
        builder.build_source(edit_geopackage(build_gdal_file("a.gpkg", SPATIAL_INDEX="NO"), tmp_path, script), "gdal")
    )


DECLARE_JSON_FIELD = """
    ALTER TABLE a ADD extra TEXT;
    CREATE TABLE gpkg_data_columns (table_name, column_name, name, title, description, mime_type, constraint_name);
    INSERT INTO gpkg_data_columns (table_name, column_name, mime_type) VALUES ('a', 'extra', 'application/json');
"""


def test_geopackage_values_are_preserved(builder, tmp_path):
    script = f"""{DECLARE_JSON_FIELD}
        ALTER TABLE a ADD size INTEGER; ALTER TABLE a ADD seen DATETIME; ALTER TABLE a ADD note TEXT;
        UPDATE a SET size = 9007199254740993, seen = '2026-01-15T03:04:05+02:00', note = ' ',
            extra = '{{"a": [1, null]}}' WHERE fid = 1;
    """
    expected = {"size": 2**53 + 1, "seen": "2026-01-15T03:04:05+02:00", "note": None, "extra": {"a": [1, None]}}
    builder.import_release(
        builder.build_source(build_geopackage(tmp_path, script), "gdal", attribute_properties=list(expected))
    )
    assert (builder.get_attributes()["01"], builder.get_attributes()["02"]) == (expected, dict.fromkeys(expected))


def test_dates_and_booleans_can_be_codes_and_names(builder):
    fields = {"code": np.array(["2026-01-15"], "datetime64[D]"), "name": [True]}
    builder.import_release(builder.build_source(build_gdal_file("a.gpkg", SQUARES[:1], fields), "gdal"))
    assert builder.get_names() == {"2026-01-15": "true"}


@pytest.mark.parametrize(
    ("value", "options", "expected"),
    [
        ('{"fi": "Koivula"}', {"name_property": "extra"}, "feature 3: the field 'extra' holds an object"),
        ("[" * 900 + "]" * 900, {"attribute_properties": ["extra"]}, "limit of 64 levels"),
    ],
    ids=["object", "deep"],
)
def test_json_field_is_validated_like_geojson_property(builder, tmp_path, value, options, expected):
    content = build_geopackage(tmp_path, f"{DECLARE_JSON_FIELD} UPDATE a SET extra = '{value}' WHERE fid = 3")
    assert expected in builder.assert_import_fails(builder.build_source(content, "gdal", **options))


@pytest.mark.parametrize(
    ("field_type", "stored", "expected"),
    [("INTEGER", "'2A004'", "2A004"), ("MEDIUMINT", "5000000000", 5000000000), ("REAL", "''", None)],
)
def test_value_that_does_not_fit_its_column_type_is_not_cast(builder, tmp_path, field_type, stored, expected):
    script = f"""
        ALTER TABLE a ADD extra {field_type}; DELETE FROM a WHERE fid IN (1, 2);
        UPDATE a SET extra = 7 WHERE fid = 3; UPDATE a SET extra = {stored} WHERE fid = 5;
    """
    builder.import_release(
        builder.build_source(build_geopackage(tmp_path, script), "gdal", attribute_properties=["extra"]), batch_size=2
    )
    assert builder.get_attributes() == {"03": {"extra": 7}, "04": {"extra": None}, "05": {"extra": expected}}


def test_data_loss_warning_fails_import_only_for_selected_field(builder, tmp_path, capfd, monkeypatch):
    # An invalid date makes GDAL warn. The reader normally restores that value, and ignores the warning.
    monkeypatch.setattr(GeoPackageLayer, "ignored_messages", ())
    content = build_geopackage(tmp_path, "ALTER TABLE a ADD extra DATE; UPDATE a SET extra = 'unknown' WHERE fid = 5")
    error = builder.assert_import_fails(
        builder.build_source(content, "gdal", attribute_properties=["extra"]), batch_size=2
    )
    assert "Invalid content for record 5" in error
    assert read_content(content, tmp_path).height == 5
    builder.import_release(builder.build_source(content, "gdal"))
    assert len(builder.get_names()) == 5
    assert "Warning 1" not in capfd.readouterr().err


@pytest.mark.parametrize(("field_type", "valid"), [("DATE", "2020-02-29"), ("DATETIME", "2020-02-29T10:00:00Z")])
def test_invalid_date_is_not_replaced(builder, tmp_path, field_type, valid):
    values = [valid, valid.replace("29", "30"), 1577836800, "unknown", ""]
    updates = "".join(f"UPDATE a SET since = {value!r} WHERE fid = {fid};" for fid, value in enumerate(values, 1))
    content = build_geopackage(tmp_path, f"ALTER TABLE a ADD since {field_type}; {updates}")
    builder.import_release(builder.build_source(content, "gdal", attribute_properties=["since"]))
    assert [attributes["since"] for _, attributes in sorted(builder.get_attributes().items())] == [*values[:-1], None]
