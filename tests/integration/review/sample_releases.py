"""Two releases with many kinds of change between them, and the location of the optional Census files."""

import pytest
import shapely

from tests.support.docs import ROOT
from tests.support.files import build_feature, build_geojson

CENSUS_DIRECTORY = ROOT.parent / "shared/cases/data"
requires_census_files = pytest.mark.skipif(
    not CENSUS_DIRECTORY.exists(), reason="the Census files are not in ../shared/cases/data"
)
MARKUP_INJECTION = '<script>alert(1)</script><img src=x onerror=alert(2)> | `x` @all \x1b[2J"'


def build_zone(code, shape, name=..., people=1, alias=None, post=None):
    return build_feature(code, shape, name, people=people, alias=alias, post=post)


OLD_ZONES = [
    build_zone("same", (0, 0, 1, 1)),
    build_zone("gone", (1, 0, 2, 1)),
    build_zone("renamed", (2, 0, 3, 1)),
    build_zone("grown", (0, 1, 1, 2)),
    build_zone("nudged", (2, 1, 3, 2)),
    build_zone("adopted", (3, 0, 4, 1)),
    build_zone("counted", (0, 2, 1, 3), alias="Old", post="1"),
    build_zone("hamlet", shapely.Point(1, 3.5)),
    build_zone("village", shapely.Point(2, 3.5)),
]
NEW_ZONES = [
    build_zone("same", shapely.box(0, 0, 1, 1, ccw=False)),
    build_zone("fresh", (1, 0, 2, 1), MARKUP_INJECTION),
    build_zone("renamed", (2, 0, 3, 1), "Better"),
    build_zone("grown", (0, 1, 2, 2)),
    build_zone("nudged", (2, 1, 2.999, 2)),
    build_zone("adopted", (3, 0, 4, 1)),
    build_zone("counted", (0, 2, 1, 3), people=2, alias="New", post="2"),
    build_zone("hamlet", shapely.Point(1, 3.51)),
    build_zone("village", shapely.Point(2, 3.5001)),
    build_zone(None, (5, 5, 6, 6)),
]


def build_sources(builder, zones, border_lon):
    regions = build_geojson(build_feature("w", (0, 0, border_lon, 4)), build_feature("e", (border_lon, 0, 8, 4)))
    options = {
        "attribute_properties": ["people"],
        "alias_properties": ["alias"],
        "code_properties": [{"type": "post", "property": "post"}],
    }
    return builder.build_source(regions, area_type="region"), builder.build_source(build_geojson(*zones), **options)


def import_sample_releases(builder):
    """Publish OLD_ZONES as c/r1, import NEW_ZONES as the candidate c/r2, and return the run of r2."""
    builder.import_release(*build_sources(builder, OLD_ZONES, 4), collection="c", release="r1")
    return builder.import_release(*build_sources(builder, NEW_ZONES, 3), collection="c", release="r2", publish=False)
