from tests.support.topojson import EAST_RING, WEST_RING, build_polygon, build_topology


def test_values_keep_their_types(builder):
    values = [("11-01-02", "Harbour", "2026/01/15"), ("35-12-28", 12, 7), (2, "12:30", {"a": [1]})]
    geometries = [build_polygon(WEST_RING, code=code, name=name, extra=extra) for code, name, extra in values]
    builder.import_release(builder.build_source(build_topology(*geometries), "gdal", attribute_properties=["extra"]))
    assert builder.get_names() == {"11-01-02": "Harbour", "35-12-28": "12", "2": "12:30"}
    assert builder.get_attributes() == {str(code): {"extra": extra} for code, _, extra in values}


def test_nested_collections_and_null_geometries_are_features(builder):
    members = [
        build_polygon(WEST_RING),
        {"type": None},
        {"type": "GeometryCollection", "geometries": [build_polygon(EAST_RING)]},
    ]
    collection = {"type": "GeometryCollection", "id": "a", "geometries": members}
    builder.import_release(
        builder.build_source(build_topology(collection, {"type": None, "id": 7}), "gdal", code_property="id")
    )
    assert sorted(builder.get_names()) == ["7", "a"]
    assert {code: boundary.area for code, boundary in builder.get_boundaries().items()} == {"a": 2}
