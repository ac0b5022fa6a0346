"""The checks that fail verification, and that need no live release to compare with."""

import pytest

from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli

VERIFICATION_FAILURE = {"reason": "VerificationFailed", "collection": "c"}


def build_zones(builder, zone_count, uncoded_count=0, **options):
    codes = [f"z{index}" for index in range(zone_count)] + [None] * uncoded_count
    features = (build_feature(code, (index, 0, index + 1, 1)) for index, code in enumerate(codes))
    return builder.build_source(build_geojson(*features), **options)


@pytest.mark.parametrize(
    ("counts", "expected_message"),
    [
        ({"zone": 4}, "'zone' has 3 areas, and checks.counts expects 4"),
        ({"zone": {"min": 4}}, "expects at least 4"),
        ({"zone": {"max": 2}}, "expects from 0 to 2"),
        ({"region": 1}, "'region' has 0 areas"),
    ],
)
def test_unexpected_count_fails_with_actual_and_expected_count(builder, counts, expected_message):
    assert expected_message in builder.assert_import_fails(
        build_zones(builder, 3), checks={"counts": counts}, **VERIFICATION_FAILURE
    )


def test_count_bounds_are_inclusive(builder):
    for expected in 3, {"min": 3, "max": 3}, {"min": 3, "max": None}:
        run = builder.import_release(build_zones(builder, 3), checks={"counts": {"zone": expected, "region": 0}})
        assert run.verification["ok"]


def test_max_skipped_applies_to_each_source(builder):
    sources = build_zones(builder, 20), build_zones(builder, 1, uncoded_count=2)
    error = builder.assert_import_fails(*sources, **VERIFICATION_FAILURE)
    assert "2 of the 3 rows of source 'source2' have no code (66.7%), and checks.max_skipped allows 0.5" in error
    assert "raise checks.max_skipped to 0.67." in error
    assert builder.import_release(*sources, checks={"max_skipped": 0.67}).metrics["skipped"] == 2
    assert builder.import_release(build_zones(builder, 2, uncoded_count=2)).metrics["skipped"] == 2


@pytest.mark.parametrize(("checks", "exit_code"), [({}, 1), ({"max_skipped": 0.75}, 0)])
def test_diff_of_manifests_applies_max_skipped(builder, checks, exit_code):
    old = builder.write_manifest(builder.build_manifest(build_zones(builder, 1)))
    new = builder.write_manifest(builder.build_manifest(build_zones(builder, 2, uncoded_count=6), checks=checks))
    output = invoke_cli("diff", old, new, "--artifacts", builder.directory, expected_exit_code=exit_code)
    assert "1 added" in output
    assert ("6 of the 8 rows" in output) == bool(exit_code)


def build_regions_inside_zone(builder, zone_width):
    zone = builder.build_source(build_geojson(build_feature("z", (0, 0, zone_width, 1))))
    return build_zones(builder, 10, area_type="region"), zone


def test_reversed_ranks_fail(builder):
    error = builder.assert_import_fails(*build_regions_inside_zone(builder, 10), **VERIFICATION_FAILURE)
    assert "ranks of types 'region' (10) and 'zone' (30) are reversed: 10 of the 10 areas" in error


def test_ranks_are_not_reversed_at_90_percent(builder):
    assert builder.import_release(*build_regions_inside_zone(builder, 9)).metrics["relations"] == 9


def test_ranks_of_coextensive_areas_are_not_reversed(builder):
    zone = builder.build_source(build_geojson(build_feature("z", (-0.005, -0.005, 1.005, 1.005))))
    assert builder.import_release(build_zones(builder, 1, area_type="region"), zone).metrics["relations"] == 1
