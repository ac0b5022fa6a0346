import pytest
import shapely

from geogenius.errors import DataError
from geogenius.formats import GEOMETRY
from tests.support.kml import build_container, build_kml, build_placemark
from tests.support.layers import decode_rings, open_content, read_content

SQUARE_COORDINATES = "0,0 9,0 9,9 0,9 0,0"


def build_ring(coordinates):
    return f"<LinearRing><coordinates>{coordinates}</coordinates></LinearRing>"


def build_polygon(coordinates=SQUARE_COORDINATES):
    return f"<Polygon><outerBoundaryIs>{build_ring(coordinates)}</outerBoundaryIs></Polygon>"


def read_names(content, tmp_path, **options):
    return read_content(content, tmp_path, **options)["Name"].to_list()


def read_geometry(content, tmp_path):
    return read_content(build_kml(build_placemark("a", content)), tmp_path)[GEOMETRY][0]


def test_layer_includes_nested_containers(tmp_path):
    inner_container = build_container("inner", build_placemark("b"))
    content = build_kml(
        build_container("north", build_placemark("a"), inner_container, build_placemark("c")),
        build_container("north", build_placemark("d")),
        build_container("", build_placemark("e")),
        build_container("empty"),
    )
    with pytest.raises(DataError, match=r"one of: north, north \(#2\), Layer3\. To read them all, set it to 'doc'"):
        open_content(content, tmp_path)
    expected = {"NORTH": "abc", "inner": "b", "north (#2)": "d", "Layer3": "e", "doc": "abcde"}
    assert {layer: "".join(read_names(content, tmp_path, layer=layer)) for layer in expected} == expected


@pytest.mark.parametrize(
    "content",
    [
        build_kml(build_container("f", build_placemark("a")), build_placemark("b")),
        build_kml(build_container("f", build_placemark("a"), build_container("g", build_placemark("b")))),
        f"<kml>{build_placemark('a')}<Document>{build_placemark('b')}</Document></kml>",
        build_kml(build_placemark("a"), build_placemark("b")).replace("<", "<k:").replace("<k:/", "</k:"),
    ],
    ids=["outside", "nested", "no root document", "undeclared prefix"],
)
def test_default_layer_has_every_placemark(tmp_path, content):
    assert read_names(content, tmp_path) == ["a", "b"]


def test_rings_are_preserved_in_order(tmp_path):
    holes = f"<innerBoundaryIs>{build_ring('1,1 2,1 2,2 1,1')}{build_ring('5,5')}{build_ring('')}</innerBoundaryIs>"
    polygon = f"<Polygon>{holes}<outerBoundaryIs>{build_ring('0,0 9,0 9,9')}</outerBoundaryIs></Polygon>"
    assert decode_rings(read_geometry(polygon, tmp_path)) == [
        [(1, 1), (2, 1), (2, 2), (1, 1)],
        [(5, 5)],
        [],
        [(0, 0), (9, 0), (9, 9)],
    ]


@pytest.mark.parametrize(
    "coordinates",
    [
        "\n\t10,50,0\n\t11,50,0\n\t11,51\n\t10,50,0\n",
        "10,50, 11,50, 11,51, 10,50,",
        "10, 50, 0 11, 50, 0 11, 51, 0 10, 50, 0",
        "10 , 50\n11 , 50\n1.1e1 , +51\n10 , 50",
    ],
)
def test_coordinates_may_have_spaces_and_extra_commas(tmp_path, coordinates):
    expected = [[(10, 50), (11, 50), (11, 51), (10, 50)]]
    assert decode_rings(read_geometry(build_polygon(coordinates), tmp_path)) == expected


@pytest.mark.parametrize("invalid_tuple", ["1O,10", "30;10", "10", "10,5,50,5", "nan,1", "1_0,1", "1,2,3;4"])
def test_unreadable_coordinate_is_rejected_if_its_layer_is_read(tmp_path, invalid_tuple):
    invalid_placemark = build_placemark("c", build_polygon(f"0,0 9,0 {invalid_tuple} 0,0"))
    content = build_kml(
        build_container("f", build_placemark("a")), build_container("g", build_placemark("b"), invalid_placemark)
    )
    with pytest.raises(DataError, match=f"feature 2: its coordinates include '{invalid_tuple}'"):
        read_content(content, tmp_path, layer="g")
    assert read_names(content, tmp_path, layer="f") == ["a"]


POINT = "<Point><coordinates>1,2,3</coordinates></Point>"


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (f"<MultiGeometry>{POINT}</MultiGeometry>", "POINT (1 2)"),
        ("<Point><coordinates/></Point>", "POINT EMPTY"),
        (
            f"<MultiGeometry>{POINT}<MultiGeometry>{build_polygon()}</MultiGeometry></MultiGeometry>",
            "GEOMETRYCOLLECTION (POINT (1 2), POLYGON ((0 0, 9 0, 9 9, 0 9, 0 0)))",
        ),
        (
            build_polygon("0,0 1,0 1,1 0,0") + build_polygon("2,0 3,0 3,1 2,0"),
            "MULTIPOLYGON (((0 0, 1 0, 1 1, 0 0)), ((2 0, 3 0, 3 1, 2 0)))",
        ),
        ("<gx:Track><gx:coord>1 2 0</gx:coord><gx:coord>3 4 0</gx:coord></gx:Track>", "LINESTRING (1 2, 3 4)"),
        ("<Model><Location><longitude>1</longitude><latitude>2</latitude></Location></Model>", "POINT (1 2)"),
    ],
)
def test_every_geometry_type_is_read(tmp_path, content, expected):
    assert shapely.from_wkb(read_geometry(content, tmp_path)).wkt == expected


@pytest.mark.parametrize(
    ("declared", "encoding", "name"),
    [("ISO-8859-1", "cp1252", "Œuilly"), ("Shift_JIS", "cp932", "髙森町"), ("UTF-16", "utf-16", "Łódź")],
)
def test_xml_declaration_sets_encoding(tmp_path, declared, encoding, name):
    content = f'<?xml version="1.0" encoding="{declared}"?>{build_kml(build_placemark(name))}'
    assert read_names(content.encode(encoding), tmp_path) == [name]


@pytest.mark.parametrize(
    ("content", "expected"),
    [
        (build_kml(f"<Custom>{build_polygon()}</Custom>"), "a Polygon outside any Placemark"),
        (build_kml(build_placemark("a", build_placemark("b"))), "placemark 1 contains another"),
        (build_kml(build_placemark("a", "<MultiGeometry>" * 900)), "limit of 256"),
        (build_kml(build_placemark("&undefined;")), "undefined entity"),
    ],
    ids=["outside", "nested", "deep", "entity"],
)
def test_structure_that_would_lose_data_is_rejected(tmp_path, content, expected):
    with pytest.raises(DataError, match=expected):
        read_content(content, tmp_path)


@pytest.mark.parametrize("coordinates", ["10,50,0,11,50,0,11,51,0,10,50,0", "10,50,11,50,11,51,10,50"])
def test_ring_with_only_commas_is_split_by_its_closing_vertex(tmp_path, coordinates):
    polygon = shapely.from_wkb(read_geometry(build_polygon(coordinates), tmp_path))
    assert polygon == shapely.Polygon([(10, 50), (11, 50), (11, 51)])
