import struct

import pytest
from shapely import box

from geogenius.formats import GEOMETRY
from tests.support.files import build_shapefile_parts, build_zip
from tests.support.layers import decode_rings, open_content, read_content

SQUARES = [box(0, 0, 1, 1), box(1, 0, 2, 1)]


def test_malformed_prj_is_reported_as_its_text(tmp_path):
    content = build_zip(build_shapefile_parts(SQUARES) | {"zones.prj": "PROJCS[broken"})
    assert open_content(content, tmp_path).crs == "PROJCS[broken"
    assert read_content(content, tmp_path)["code"].to_list() == ["01", "02"]


OUTER_RING = [(0, 0), (0, 9), (9, 9), (9, 0), (0, 0)]
INNER_RING = [(1, 1), (1, 2), (2, 2), (2, 1), (1, 1)]


@pytest.mark.parametrize(
    "rings",
    [
        [INNER_RING, OUTER_RING],
        [INNER_RING[::-1], [(x + 5, y) for x, y in INNER_RING[::-1]]],
        [OUTER_RING, OUTER_RING, INNER_RING[::-1]],
        [[(3, 3), (4, 4), (3, 3)], OUTER_RING, [(5, 5)]],
        [OUTER_RING, [], INNER_RING],
        [OUTER_RING[:-1], INNER_RING[:-1]],
    ],
    ids=["hole first", "counterclockwise", "repeated", "collapsed", "empty", "unclosed"],
)
def test_every_ring_of_a_record_is_preserved(tmp_path, caplog, rings):
    vertices = [vertex for ring in rings for vertex in ring]
    starts = [sum(map(len, rings[:index])) for index in range(len(rings))]
    record = struct.pack(f"<i4d2i{len(rings)}i", 5, 0, 0, 9, 9, len(rings), len(vertices), *starts)
    record += b"".join(struct.pack("<2d", *vertex) for vertex in vertices)
    parts = build_shapefile_parts(SQUARES[:1])
    word_count = len(record) // 2
    header = parts["zones.shp"][:24] + struct.pack(">i", 54 + word_count) + parts["zones.shp"][28:100]
    parts["zones.shp"] = header + struct.pack(">2i", 1, word_count) + record
    parts["zones.shx"] = parts["zones.shx"][:100] + struct.pack(">2i", 50, word_count)
    actual_rings = decode_rings(read_content(build_zip(parts), tmp_path)[GEOMETRY][0])
    assert sorted(actual_rings) == sorted(rings)
    assert caplog.messages == []
