"""How rows and sources become areas."""

import shapely
from hypothesis import given, settings
from hypothesis import strategies as st
from shapely import Point

from tests.support.files import build_feature, build_geojson


def test_rows_with_same_code_and_name_merge_into_one_area(builder):
    rows = [
        build_feature("a", (0, 0, 1, 1), size=1),
        build_feature("b", (9, 9, 10, 10)),
        build_feature("a", (5, 0, 6, 1), size=2),
    ]
    run = builder.import_release(
        builder.build_source(build_geojson(*rows, build_feature("a", (1, 0, 2, 1))), attribute_properties=["size"])
    )
    assert builder.get_boundaries()["a"].equals(shapely.box(0, 0, 2, 1) | shapely.box(5, 0, 6, 1))
    assert (builder.get_attributes()["a"], run.metrics["merged"]) == ({"size": 1}, 2)


def test_conflicting_duplicate_rows_are_listed_in_error(builder):
    rows = [
        build_feature("-99", (0, 0, 1, 1), "Norway"),
        build_feature("ok", (3, 3, 4, 4)),
        build_feature("-99", (1, 0, 2, 1), "France"),
    ]
    error = builder.assert_import_fails(builder.build_source(build_geojson(*rows), file="world.json"))
    assert "test:zone:-99: Norway (world.json feature 1), France (world.json feature 3)" in error
    builder.import_release(builder.build_source(build_geojson(*rows), null_values=["-99"]), checks={"max_skipped": 0.7})
    assert list(builder.get_names()) == ["ok"]
    builder.import_release(builder.build_source(build_geojson(*rows), duplicates="merge"))
    assert (builder.get_names()["-99"], builder.get_boundaries()["-99"].area) == ("Norway", 2)


def test_duplicate_rows_without_names_or_at_different_points_fail(builder):
    assert "no name" in builder.assert_import_fails(
        builder.build_source(build_geojson(build_feature("a", name=None), build_feature("a", name=None)))
    )
    distinct_points = build_geojson(build_feature("a", Point(0, 0)), build_feature("a", Point(1, 1)))
    assert "at different points" in builder.assert_import_fails(builder.build_source(distinct_points))
    builder.import_release(builder.build_source(distinct_points, duplicates="merge"))
    assert builder.get_centroids() == {"a": (0, 0)}
    builder.import_release(
        builder.build_source(build_geojson(build_feature("a", Point(1, 1)), build_feature("a", Point(1, 1))))
    )
    assert builder.get_centroids() == {"a": (1, 1)}


def test_later_source_overrides_only_nonempty_values(builder):
    first_geojson = build_geojson(*(build_feature(code, (0, 0, 1, 1), "Old", x=1, y=2) for code in "abc"))
    csv_text = "code,name,x,y,z,lon,lat\na,New,,9,3,50,50\nb,,5,,,,\n"
    point_options = {"lon_column": "lon", "lat_column": "lat"}
    builder.import_release(
        builder.build_source(first_geojson, attribute_properties=["x", "y"], file="z.json"),
        builder.build_source(csv_text, "csv", attribute_columns=["x", "y", "z"], **point_options),
        builder.build_source(
            build_geojson(build_feature("b", (5, 5, 6, 6), None), build_feature("c", None, None)), file="a.json"
        ),
    )
    assert builder.get_names() == {"a": "New", "b": "Old", "c": "Old"}
    assert builder.get_attributes() == {
        "a": {"x": 1, "y": "9", "z": "3"},
        "b": {"x": "5", "y": 2, "z": None},
        "c": {"x": 1, "y": 2},
    }
    assert builder.get_centroids() == {"a": (0.5, 0.5), "b": (5.5, 5.5), "c": (0.5, 0.5)}
    assert (builder.find_codes_at(0.5, 0.5), builder.find_codes_at(5.5, 5.5)) == (["a", "c"], ["b"])
    assert {name for key, name in builder.query_view("area_key, name", "area_names") if key.endswith("a")} == {
        "Old",
        "New",
    }


def test_implied_names_accumulate_without_replacing_own_name(builder):
    csv_text = "code,name,region,region_name\n1,One,n,Norte\n2,Two,n,North\n3,Three,s,Sul\n4,Four,,\n,Skipped,w,West\n"
    implied_areas = [{"area_type": "region", "code_column": "region", "name_column": "region_name"}]
    region_source = builder.build_source("code,name\ns,South\n", "csv", area_type="region")
    run = builder.import_release(region_source, builder.build_source(csv_text, "csv", implied_areas=implied_areas))
    assert dict(builder.query_view("code, name", "areas")).items() >= {"n": "Norte", "s": "South"}.items()
    assert {name for key, name in builder.query_view("area_key, name", "area_names") if "region" in key} == {
        "Norte",
        "North",
        "Sul",
        "South",
    }
    assert builder.get_relations() == dict.fromkeys([("n", "1"), ("n", "2"), ("s", "3")], "contains")
    assert (run.metrics["areas"], run.metrics["without_parent"]) == (6, 1)


def test_implied_code_requires_entry_in_names(builder):
    implied_areas = [{"area_type": "region", "code_property": "group", "names": {"1": "Outer"}, "relation": "overlaps"}]
    builder.import_release(
        builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), group=1)), implied_areas=implied_areas)
    )
    assert (builder.get_names()["1"], builder.get_centroids()["1"], builder.get_relations()) == (
        "Outer",
        None,
        {("1", "a"): "overlaps"},
    )
    error = builder.assert_import_fails(
        builder.build_source(
            build_geojson(build_feature("a", group=1), build_feature("b", group=2)), implied_areas=implied_areas
        )
    )
    assert "feature 2 implies the region '2'" in error


def test_display_name_falls_back_to_alias(builder):
    builder.import_release(builder.build_source("code,name,local\n1,,Caerdydd\n", "csv", alias_columns=["local"]))
    assert builder.get_names() == {"1": "Caerdydd"}


def test_special_characters_are_stored_verbatim(builder):
    special_strings = ["'); DROP TABLE area; --", "a:b:c", "\\N", '"', "\\.", "%s {0}", "two\nlines", "😀"]
    builder.import_release(
        builder.build_source(
            build_geojson(*(build_feature(value, name=value, note=value) for value in special_strings)),
            attribute_properties=["note"],
        )
    )
    assert builder.get_names() == {value: value for value in special_strings}
    assert builder.get_attributes() == {value: {"note": value} for value in special_strings}
    assert {name for (name,) in builder.query_view("name", "area_names")} == set(special_strings)


def test_two_collections_can_have_same_area_key(builder):
    for name in "First", "Second":
        builder.import_release(builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1), name))))
    assert builder.catalog.db.fetch_value("SELECT array_agg(name ORDER BY name) FROM areas_for_point(0.5, 0.5)") == [
        "First",
        "Second",
    ]


def test_requires_geometry_fails_verification_without_boundary(builder):
    source = builder.build_source(build_geojson(build_feature("a", (0, 0, 1, 1)), build_feature("b", Point(0, 0))))
    per_type_requirement = {"area_types": [{"key": "zone", "rank": 1, "requires_geometry": True}]}
    for requirement in per_type_requirement, {"requires_geometry": True}:
        assert "such as test:zone:b" in builder.assert_import_fails(source, reason="VerificationFailed", **requirement)


coordinates = st.integers(0, 5)
geometries = (
    st.none()
    | st.builds(Point, coordinates, coordinates)
    | st.builds(lambda x, y, width: (x, y, x + width, y + 2), coordinates, coordinates, st.integers(1, 3))
)
optional_texts = st.none() | st.sampled_from(["A", "B", "C"])
features = st.builds(
    build_feature,
    st.sampled_from("abcd"),
    geometries,
    optional_texts,
    alias=optional_texts,
    size=optional_texts,
    group=st.sampled_from("xy"),
    label=optional_texts,
)


@settings(max_examples=10)
@given(
    st.lists(
        st.tuples(st.sampled_from(["district", "zone"]), st.lists(features, min_size=1, max_size=7)),
        min_size=1,
        max_size=3,
    ),
    st.integers(1, 3),
)
def test_batch_size_does_not_change_release(builder, layers, batch_size):
    options = {
        "alias_properties": ["alias"],
        "attribute_properties": ["size", "alias"],
        "code_properties": [{"type": "other", "property": "size"}],
        "implied_areas": [
            {"area_type": "region", "code_property": "group", "name_property": "label", "relation": "overlaps"}
        ],
        "duplicates": "merge",
    }
    sources = [builder.build_source(build_geojson(*rows), area_type=area_type, **options) for area_type, rows in layers]
    builder.import_release(*sources)
    expected_contents = builder.get_contents()
    builder.import_release(*sources, batch_size=batch_size)
    assert builder.get_contents() == expected_contents
