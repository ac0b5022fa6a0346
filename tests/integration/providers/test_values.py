"""Rules for field names and values that apply to every format."""

import json

import pytest
from shapely import box

from geogenius.errors import DataError
from geogenius.formats.fields import FieldSelection
from tests.support.files import build_feature, build_geojson, build_shapefile_parts, build_zip, write_with_gdal
from tests.support.layers import read_content

SQUARE = box(0, 0, 1, 1)


def build_source(builder, file_format, values, attributes=(), code_field="code"):
    """Return a source with one row, whose fields hold the strings in `values`."""
    if file_format == "csv":
        text = f"{','.join(values)}\n{','.join(values.values())}\n"
        return builder.build_source(text, "csv", code_column=code_field, attribute_columns=list(attributes))
    fields = {name: [value] for name, value in values.items()}
    if file_format == "shp":
        content = build_zip(build_shapefile_parts([SQUARE], fields))
    else:
        driver = "LIBKML" if file_format == "kml" else None
        content = write_with_gdal(f"a.{file_format}", [SQUARE], fields, driver=driver)[f"a.{file_format}"]
    return builder.build_source(content, "gdal", code_property=code_field, attribute_properties=list(attributes))


FORMATS = ["csv", "geojson", "shp", "gpkg", "fgb", "kml"]


@pytest.mark.parametrize("file_format", FORMATS)
def test_blank_attribute_is_null(builder, file_format):
    values = {"code": "01", "empty": "", "spaces": "  ", "zero": "0"}
    builder.import_release(build_source(builder, file_format, values, ["empty", "spaces", "zero"]))
    assert builder.get_attributes() == {"01": {"empty": None, "spaces": None, "zero": "0"}}


@pytest.mark.parametrize("file_format", FORMATS)
def test_field_names_match_literally(builder, file_format):
    values = {"code": "01", "*": "é", "^a$": "y", "a": "z"}
    builder.import_release(build_source(builder, file_format, values, ["*", "^a$"]))
    assert builder.get_attributes() == {"01": {"*": "é", "^a$": "y"}}
    builder.import_release(build_source(builder, file_format, values, code_field="*"))
    assert list(builder.get_names()) == ["é"]


def test_reserved_field_name_is_rejected_only_if_it_is_read(builder):
    values = {"code": "01", "@row": "x"}
    assert "'@row' is reserved" in builder.assert_import_fails(build_source(builder, "geojson", values, ["@row"]))
    builder.import_release(build_source(builder, "geojson", values))
    assert list(builder.get_names()) == ["01"]


@pytest.mark.parametrize(("value", "description"), [({"fi": "Koivula"}, "an object"), (["a", "b"], "a list")])
def test_nested_value_is_accepted_as_attribute_and_rejected_as_code_or_name(builder, tmp_path, value, description):
    content = build_geojson(build_feature("01", label="x"), build_feature("02", label=value))
    expected = f"feature 2: the field 'label' holds {description}"
    for option in "code_property", "name_property":
        assert expected in builder.assert_import_fails(builder.build_source(content, **{option: "label"}))
    with pytest.raises(DataError, match=expected):
        read_content(content, tmp_path, FieldSelection(["label"], attributes=["label"], text_fields=["label"]))
    builder.import_release(builder.build_source(content, attribute_properties=["label"]))
    assert builder.get_attributes()["02"] == {"label": value}
    assert read_content(content, tmp_path)["label"].to_list() == ["x", None]


def build_nested_source(builder, depth):
    content = build_geojson(build_feature("01", tree="#")).decode().replace('"#"', "[" * depth + "]" * depth)
    return builder.build_source(content, attribute_properties=["tree"])


@pytest.mark.parametrize("depth", [65, 900, 100_000])
def test_attribute_exceeding_depth_limit_is_rejected(builder, depth):
    assert "64 levels" in builder.assert_import_fails(build_nested_source(builder, depth))


def test_attribute_at_the_depth_limit_is_kept(builder):
    builder.import_release(build_nested_source(builder, 64))
    assert json.dumps(builder.get_attributes()["01"]["tree"]) == "[" * 64 + "]" * 64
