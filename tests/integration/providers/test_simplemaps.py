import pytest

from geogenius.errors import ManifestError
from tests.support.files import build_feature, build_geojson, build_zip
from tests.support.simplemaps import CITY_ROW, MILITARY_ZIP_ROW, ZIP_ROW, build_csv

AREA_TYPE_RANKS = {"state": 10, "county": 20, "city": 30, "zip": 40}
DECLARATIONS = {
    "authorities": [{"key": key, "name": key} for key in ("simplemaps", "census", "usps")],
    "area_types": [{"key": key, "rank": rank} for key, rank in AREA_TYPE_RANKS.items()],
}


def omit_columns(row, *columns):
    return {name: value for name, value in row.items() if name not in columns}


def build_city_source(builder, *rows, **options):
    return builder.build_source(build_csv(*rows), "simplemaps", file="uscities.csv", **options)


def build_zip_code_source(builder, *rows, **options):
    return builder.build_source(build_csv(*rows), "simplemaps", file="uszips.csv", **options)


def test_zero_zero_point_is_null_and_counted(builder):
    rows = [ZIP_ROW | {"lat": "0", "lng": "0.0"}, ZIP_ROW | {"zip": "20042", "lng": "0"}]
    run = builder.import_release(build_zip_code_source(builder, *rows), **DECLARATIONS)
    assert [builder.get_centroids()[code] for code in ("20041", "20042")] == [None, (0, 38.9)]
    assert run.metrics["zero_points"] == 1


def test_rows_yield_cities_zip_codes_counties_and_states(builder):
    multi_county_city = CITY_ROW | {"id": "200", "city": "Border", "city_ascii": "Border", "city_alt": "Old Border"}
    multi_county_city |= {"county_fips_all": "08043| 35013||08043", "county_name_all": "Fremont|Doña Ana||Ignored"}
    builder.import_release(
        build_city_source(builder, CITY_ROW, multi_county_city),
        build_zip_code_source(builder, ZIP_ROW, MILITARY_ZIP_ROW),
        **DECLARATIONS,
    )
    assert dict(builder.query_view("area_key, name", "areas")) == {
        "simplemaps:city:100": "Cañon City",
        "simplemaps:city:200": "Border",
        "usps:zip:20041": "Washington",
        "usps:zip:09001": "APO",
        "census:county:08043": "Fremont",
        "census:county:35013": "Doña Ana",
        "census:county:51107": "Loudoun",
        "census:state:CO": "Colorado",
        "census:state:DC": "District of Columbia",
        "census:state:NM": None,
        "census:state:VA": None,
        "usps:state:AE": None,
    }
    assert builder.get_relations() == {
        ("CO", "08043"): "contains",
        ("NM", "35013"): "contains",
        ("VA", "51107"): "contains",
        ("08043", "100"): "contains",
        ("08043", "200"): "overlaps",
        ("35013", "200"): "overlaps",
        ("51107", "20041"): "contains",
        ("AE", "09001"): "contains",
    }
    unofficial_names = {row for row in builder.query_view("name, kind", "area_names") if row[1] != "official"}
    assert unofficial_names == {
        ("Canon City", "alias"),
        ("Old Border", "alias"),
        ("Washington", "mailing"),
        ("APO", "mailing"),
    }
    codes = set(builder.query_view("code_type, code_value", "area_codes"))
    assert codes > {("usps_state", "AE"), ("ansi_state", "VA"), ("county_fips", "35013"), ("usps_zip", "09001")}
    assert ("ansi_state", "AE") not in codes
    assert (builder.get_attributes()["100"], builder.get_attributes()["08043"]) == (CITY_ROW | {"city_alt": None}, {})
    assert [builder.get_centroids()[code] for code in ("100", "08043", "09001")] == [(-105.2, 38.4), None, None]


def test_free_tier_files_saved_by_spreadsheet_are_imported(builder):
    city = omit_columns(CITY_ROW, "county_fips_all", "county_name_all", "city_alt") | {"county_fips": "8043"}
    legacy_zip_row = omit_columns(ZIP_ROW, "county_weights", "county_names_all", "county_fips_all")
    legacy_zip_row |= {
        "zip": "601",
        "county_fips": "1009",
        "county_name": "Blount",
        "all_county_weights": "{'01073':0.5,'01009':99.5}",
    }
    upper_case_city = {name.upper(): value.replace(".", ",") for name, value in city.items()}
    sources = [
        builder.build_source(
            build_csv(upper_case_city, delimiter=";").encode("utf-8-sig"), "simplemaps", file="uscities.csv"
        ),
        builder.build_source(
            build_zip({"uszips.csv": build_csv(legacy_zip_row), "license.txt": ""}),
            "simplemaps",
            file="simplemaps_uszips.zip",
        ),
    ]
    builder.import_release(*sources, **DECLARATIONS)
    assert {pair: kind for pair, kind in builder.get_relations().items() if pair[0].isdigit()} == {
        ("08043", "100"): "contains",
        ("01009", "00601"): "overlaps",
        ("01073", "00601"): "overlaps",
    }
    assert (builder.get_names()["01009"], builder.get_names()["01073"]) == ("Blount", None)
    assert builder.get_centroids()["100"] == (-105.2, 38.4)


def test_county_with_unknown_fips_prefix_has_no_parent_state(builder):
    row = ZIP_ROW | {"county_fips": "64002", "county_fips_all": "64002", "county_weights": '{"64002": 100}'}
    builder.import_release(build_zip_code_source(builder, row), **DECLARATIONS)
    assert builder.get_relations() == {("64002", "20041"): "contains"}


def test_non_census_state_area_type_allows_states_to_require_geometry(builder):
    area_types = [entry | {"requires_geometry": entry["key"] == "state"} for entry in DECLARATIONS["area_types"]]
    declarations = DECLARATIONS | {"area_types": [*area_types, {"key": "postal_region", "rank": 15}]}
    with pytest.raises(ManifestError, match="non_census_state_area_type: 'state' must be"):
        builder.import_release(build_zip_code_source(builder, MILITARY_ZIP_ROW), **declarations)
    states = builder.build_source(
        build_geojson(build_feature("CO", (-109, 37, -102, 41), "State of Colorado")),
        area_type="state",
        authority="census",
    )
    options = {"non_census_state_area_type": "postal_region"}
    builder.import_release(
        states,
        build_city_source(builder, CITY_ROW),
        build_zip_code_source(builder, MILITARY_ZIP_ROW),
        options=options,
        **declarations,
    )
    assert ("usps:postal_region:AE", "usps:zip:09001") in builder.query_view(
        "parent_area_key, child_area_key", "relations"
    )
    assert (builder.get_names()["CO"], builder.find_codes_at(-105, 38)) == ("State of Colorado", ["CO"])


def test_missing_declarations_and_unknown_logical_name_are_rejected(builder):
    with pytest.raises(ManifestError) as error:
        builder.import_release(
            build_city_source(builder, CITY_ROW), builder.build_source("x", "simplemaps", file="other.csv")
        )
    for expected in (
        "area_types: state, county, city",
        "authorities: simplemaps, census, usps",
        "must contain uscities or",
    ):
        assert expected in str(error.value)


@pytest.mark.parametrize(
    ("build_source", "row", "expected"),
    [
        (build_city_source, CITY_ROW | {"id": ""}, "id is blank"),
        (build_city_source, CITY_ROW | {"state_id": " "}, "state_id is blank"),
        (build_city_source, CITY_ROW | {"state_id": "CO."}, "state_id is not two letters"),
        (build_city_source, CITY_ROW | {"county_fips": "08001"}, "county_fips is not among county_fips_all"),
        (
            build_city_source,
            CITY_ROW | {"county_name_all": "A|B"},
            "county_fips_all and county_name_all differ in length",
        ),
        (
            build_city_source,
            CITY_ROW | dict.fromkeys(["county_fips", "county_fips_all", "county_name_all"], ""),
            "names no county",
        ),
        (build_zip_code_source, ZIP_ROW | {"zip": ""}, "zip is blank"),
        (
            build_zip_code_source,
            ZIP_ROW | {"county_names_all": ""},
            "county_fips_all and county_names_all differ in length",
        ),
        (build_zip_code_source, ZIP_ROW | {"county_weights": ""}, "county_weights is blank"),
        (build_zip_code_source, ZIP_ROW | {"county_weights": '["51107"]'}, "county_weights is not a JSON object"),
        (
            build_zip_code_source,
            ZIP_ROW | {"county_weights": '{"51107": 90, "51059": 10}'},
            "the keys of county_weights",
        ),
    ],
)
def test_invalid_row_error_names_rule_and_line(builder, build_source, row, expected):
    error = builder.assert_import_fails(
        build_source(builder, CITY_ROW if build_source is build_city_source else MILITARY_ZIP_ROW, row), **DECLARATIONS
    )
    assert expected in error
    assert "line 3 (" in error
    assert f"city {row['city']}" in error
