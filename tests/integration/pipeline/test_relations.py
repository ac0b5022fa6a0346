import numpy as np
import pytest
import shapely
from hypothesis import given, settings
from hypothesis import strategies as st

from tests.support.files import build_feature, build_geojson

PARENTS = [{"area_type": "region", "code_property": "parent"}]


@pytest.fixture
def regions(builder):
    return builder.build_source(
        build_geojson(build_feature("west", (0, 0, 1, 1)), build_feature("east", (1, 0, 2, 1))), area_type="region"
    )


def build_zone(code, west, east, **properties):
    return build_feature(code, (west, 0.4, east, 0.6), **properties)


def test_relation_type_depends_on_child_coverage(builder, regions):
    zones = [
        build_zone("inside", 0.2, 0.4),
        build_zone("touching", 0.8, 1),
        build_zone("sliver", 0.5, 1.0001),
        build_zone("split", 0.85, 1.05),
    ]
    run = builder.import_release(regions, builder.build_source(build_geojson(*zones, build_zone("disjoint", 5, 6))))
    assert builder.get_relations() == {
        ("west", "inside"): "contains",
        ("west", "touching"): "contains",
        ("west", "sliver"): "contains",
        ("west", "split"): "mostly_contains",
        ("east", "split"): "overlaps",
    }
    assert builder.get_relations("child_coverage")["east", "split"] == pytest.approx(0.25)
    assert builder.get_relations("parent_coverage")["west", "inside"] == pytest.approx(0.04, rel=1e-3)
    assert [pair for pair, is_primary in builder.get_relations("is_primary").items() if not is_primary] == [
        ("east", "split")
    ]
    assert (run.metrics["slivers"], run.metrics["without_parent"]) == (1, 1)


def test_min_overlap_applies_to_either_coverage_and_can_be_zero(builder, regions):
    large_zone = build_feature("huge", (1.5, 0, 90, 9))
    builder.import_release(regions, builder.build_source(build_geojson(large_zone, build_zone("sliver", 0.5, 1.0001))))
    assert builder.get_relations() == {("east", "huge"): "overlaps", ("west", "sliver"): "contains"}
    builder.import_release(
        regions,
        builder.build_source(build_geojson(build_zone("sliver", 0.5, 1.0001), build_zone("touching", 0.8, 1))),
        min_overlap=0,
    )
    assert set(builder.get_relations()) == {("west", "sliver"), ("east", "sliver"), ("west", "touching")}


def test_asserted_parent_overrides_type_and_keeps_measurement(builder, regions):
    zones = [
        build_zone("split", 0.85, 1.05, parent="east"),
        build_zone("sliver", 0.5, 1.0001, parent="east"),
        build_zone("disjoint", 5, 6, parent="west"),
    ]
    builder.import_release(regions, builder.build_source(build_geojson(*zones), parents=PARENTS))
    assert builder.get_relations() == {
        ("east", "split"): "contains",
        ("west", "split"): "overlaps",
        ("east", "sliver"): "contains",
        ("west", "sliver"): "overlaps",
        ("west", "disjoint"): "contains",
    }
    child_coverages = builder.get_relations("child_coverage")
    assert (child_coverages["east", "split"], child_coverages["west", "disjoint"]) == (pytest.approx(0.25), None)
    assert child_coverages["east", "sliver"] == pytest.approx(0.0002, rel=1e-3)


def test_edge_to_unknown_area_fails(builder, regions):
    source = builder.build_source(
        build_geojson(build_zone("a", 0, 1, parent="west"), build_zone("b", 0, 1, parent="north")),
        file="z.json",
        parents=PARENTS,
    )
    assert "test:region:north (z.json feature 2)" in builder.assert_import_fails(regions, source)


@pytest.mark.parametrize("parents", ["a", "ba", "bca"])
def test_relation_cycle_fails(builder, parents):
    rows = [build_feature(code, parent=parent) for code, parent in zip("abc", parents, strict=False)]
    source = builder.build_source(build_geojson(*rows), parents=[{"area_type": "zone", "code_property": "parent"}])
    assert "in a cycle: test:zone:" in builder.assert_import_fails(source)


def test_chain_within_one_type_is_not_a_cycle(builder):
    source = builder.build_source(
        "code,up\na,\nb,a\nc,b\n", "csv", parents=[{"area_type": "zone", "code_column": "up"}]
    )
    builder.import_release(source)
    assert set(builder.get_relations()) == {("a", "b"), ("b", "c")}


POSTGIS_RELATIONS_QUERY = """
WITH shape AS (
  SELECT code, type_rank, geom, ST_Area(ST_Segmentize(geom, 0.01)::geography) AS m2
  FROM release_areas JOIN release_boundaries USING (release_id, area_key) WHERE release_id = %s)
SELECT parent.code, child.code, shared, shared / parent.m2, shared / child.m2
FROM shape parent JOIN shape child ON parent.type_rank < child.type_rank,
     ST_Area(ST_Segmentize(ST_CollectionExtract(ST_Intersection(parent.geom, child.geom), 3), 0.01)::geography) shared
WHERE shared > 1e-6 * child.m2
"""


@settings(max_examples=8)
@given(st.integers(0, 2**32), st.integers(-75, 75))
def test_measured_relations_agree_with_postgis(builder, seed, latitude):
    """Compare on levels that share borders exactly, as real data does, mixed with polygons that are not nested."""
    random = np.random.default_rng(seed)
    extent = shapely.box(10, latitude, 11, latitude + 1)

    def generate_points(count):
        return shapely.points(random.uniform(extent.bounds[:2], extent.bounds[2:], (count, 2)))

    cells = shapely.get_parts(shapely.voronoi_polygons(shapely.multipoints(generate_points(40)), extend_to=extent))
    cells = shapely.segmentize(shapely.intersection(cells, extent), 0.01)
    districts = [shapely.union_all(group) for group in np.array_split(cells, 8)]
    levels = {
        "country": [shapely.union_all(districts), shapely.box(10.5, latitude - 2, 14, latitude + 3)],
        "region": [
            shapely.union_all(districts[:3]),
            shapely.union_all(districts[3:]),
            generate_points(1)[0].buffer(0.3, 100),
        ],
        "district": [*districts, generate_points(1)[0].buffer(0.25).difference(generate_points(1)[0].buffer(0.1))],
        "zone": [*cells, *shapely.buffer(generate_points(10), 0.04)],
    }
    sources = [
        builder.build_source(
            build_geojson(*(build_feature(f"{area_type}{index}", shape) for index, shape in enumerate(shapes))),
            area_type=area_type,
        )
        for area_type, shapes in levels.items()
    ]
    run = builder.import_release(*sources, min_overlap=0)
    expected = {
        (parent, child): measurements
        for parent, child, *measurements in builder.catalog.db.execute(POSTGIS_RELATIONS_QUERY, [run.release_id])
    }
    actual = builder.get_relations("ARRAY[intersection_area_m2, parent_coverage, child_coverage]")
    assert {pair for pair, values in actual.items() if values[2] > 1e-6} == set(expected)
    for pair, values in expected.items():
        assert actual[pair] == pytest.approx(values, rel=1e-3)


def test_two_asserted_containing_parents_of_one_type_fail(builder):
    rows = "code,territory\n1,East\n3,East\n3,West\n"
    implied_area = {"area_type": "region", "code_column": "territory", "name_column": "territory"}
    error = builder.assert_import_fails(
        builder.build_source(rows, "csv", file="t.csv", duplicates="merge", implied_areas=[implied_area])
    )
    assert "test:zone:3 is in test:region:East (t.csv line 3) and in test:region:West (t.csv line 4)" in error
    builder.import_release(
        builder.build_source(rows, "csv", duplicates="merge", implied_areas=[implied_area | {"relation": "overlaps"}])
    )
    assert set(builder.get_relations()) == {("East", "1"), ("East", "3"), ("West", "3")}


def build_stacked_source(builder, area_type, count):
    features = (build_feature(f"{area_type}{index}", (0, 0, 1, 1)) for index in range(count))
    return builder.build_source(build_geojson(*features), area_type=area_type, file=f"{area_type}.json")


@pytest.mark.parametrize("middle_count", [0, 1])
def test_too_many_relations_per_area_fail(builder, middle_count):
    counts = {"region": 500, "district": middle_count, "zone": 500}
    error = builder.assert_import_fails(
        *(build_stacked_source(builder, *entry) for entry in counts.items() if entry[1])
    )
    assert "zone.json: test:zone:zone" in error and "limit is 200 relations per area" in error


def test_one_area_can_overlap_thousands(builder):
    # A sixth of the cells lie outside the strips, so the ranks do not count as reversed.
    cells = (build_feature(f"{x}-{y}", (x, y, x + 1, y + 1)) for x in range(60) for y in range(50))
    strips = (build_feature(f"strip{x}", (x, 0, x + 10, 50)) for x in range(0, 50, 10))
    run = builder.import_release(
        builder.build_source(build_geojson(*cells), area_type="region"), builder.build_source(build_geojson(*strips))
    )
    assert run.metrics["relations"] == 2500
