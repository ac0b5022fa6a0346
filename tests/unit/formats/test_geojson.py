import json

import pytest
import shapely

from geogenius.formats import GEOMETRY
from tests.support.files import build_feature, build_geojson
from tests.support.layers import open_content, read_content

FEATURES = [build_feature("01", (0, 0, 1, 1), "Doña Ana"), build_feature("02", (1, 0, 2, 1), "NA")]


PAGINATION_LINKS = [{"rel": "self", "href": "items"}, {"rel": "next", "href": "items?offset=2"}]


@pytest.mark.parametrize(
    "members",
    [
        {"exceededTransferLimit": False, "properties": {"exceededTransferLimit": False}},
        {"totalFeatures": "unknown", "numberMatched": "unknown", "links": PAGINATION_LINKS[:1]},
        {"numberMatched": 2, "links": PAGINATION_LINKS},
    ],
)
def test_complete_response_is_read(tmp_path, members):
    assert read_content(build_geojson(*FEATURES, **members), tmp_path)["code"].to_list() == ["01", "02"]


@pytest.mark.parametrize("geometry_type", ["Point", "MultiPoint", "LineString", "Polygon", "MultiPolygon"])
def test_empty_coordinates_are_an_empty_geometry(tmp_path, geometry_type):
    rows = read_content(build_geojson(build_feature("a", {"type": geometry_type, "coordinates": []})), tmp_path)
    geometry = shapely.from_wkb(rows[GEOMETRY][0])
    assert (geometry.geom_type, geometry.is_empty) == (geometry_type, True)


def test_linked_crs_is_reported_as_its_text(tmp_path):
    member = {"type": "link", "properties": {"href": "zones.prj"}}
    assert json.loads(open_content(build_geojson(*FEATURES, crs=member), tmp_path).crs) == member
