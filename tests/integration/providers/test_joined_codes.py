import json
import re

import pytest

from geogenius.errors import ManifestError
from tests.support.files import build_feature, build_geojson

JOINED_CODE_OPTIONS = {"code_column": ["ward", "precinct"]}
COLLIDING_CSV = "ward,precinct,name\n1,11,Central\n2,345,Hill\n11,1,Central\n"


@pytest.mark.parametrize("batch_size", [1, 5000])
@pytest.mark.parametrize("duplicates", ["fail", "merge"])
def test_collision_is_rejected_and_suggested_options_resolve_it(builder, batch_size, duplicates):
    error = builder.assert_import_fails(
        builder.build_source(COLLIDING_CSV, "csv", duplicates=duplicates, **JOINED_CODE_OPTIONS), batch_size=batch_size
    )
    assert "line 2 ('1' + '11') and line 4 ('11' + '1') both give the zone code '111'" in error
    width, separator = map(json.loads, re.search(r'code_width: (\[.*\]) or code_separator: (".*")', error).groups())
    builder.import_release(builder.build_source(COLLIDING_CSV, "csv", code_width=width, **JOINED_CODE_OPTIONS))
    assert set(builder.get_names()) == {"01011", "02345", "11001"}
    builder.import_release(builder.build_source(COLLIDING_CSV, "csv", code_separator=separator, **JOINED_CODE_OPTIONS))
    assert set(builder.get_names()) == {"1-11", "2-345", "11-1"}


def test_collision_in_a_vector_file_is_rejected(builder):
    content = build_geojson(
        build_feature(1, name="Central", precinct=11), build_feature(11, name="Central", precinct=1)
    )
    error = builder.assert_import_fails(builder.build_source(content, code_property=["code", "precinct"]))
    assert "feature 1 ('1' + '11') and feature 2 ('11' + '1')" in error


def test_collision_error_names_both_files(builder):
    source = builder.build_source("ward,precinct,name\n1,11,Central\n", "csv", file="a.csv", **JOINED_CODE_OPTIONS)
    source["artifacts"] += builder.build_source("ward,precinct,name\n11,1,Central\n", "csv", file="b.csv")["artifacts"]
    assert "line 2 of a.csv ('1' + '11') and line 2 of b.csv ('11' + '1')" in builder.assert_import_fails(source)


@pytest.mark.parametrize(("option", "entry"), [("parents", {}), ("implied_areas", {"name_column": "name"})])
def test_collision_between_parents_is_rejected(builder, option, entry):
    content = "code,ward,precinct,name\na,1,11,Central\nb,11,1,Central\n"
    source = builder.build_source(
        content, "csv", **{option: [{"area_type": "district", **JOINED_CODE_OPTIONS, **entry}]}
    )
    assert "both give the district code '111'" in builder.assert_import_fails(source)


@pytest.mark.parametrize("code_width", [[2, 2], 4])
def test_parts_equal_after_padding_do_not_collide(builder, code_width):
    content = "ward,precinct,name\n1,11,Central\n01,11,Central\n"
    builder.import_release(builder.build_source(content, "csv", code_width=code_width, **JOINED_CODE_OPTIONS))
    assert builder.get_names() == {"0111": "Central"}


def test_collision_of_text_parts_suggests_an_unused_separator(builder):
    content = "ward,precinct\na-b,c\na,b-c\n"
    assert 'Set code_separator: "_".' in builder.assert_import_fails(
        builder.build_source(content, "csv", code_separator="-", **JOINED_CODE_OPTIONS)
    )
    builder.import_release(builder.build_source(content, "csv", code_separator="_", **JOINED_CODE_OPTIONS))
    assert set(builder.get_names()) == {"a-b_c", "a_b-c"}


def test_separator_requires_a_width_for_each_field(builder):
    with pytest.raises(ManifestError, match="one number for each field"):
        builder.import_release(
            builder.build_source(COLLIDING_CSV, "csv", code_separator="-", code_width=5, **JOINED_CODE_OPTIONS)
        )
