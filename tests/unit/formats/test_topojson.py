import pytest
import shapely

from geogenius.errors import DataError
from geogenius.formats import GEOMETRY
from tests.support.layers import decode_rings, open_content, read_content
from tests.support.topojson import ARCS, EAST_RING, WEST_RING, build_polygon, build_topology


def read_wkt(content, tmp_path):
    return shapely.to_wkt(shapely.from_wkb(read_content(content, tmp_path)[GEOMETRY].to_numpy())).tolist()


def test_quantized_arcs_are_deltas_and_points_are_not(tmp_path):
    content = build_topology(
        {"type": "MultiPolygon", "arcs": [[[0, -2]]]},
        {"type": "MultiPoint", "coordinates": [[2, 2], [4, 4]]},
        {"type": "LineString", "arcs": [-1]},
        arcs=[[[2, 2], [2, 0], [0, 4]], [[2, 2], [2, 4]]],
        transform={"scale": [0.5, 0.25], "translate": [10, 50]},
    )
    assert read_wkt(content, tmp_path) == [
        "MULTIPOLYGON (((11 50.5, 12 50.5, 12 51.5, 11 50.5)))",
        "MULTIPOINT ((11 50.5), (12 51))",
        "LINESTRING (12 51.5, 12 50.5, 11 50.5)",
    ]


def test_empty_and_collapsed_rings_are_preserved(tmp_path):
    rows = read_content(build_topology({"type": "Polygon", "arcs": [[], [0, -1]]}), tmp_path)
    assert decode_rings(rows[GEOMETRY][0]) == [[], [(1, 0), (1, 1), (1, 0)]]


def test_each_collection_is_a_layer_and_bare_objects_are_another(tmp_path):
    objects = {
        "west": build_polygon(WEST_RING),
        "zones": {"type": "GeometryCollection", "geometries": [build_polygon(WEST_RING, id="own") | {"id": 1}]},
        "east": build_polygon(EAST_RING),
    }
    content = build_topology(objects=objects)
    with pytest.raises(DataError, match="one of: zones, TopoJSON"):
        open_content(content, tmp_path)
    assert read_content(content, tmp_path, layer="Zones")["id"].to_list() == ["own"]
    assert read_content(content, tmp_path, layer="TopoJSON")["id"].to_list() == ["west", "east"]


@pytest.mark.parametrize(
    ("geometry", "members", "expected"),
    [
        (build_polygon([0, 9]), {}, "feature 2 is not valid TopoJSON: it refers to arc 9"),
        (build_polygon([-4]), {}, "feature 2 is not valid TopoJSON: it refers to arc 3"),
        (build_polygon([0, 2]), {}, "arc 2 does not start where the previous arc ends"),
        ({"type": "Polygon", "arcs": [0]}, {}, "feature 2 is not valid TopoJSON"),
        ({"type": "Circle"}, {}, "has the type 'Circle'"),
        ({"arcs": [WEST_RING]}, {}, "has the type None"),
        (build_polygon(EAST_RING), {"arcs": [*ARCS, [[0, "1O"]]]}, "the arc 3 is not valid"),
        (build_polygon(EAST_RING), {"transform": {"scale": [1, 1]}}, "the transform is not valid"),
    ],
)
def test_damaged_topology_is_rejected(tmp_path, geometry, members, expected):
    with pytest.raises(DataError, match=expected):
        read_content(build_topology(build_polygon(WEST_RING), geometry, **members), tmp_path)
