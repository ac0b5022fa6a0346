"""A small release, and a call of each SQL read function that matches one of its areas."""

from tests.support.files import build_feature, build_geojson

# The closing parenthesis is omitted, so that a test can append arguments.
READ_CALLS = [
    "areas_for_point(0.5, 0.5",
    "areas_for_points('{0.5}', '{0.5}'",
    "areas_for_geometry(ST_MakeEnvelope(0, 0, 1, 1, 4326)",
    "areas_near(0.5, 0.5, 10",
    "areas_by_code('zone', 'z'",
    "areas_by_code_many('zone', '{z}'",
    "search_areas('Area z'",
    "children_of('test:region:r'",
    "children_of_many('{test:region:r}'",
    "ancestors_of('test:zone:z'",
    "ancestors_of_many('{test:zone:z}'",
    "related_areas('test:zone:z'",
    "related_areas_many('{test:zone:z}'",
    """resolve('{"code_value": "z"}'""",
]


def import_sample_release(builder, release, collection="c", **manifest_fields):
    region, zone = (build_geojson(build_feature(code, (0, 0, 1, 1))) for code in "rz")
    sources = builder.build_source(region, area_type="region"), builder.build_source(zone)
    return builder.import_release(*sources, collection=collection, release=release, **manifest_fields)


def get_codes(matches):
    return [match.code for match in matches]
