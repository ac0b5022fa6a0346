import json

import pytest

from geogenius.catalog import runs
from geogenius.catalog.runs import Launch
from tests.integration.review.sample_releases import (
    CENSUS_DIRECTORY,
    MARKUP_INJECTION,
    NEW_ZONES,
    OLD_ZONES,
    build_sources,
    import_sample_releases,
    requires_census_files,
)
from tests.support.attempts import Attempt, build_manifest
from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli


def test_diff_reports_each_kind_of_change(builder, catalog):
    run = import_sample_releases(builder)
    diff = catalog.compare("c").diff()
    changes = {(change.change, change.area_key.rpartition(":")[2]): change for change in diff.changes}
    assert [" ".join(key) for key in changes] == [
        "removed gone",
        "added fresh",
        "reshaped w",
        "reshaped e",
        "reshaped grown",
        "reshaped hamlet",
        "reparented adopted",
        "renamed renamed",
        "attributes_changed counted",
        "aliases_changed counted",
        "codes_changed counted",
        "redrawn nudged",
        "redrawn village",
    ]
    values = {kind: (change.old_value, change.new_value) for (kind, _), change in changes.items()}
    assert values["reparented"] == (["test:region:w"], ["test:region:e"])
    assert values["renamed"] == ("Area renamed", "Better")
    assert values["attributes_changed"] == ({"people": 1}, {"people": 2})
    assert (values["aliases_changed"], values["codes_changed"]) == ((["Old"], ["New"]), (["post:1"], ["post:2"]))
    assert changes["reshaped", "grown"].share == pytest.approx(0.5)
    assert changes["redrawn", "nudged"].share == pytest.approx(0.001, rel=0.01)
    assert changes["reshaped", "hamlet"].moved_m == pytest.approx(1106, abs=1)

    expected_counts = dict.fromkeys(["added", "removed", "renamed", "reparented", "attributes_changed"], 1)
    assert run.verification["changes"] == {"compared_with": "r1"} | expected_counts
    assert catalog.latest_run("c", "r1").verification["changes"] is None
    assert catalog.compare("c").diff(tolerance=0).counts["reshaped"] == 5


def test_diff_selects_default_and_explicit_releases(builder, catalog):
    def get_compared_keys(*options):
        diff = json.loads(invoke_cli("diff", "-c", "c", "--json", *options))
        return diff["old_release"], diff["new_release"]

    assert "no collection 'c'" in invoke_cli("diff", "-c", "c", expected_exit_code=1)
    builder.import_release(*build_sources(builder, OLD_ZONES, 4), collection="c", release="r0")
    assert "nothing to compare" in invoke_cli("diff", "-c", "c", expected_exit_code=1)
    import_sample_releases(builder)
    assert get_compared_keys() == ("r1", "r2")
    assert get_compared_keys("-r", "r0", "--against", "r2") == ("r2", "r0")
    catalog.publish("c", "r2")
    assert get_compared_keys() == ("r1", "r2")
    assert "no changes" in invoke_cli("diff", "-c", "c", "--against", "r2")


def test_diff_escapes_names_in_text_and_markdown(builder):
    import_sample_releases(builder)
    table = invoke_cli("diff", "-c", "c", "--limit", 3)
    assert "\x1b" not in table and "and 1 more" in table and "50.0% differs" in table and "people: 1 → 2" in table
    markdown = invoke_cli("diff", "-c", "c", "--markdown")
    [row] = [line for line in markdown.splitlines() if "zone:fresh" in line]
    assert row.count("|") == 4 and "&#60;script&#62;" in row
    assert not any(markup in markdown for markup in ("<script", "<img", "@all", "\x1b"))


def test_diff_of_manifests_does_not_modify_catalog(builder, catalog):
    def count_schemas():
        return catalog.db.fetch_value("SELECT count(*) FROM pg_namespace WHERE nspname LIKE 'geogenius%'")

    # Both manifests have the same release key, as in a pull request that edits a manifest in place.
    old_path = builder.write_manifest(
        builder.build_manifest(*build_sources(builder, OLD_ZONES, 4), collection="c")
    ).rename(builder.directory / "old.json")
    new_path = builder.write_manifest(
        builder.build_manifest(*build_sources(builder, NEW_ZONES, 3), collection="c", checks={"max_removed": 0.1})
    )
    output = invoke_cli("diff", old_path, new_path, "--artifacts", builder.directory, expected_exit_code=1)
    assert "c r1.old → r1.new: 1 removed, 1 added" in output and "1 of the 9 areas of type 'zone'" in output
    assert "supplied" in invoke_cli("diff", old_path, new_path, expected_exit_code=1)
    assert catalog.releases() == [] and count_schemas() == 1


@requires_census_files
def test_diff_of_us_counties_2010_and_2016(builder, catalog):
    old, new = (
        (CENSUS_DIRECTORY / name).read_bytes()
        for name in ("gz_2010_us_050_00_500k_noprj.zip", "cb_2016_us_county_500k.zip")
    )
    source_options = {"crs": "EPSG:4269", "encoding": "latin-1"}
    builder.import_release(
        builder.build_source(old, "shapefile", code_property=["STATE", "COUNTY"], **source_options),
        collection="c",
        release="2010",
    )
    builder.import_release(
        builder.build_source(new, "shapefile", code_property="GEOID"), collection="c", release="2016", publish=False
    )
    diff = catalog.compare("c").diff()
    assert [change.area_key[-5:] for change in diff.changes if change.change == "removed"] == [
        "02270",
        "46113",
        "51515",
    ]
    assert diff.counts["added"] == 15
    assert diff.counts["reshaped"] + diff.counts["redrawn"] == 3218 and diff.counts["reshaped"] < 3218 / 10


def test_superseded_candidate_is_not_compared_by_default(builder, catalog):
    for release in "r1", "abandoned", "r2":
        builder.import_release(
            builder.build_source(build_geojson(build_feature("a"))),
            collection="c",
            release=release,
            publish=release != "abandoned",
        )
    diff = catalog.compare("c").diff()
    assert (diff.old_release, diff.new_release) == ("r1", "r2")


def render_all_formats(builder):
    report = builder.directory / "report.html"
    invoke_cli("report", "-c", "c", "--output", report)
    return invoke_cli("diff", "-c", "c"), invoke_cli("diff", "-c", "c", "--markdown"), report.read_text()


def test_changed_license_and_attribution_are_reported(builder):
    source = builder.build_source(build_geojson(build_feature("a")))
    builder.import_release(source, collection="c")
    builder.import_release(
        source | {"license": "ODbL-1.0", "attribution": MARKUP_INJECTION}, collection="c", release="r2"
    )
    assert json.loads(invoke_cli("diff", "-c", "c", "--json"))["source_changes"] == [
        {"source_key": "source1", "field": "license", "old_value": "CC0-1.0", "new_value": "ODbL-1.0"},
        {"source_key": "source1", "field": "attribution", "old_value": None, "new_value": MARKUP_INJECTION},
    ]
    text, markdown, report = render_all_formats(builder)
    assert text.startswith("c r1 → r2: licence changed, attribution changed\n") and "\x1b" not in text
    assert all("CC0-1.0" in output and "ODbL-1.0" in output for output in (text, markdown, report))
    assert "<img src=x" not in markdown + report


@pytest.mark.parametrize(("fields", "change_count"), [({"release_key": "v2"}, 1), ({"source_key": "renamed"}, 8)])
def test_other_source_changes_are_reported(builder, catalog, fields, change_count):
    source = builder.build_source(build_geojson(build_feature("a")))
    builder.import_release(source, collection="c")
    builder.import_release(source | fields, collection="c", release="r2")
    assert len(catalog.compare("c").diff().source_changes) == change_count
    assert invoke_cli("diff", "-c", "c").startswith("c r1 → r2: sources changed\n")


def test_changed_kind_of_name_is_reported(builder, catalog):
    for release, kind in ("r1", "mailing"), ("r2", "alias"):
        attempt = Attempt(
            catalog.db, runs.register_run(catalog.db, build_manifest(release, collection="c"), Launch(publish=True)).run
        )
        attempt.advance_to("normalizing")
        attempt.insert_row("area_name", f"{attempt.area_id}, 'test:zone:a', 'Alder', '{kind}'")
        attempt.insert_row("area_name", f"{attempt.area_id}, 'test:zone:a', 'Aulne', 'official', 'fr'")
        attempt.complete_run()
    _, change = catalog.compare("c").diff().changes
    assert (change.change, change.new_value) == ("name_kinds_changed", ["Alder (alias)", "Aulne (official, fr)"])
    assert all("Alder (mailing) → Alder (alias)" in output for output in render_all_formats(builder))


def test_largest_redrawn_area_is_reported_in_km2(builder, catalog):
    for release, large_north, small_north in ("r1", 1, 0.1), ("r2", 1.001, 0.1009):
        zones = build_geojson(
            build_feature("large", (0, 0, 1, large_north)), build_feature("small", (2, 0, 2.1, small_north))
        )
        builder.import_release(builder.build_source(zones), collection="c", release=release)
    largest = catalog.compare("c").diff().largest_redrawn
    # A strip of 111.30 km by 110.58 m.
    assert (largest.area_key, largest.changed_km2) == ("test:zone:large", pytest.approx(12.307, rel=0.01))
    assert all("12.3 km²" in output for output in render_all_formats(builder))
