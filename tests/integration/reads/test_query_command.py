import json

import pytest

from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli

pytestmark = pytest.mark.usefixtures("sample_environment")


@pytest.mark.parametrize(
    ("arguments", "expected"),
    [
        ("point 1 1 -c land --type region", ["w"]),
        ("point -1 -1", []),
        ("near -0.1 1 --limit 1", ["a"]),
        ("code 1000 --within test:region:w", ["1", "3"]),
        ("search springfield --within test:region:e", ["2"]),
        ("children test:region:e --relation overlaps", ["b"]),
        ("ancestors test:zone:2 --depth 2", ["c", "e"]),
        ("related test:zone:2", ["c"]),
        ("resolve --lon -0.1 --lat 1 --name nowhere", ["5"]),
    ],
)
def test_query_subcommand_returns_expected_codes(arguments, expected):
    assert [match["code"] for match in json.loads(invoke_cli("query", *arguments.split(), "--json"))] == expected


def test_query_geometry_requires_one_polygon(tmp_path):
    (path := tmp_path / "shape.json").write_bytes(build_geojson(build_feature("x", (0, 0, 1, 4))))
    header, row = invoke_cli("query", "geometry", path, "-t", "district").splitlines()
    assert header.split()[-4:] == ["OF", "INPUT", "OF", "AREA"] and row.split()[-2:] == ["100.0%", "50.0%"]
    for content in b"{", build_geojson(build_feature("x", (0, 0, 1, 4)), build_feature("y", (0, 0, 1, 4))):
        path.write_bytes(content)
        assert str(path) in invoke_cli("query", "geometry", path, expected_exit_code=1)


@pytest.mark.parametrize(
    ("arguments", "expected_message"),
    [("point 1 1 -c lnad", "similar keys are: land"), ("point 1 1 -t regoin", "region"), ("point 1 91", "latitude")],
)
def test_invalid_query_fails_instead_of_returning_no_matches(arguments, expected_message):
    assert expected_message in invoke_cli("query", *arguments.split(), expected_exit_code=1)


def run_query_points(tmp_path, content, *options, expected_exit_code=0):
    (path := tmp_path / "points.csv").write_bytes(content if isinstance(content, bytes) else content.encode())
    return invoke_cli("query", "points", path, "-c", "land", *options, expected_exit_code=expected_exit_code)


def test_tagging_preserves_input_rows_and_cells(tmp_path):
    points = 'id,Lat,Lng,note\n007,1,1," a, b "\n8,1,4,\n9,,,x\n10,50,50,NA\n11,1,6,\n'
    assert run_query_points(tmp_path, points, "-t", "district", "-t", "region").splitlines() == [
        "id,Lat,Lng,note,region_code,region_name,district_code,district_name",
        '007,1,1," a, b ",w,Westland,a,São Paulo',
        "8,1,4,,e|w,Éastland|Westland,b,100% Pure",
        "9,,,x,,,,",
        "10,50,50,NA,,,,",
        "11,1,6,,e,Éastland,c,'=1+1",
    ]


def test_tagging_reads_cp1252_with_semicolons_and_decimal_commas(tmp_path):
    points = "Kunden\r\n\r\nOrt;X;Y\r\nKöln;6,5;1,5\r\nBonn;n/a;n/a\r\n".encode("cp1252")
    options = "--lon", "x", "--lat", "y", "--encoding", "cp1252", "--null-values", "n/a", "-t", "region"
    assert (
        run_query_points(tmp_path, points, *options)
        == "Ort;X;Y;region_code;region_name\nKöln;6,5;1,5;e;Éastland\nBonn;n/a;n/a;;\n"
    )


@pytest.mark.parametrize(
    ("points", "expected_message"),
    [
        ("a,b\n1,1\n", "--lon"),
        ("lon,lng,lat\n1,1,1\n", "several columns"),
        ("lon,lat\n1,1\n38,-122\n", "line 3"),
        ("lon,lat\n1,1\nx,1\n", "line 3"),
        ("lon,lat,Region_Code\n1,1,x\n", "already has"),
    ],
)
def test_invalid_input_leaves_output_file_unchanged(tmp_path, points, expected_message):
    (output_path := tmp_path / "out.csv").write_text("earlier")
    error = run_query_points(tmp_path, points, "-o", output_path, expected_exit_code=1)
    assert "points.csv" in error and expected_message in error and output_path.read_text() == "earlier"
