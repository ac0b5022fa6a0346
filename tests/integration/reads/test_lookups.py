"""Queries by code, name and relation, and resolve, through the Python API and its SQL functions."""

import pytest
import shapely

from geogenius.errors import CatalogError
from tests.integration.reads.sample_reads import get_codes


@pytest.fixture
def reader(sample_catalog):
    return sample_catalog.reader()


def test_match_has_area_fields(reader):
    district, region = reader.areas_for_point(1, 1)
    assert (district.collection_key, district.release_key, district.area_key) == ("land", "r1", "test:district:a")
    assert (district.name, district.type_rank, district.attributes) == ("São Paulo", 20, {"people": 5})
    assert (district.codes, region.codes, region.match_method) == (None, {"iso": ["WL"]}, "containment")
    assert 0 < district.lon < 2 and district.distance_m is None


def test_type_collection_and_limit_filters(sample_catalog, reader):
    assert get_codes(reader.areas_for_point(4, 1, types="region")) == ["e", "w"]
    assert reader.areas_for_point(1, 1, types=[]) == sample_catalog.reader([]).areas_for_point(1, 1) == []
    assert list(map(get_codes, reader.areas_for_points([(9, 9), (1, 1), (1, 1)], types="region"))) == [[], ["w"], ["w"]]
    assert reader.areas_for_points([]) == []
    assert get_codes(reader.areas_for_geometry(shapely.box(3, 1, 5, 2), types="district")) == ["b", "c"]
    assert get_codes(reader.areas_near(1, 1.1, 1e6, types="zone", limit=2)) == ["1", "3"]


def test_areas_by_code_filters_by_code_type_and_parent(reader):
    assert get_codes(reader.areas_by_code("post", "1000")) == ["1", "3"]
    assert get_codes(reader.areas_by_code("district", "a")) == get_codes(reader.areas_by_code(None, "a")) == ["a"]
    assert reader.areas_by_code("region", "a") == reader.areas_by_code("iso", "wl") == []
    assert reader.areas_by_code("post", "1000", parent="test:region:w") == []
    assert get_codes(reader.areas_by_code("post", "1000", parent="test:region:w", parent_max_depth=2)) == ["1", "3"]


@pytest.mark.parametrize(
    ("query", "expected"),
    [
        ("springfield", ["1", "2", "3"]),
        ("  SAO PAULO ", ["a", "4"]),
        ("paulo são", ["4", "a"]),
        ("eastland", ["e", "w"]),
        ("sprngfield", ["1", "2", "3"]),
        ("sp", ["1", "2", "3"]),
        ("strasse", ["4"]),
        ("100%", ["b"]),
        ("upper_", ["3"]),
        ("%", []),
        ("_", []),
        ("s%d", []),
        ("\\", []),
        ("'; DROP TABLE area; --", []),
    ],
)
def test_search_returns_ranked_matches(reader, query, expected):
    assert get_codes(reader.search_areas(query)) == expected


def test_only_exact_name_scores_one(reader):
    assert [match.score for match in reader.search_areas("sao paulo")] == [1, 0.999]


def test_search_applies_filters_before_limit(reader):
    assert get_codes(reader.search_areas("springfield", parent="test:region:e", limit=1)) == ["2"]
    assert get_codes(reader.search_areas("sao paulo", types="zone", limit=1)) == ["4"]


def test_traversal_follows_depth_type_and_relation_filters(reader):
    assert get_codes(reader.children_of("test:region:w")) == ["a", "b"]
    assert get_codes(reader.children_of("test:region:w", max_depth=None)) == ["a", "b", "1", "3", "4"]
    assert get_codes(reader.children_of("test:region:w", max_depth=2, types="zone")) == ["1", "3", "4"]
    assert get_codes(reader.children_of("test:region:w", max_depth=2, relations="contains")) == ["a", "1", "3"]
    assert get_codes(reader.ancestors_of("test:zone:4", max_depth=5)) == ["b", "w"]
    assert get_codes(reader.related_areas("test:district:b")) == ["w", "4"]
    assert reader.children_of("no:such:key") == []


def test_overlapping_child_is_listed_only_with_overlaps_relation(reader):
    assert get_codes(reader.children_of("test:region:e")) == ["c"]
    assert get_codes(reader.children_of("test:region:e", relations=["contains", "overlaps"])) == ["b", "c"]
    assert get_codes(reader.related_areas("test:district:b", relations="overlaps")) == ["e"]


@pytest.mark.parametrize("function_name", ["children_of", "ancestors_of", "related_areas"])
def test_many_variant_equals_single_calls_in_seed_order(sample_catalog, function_name):
    seeds = ["test:region:w", "missing", "test:zone:1", "test:district:b", "test:region:w"]
    expected_rows = [
        (seed, *row)
        for seed in seeds
        for row in sample_catalog.db.execute(f"SELECT * FROM {function_name}(%s)", [seed])
    ]
    assert (
        expected_rows
        and sample_catalog.db.execute(f"SELECT * FROM {function_name}_many(%s)", [seeds]).fetchall() == expected_rows
    )


def test_areas_by_code_many_groups_matches_by_code(sample_catalog, reader):
    matches_by_code = reader.areas_by_code_many("post", ["2000", "9", "1000"])
    assert {seed: get_codes(matches) for seed, matches in matches_by_code.items()} == {
        "2000": ["2"],
        "9": [],
        "1000": ["1", "3"],
    }
    assert sample_catalog.db.fetch_value("SELECT code FROM areas_by_code('post', '2000')") == "2"


@pytest.mark.parametrize(
    ("criteria", "strategies", "method", "expected"),
    [
        ({"lon": 1, "lat": 1, "name": "Nowhere"}, None, "containment", ["a", "w"]),
        ({"lon": 1, "lat": 1, "name": "Nowhere"}, ["name", "containment"], "name", ["5"]),
        ({"lon": 50, "lat": 1, "code_type": "iso", "code_value": "EL"}, None, "code", ["e"]),
        ({"code_value": "?", "name": "Springfield", "parent_area_key": "test:region:e"}, None, "name", ["2"]),
        ({"lon": -0.1, "lat": 1, "name": "zzz"}, None, "proximity", ["a", "w"]),
        ({"lon": 4.5, "lat": 1, "parent_area_key": "test:region:e"}, None, "containment", ["c"]),
        ({"lon": 4.4, "lat": 1, "parent_area_key": "test:region:e"}, None, "proximity", ["c"]),
        ({"lon": 1, "lat": 1, "parent_area_key": "test:region:e"}, None, None, []),
        ({"lon": -0.1, "lat": 1, "radius_m": 10}, None, None, []),
    ],
)
def test_resolve_uses_first_matching_strategy(reader, criteria, strategies, method, expected):
    assert [(match.code, match.match_method) for match in reader.resolve(criteria, strategies=strategies)] == [
        (code, method) for code in expected
    ]


@pytest.mark.parametrize(
    ("call", "expected_message"),
    [
        ("areas_for_point(38, 122)", "longitude"),
        ("areas_for_point(NULL, 1)", "longitude"),
        ("areas_for_point('NaN', 1, '{none}')", "longitude"),
        ("areas_for_points('{1,2}', '{1}')", "same length"),
        ("areas_for_points('{1,NULL}', '{1,1}')", "longitude"),
        ("areas_for_points('{1,181}', '{1,1}')", "longitude"),
        ("areas_near(1, 1, 0)", "above 0"),
        ("areas_near(1, 1, 'NaN')", "above 0"),
        ("areas_near(1, 1, 5, result_limit => 0)", "1 or more"),
        ("areas_for_geometry(NULL)", "polygon"),
        ("areas_for_geometry('SRID=4326;POINT(1 1)')", "polygon"),
        ("areas_for_geometry('POLYGON((0 0,1 0,1 1,0 0))')", "SRID 0"),
        ("areas_for_geometry('SRID=4326;POLYGON((0 0,1 1,1 0,0 1,0 0))')", "ST_MakeValid"),
        ("areas_for_geometry(ST_MakeEnvelope(0, 0, 5e5, 5e5, 4326))", "longitude"),
        ("areas_for_geometry(ST_MakeEnvelope(-179, 0, 179, 1, 4326))", "181 for -179"),
        ("areas_for_geometry('SRID=4326;LINESTRING(179 1,180 1,-180 1,-179 1)')", "181 for -179"),
        ("""resolve('{"lon": "x", "lat": "30"}')""", "lon must be a number"),
        ("search_areas(' ')", "blank"),
        ("search_areas(NULL)", "blank"),
        ("children_of(NULL)", "null"),
        ("children_of_many('{a,NULL}')", "null"),
        ("areas_by_code('zone', NULL)", "null"),
        ("areas_by_code('zone', '1', parent_max_depth => 0)", "1 or more"),
        ("areas_by_code_many('post', NULL)", "null"),
        ("ancestors_of('a', max_depth => 0)", "1 or more"),
        ("related_areas('a', '{inside}')", "relation types"),
        ("""resolve('{"lon": 1}')""", "both"),
        ("""resolve('{"nmae": "x"}')""", "no keys but"),
        ("resolve('{}', strategies => '{guess}')", "strategies are"),
    ],
)
def test_invalid_arguments_are_rejected(sample_catalog, call, expected_message):
    with pytest.raises(CatalogError, match=expected_message):
        sample_catalog.db.execute(f"SELECT * FROM {call}")


def test_match_lists_all_codes_by_type(builder):
    rows = 'code,name,old,new,iso\n1,One,"b""\\",a,é\n'
    code_columns = [
        {"type": "post", "column": "old"},
        {"type": "post", "column": "new"},
        {"type": "iso", "column": "iso"},
    ]
    builder.import_release(builder.build_source(rows, "csv", code_columns=code_columns))
    [match] = builder.catalog.reader().areas_by_code("iso", "é")
    assert match.codes == {"post": ["a", 'b"\\'], "iso": ["é"]}
