import json

import pytest

from tests.support.files import build_feature, build_geojson, build_zip

FEATURES = [build_feature("01", (0, 0, 1, 1), "Doña Ana"), build_feature("02", (1, 0, 2, 1), "NA")]
VALID_GEOJSON = build_geojson(*FEATURES).decode()
FEATURE_LINES = [json.dumps(entry) for entry in FEATURES]


@pytest.mark.parametrize(
    ("content", "options"),
    [
        (VALID_GEOJSON.encode("utf-8-sig"), {}),
        (VALID_GEOJSON.encode("utf-16"), {}),
        (VALID_GEOJSON.encode("cp1252"), {"encoding": "windows-1252"}),
        (json.dumps(json.loads(VALID_GEOJSON), indent="\t", sort_keys=True).replace("\n", "\r\n"), {}),
        (VALID_GEOJSON.replace('"code"', '"CODE"').replace('"name"', '" Name "'), {}),
        ("\n".join(FEATURE_LINES) + "\n\n", {}),
        ("".join(f"\x1e{line}\n" for line in FEATURE_LINES), {}),
        (
            build_zip({"export/zones.GeoJSON": VALID_GEOJSON, "__MACOSX/export/._zones.GeoJSON": b"\0", "README": "x"}),
            {},
        ),
    ],
    ids=["bom", "utf-16", "cp1252", "pretty", "recased", "lines", "rfc8142", "zipped"],
)
def test_serialization_variants_import_identically(builder, content, options):
    builder.import_release(builder.build_source(content, **options))
    assert builder.get_names() == {"01": "Doña Ana", "02": "NA"}
    assert builder.find_codes_at(1.5, 0.5) == ["02"]


def test_values_keep_their_types(builder):
    codes = [6.0, 7, "08", 1.5, 12345678901234567890, " padded ", None, "", True, [], {}]
    attributes = {"when": "2026-01-15T00:00:00+01:00", "nested": {"a": [1, None]}, "size": 2**53 + 1, "raw": " x "}
    features = [build_feature(code, name=None, **attributes) for code in codes]
    run = builder.import_release(builder.build_source(build_geojson(*features), attribute_properties=list(attributes)))
    assert builder.get_attributes() == dict.fromkeys(
        ["6", "7", "08", "1.5", "12345678901234567890", "padded", "true"], attributes
    )
    assert (run.metrics["skipped_by_cause"], run.metrics["unnamed"]) == ({"no_code": 4}, 7)


def test_fields_include_feature_id_and_properties_of_later_batches(builder):
    features = [{"type": "Feature", "id": number, "properties": [], "geometry": None} for number in range(3)]
    features[2]["properties"] = {"label": "Last"}
    builder.import_release(
        builder.build_source(build_geojson(*features), code_property="id", name_property="label"), batch_size=1
    )
    assert builder.get_names() == {"0": None, "1": None, "2": "Last"}


@pytest.mark.parametrize(
    ("content", "options", "expected"),
    [
        (VALID_GEOJSON[:-30], {}, "truncated"),
        ("\n".join(FEATURE_LINES)[:-5], {}, "truncated"),
        (VALID_GEOJSON.replace('}, {"type": "Feature"', '}\n\n {"type": "Feature"'), {}, "line 3"),
        (VALID_GEOJSON.encode("cp1252"), {}, "line 1 is not utf-8 text. Set the option encoding"),
        (VALID_GEOJSON, {"encoding": "latin-1"}, "the file's text is UTF-8"),
        (VALID_GEOJSON.encode("utf-8-sig"), {"encoding": "latin-1"}, "byte order mark"),
        (VALID_GEOJSON, {"name_property": "title"}, "no field 'title'. Its fields are: code, name"),
        (VALID_GEOJSON.replace("[2.0, 0.0]", '["2", 0]', 1), {}, "feature 2 is not valid GeoJSON"),
        (VALID_GEOJSON.replace("Polygon", "Circle"), {}, "feature 1 is not valid GeoJSON"),
        (build_geojson(build_feature(1e19)), {}, "has lost digits"),
        (build_geojson(build_feature("a", name="x\0y")), {}, "NUL"),
        (build_geojson(build_feature("a", note="\0")), {"attribute_properties": ["note"]}, "NUL"),
        (build_geojson(build_feature("a" * 501, name="x")), {}, "1 to 500 characters"),
        (build_geojson(), {}, "yields no area"),
        (build_geojson(build_feature(None), build_feature("")), {}, "yields no area from its 2 rows"),
        (build_geojson(FEATURES[0] | {"crs": "EPSG:3857"}), {}, "feature 1 has a crs of its own"),
        ('{"type": "Polygon", "coordinates": []}', {}, "Supply a GeoJSON FeatureCollection"),
        ("<!DOCTYPE html><html>Not found</html>", {}, "XML or HTML page"),
        ("code,name\n1,a\n", {}, "reads only: GeoJSON"),
        (build_zip({"zones.geojson": ""}), {}, "the file is empty"),
    ],
    ids=lambda value: str(value)[:15],
)
def test_invalid_file_error_names_file_and_cause(builder, content, options, expected):
    error = builder.assert_import_fails(builder.build_source(content, file="zones.geojson", **options))
    assert "zones.geojson" in error
    assert expected in error


PAGINATION_LINKS = [{"rel": "self", "href": "items"}, {"rel": "next", "href": "items?offset=2"}]


@pytest.mark.parametrize(
    ("members", "expected"),
    [
        ({"exceededTransferLimit": True}, "sets exceededTransferLimit"),
        ({"properties": {"exceededTransferLimit": True}}, "sets exceededTransferLimit"),
        ({"numberMatched": 5, "numberReturned": 2}, "2 features, and numberMatched is 5"),
        ({"numberMatched": "unknown", "totalFeatures": "5"}, "2 features, and totalFeatures is 5"),
        ({"numberReturned": 3}, "numberReturned is 3"),
        ({"numberMatched": "unknown", "links": PAGINATION_LINKS}, "a link to the next page"),
    ],
)
def test_paginated_response_is_rejected(builder, members, expected):
    assert expected in builder.assert_import_fails(builder.build_source(build_geojson(*FEATURES, **members)))


def test_error_response_is_rejected_with_server_message(builder):
    response = json.dumps({"error": {"code": 499, "message": "Token Required", "details": []}})
    assert "error response: 'Token Required'" in builder.assert_import_fails(builder.build_source(response))


@pytest.mark.parametrize("number", [float("nan"), float("inf"), float("-inf")])
def test_non_finite_number_is_a_null_property_and_an_invalid_coordinate(builder, number):
    name = 'NaN \\" -Infinity'
    builder.import_release(
        builder.build_source(build_geojson(build_feature("01", name=name, size=number)), attribute_properties=["size"])
    )
    assert (builder.get_names(), builder.get_attributes()) == ({"01": name}, {"01": {"size": None}})
    content = build_geojson(FEATURES[0], build_feature("02", {"type": "Point", "coordinates": [1, number]}))
    assert "feature 2 is not valid GeoJSON: Expected a finite number" in builder.assert_import_fails(
        builder.build_source(content)
    )


@pytest.mark.parametrize(
    ("number_text", "expected"),
    [
        ("123456789012345678901234567890", "123456789012345678901234567890"),
        ("622236750694711297.0", "622236750694711297"),
        ("1234567890123456.789", "1234567890123456.789"),
        ("0.10000000000000001", "0.1"),
    ],
)
def test_wide_numbers_keep_their_digits(builder, number_text, expected):
    content = build_geojson(build_feature("#", name="x", size="#")).decode().replace('"#"', number_text)
    builder.import_release(builder.build_source(content, attribute_properties=["size"]))
    assert builder.query_view("code, attributes ->> 'size'", "areas") == [(expected, expected)]
