import pytest

from geogenius.errors import CatalogError
from tests.integration.reads.sample_reads import READ_CALLS, get_codes, import_sample_release
from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli


def test_every_read_uses_pinned_release_or_rejects_unreadable_one(builder, catalog):
    retired_id, _, _, candidate_id = (
        import_sample_release(builder, f"r{number}", publish=number < 4).release_id for number in range(1, 5)
    )
    assert catalog.retire("c", 1) == ["r1"]
    source_without_geometry = builder.build_source(build_geojson(build_feature("x")))
    builder.assert_import_fails(
        source_without_geometry, collection="c", release="r5", requires_geometry=True, reason="VerificationFailed"
    )
    failed_id = catalog.latest_run("c", "r5").release_id
    for call in READ_CALLS:
        query = f"SELECT DISTINCT release_key FROM {call}, target_release_id => %s)"
        assert catalog.db.execute(query, [None]).fetchall() == [("r3",)]
        assert catalog.db.execute(query, [candidate_id]).fetchall() == [("r4",)]
        for release_id, expected_message in (
            (retired_id, "is retired"),
            (failed_id, "No completed release"),
            (999, "No completed release"),
        ):
            with pytest.raises(CatalogError, match=expected_message):
                catalog.db.execute(query, [release_id])
    for key, expected_message in ("r1", "is retired"), ("r5", "import failed"), ("r9", "has no release"):
        assert expected_message in invoke_cli("query", "point", 0, 0, "-c", "c", "-r", key, expected_exit_code=1)


def test_release_at_follows_publications_and_rollbacks(builder, catalog):
    times = [catalog.db.fetch_value("SELECT clock_timestamp()")]
    for step in (
        lambda: import_sample_release(builder, "r1"),
        lambda: import_sample_release(builder, "r2"),
        lambda: catalog.rollback("c"),
    ):
        step()
        times.append(catalog.db.fetch_value("SELECT clock_timestamp()"))
    release_keys = [catalog.pinned_reader("c", time).areas_by_code("zone", "z")[0].release_key for time in times[1:]]
    assert release_keys == ["r1", "r2", "r1"]
    assert "c/r2" in invoke_cli("query", "code", "z", "-c", "c", "--at", times[2].isoformat())
    assert catalog.db.call_function("published_release", "c") == catalog.latest_run("c", "r1").release_id
    with pytest.raises(CatalogError, match="had no published release"):
        catalog.pinned_reader("c", times[0])


@pytest.mark.parametrize("call", [*READ_CALLS, "resolve('{}'"])
def test_every_read_rejects_unknown_filter_keys(sample_catalog, call):
    for arguments, expected_message in (
        ("collections => '{land,lnad}'", "no collection 'lnad'. The most similar keys are: land."),
        ("collections => '{NULL}'", "no collection NULL"),
        ("types => '{zone,Region}'", "area type 'Region'. The most similar keys are: region, "),
        ("types => '{zones}', target_release_id => 1", "area type 'zones'"),
        ("collections => '{}', target_release_id => 1", "is release land/r1, but collections is"),
    ):
        with pytest.raises(CatalogError, match=expected_message):
            sample_catalog.db.execute(f"SELECT * FROM {call}, {arguments})")


@pytest.mark.parametrize(
    "call", ["release_at('typo', now())", "published_release('typo')", "release_id_of('typo', 'r1')"]
)
def test_release_lookup_rejects_unknown_collection(sample_catalog, call):
    with pytest.raises(CatalogError, match="no collection 'typo'"):
        sample_catalog.db.execute(f"SELECT {call}")


def test_declared_keys_without_live_areas_match_nothing(builder, catalog):
    import_sample_release(builder, "r1", "live")
    candidate = import_sample_release(builder, "r1", "unpublished", publish=False)
    assert (
        catalog.reader("unpublished").areas_for_point(0, 0)
        == catalog.reader().areas_for_point(0, 0, types="country")
        == []
    )
    assert catalog.db.call_function("published_release", "unpublished") is None
    with pytest.raises(CatalogError, match=r"is release unpublished/r1, but collections is \{live\}"):
        catalog.db.execute("SELECT areas_for_point(0, 0, '{live}', NULL, %s)", [candidate.release_id])


def test_reads_follow_a_collection_to_new_locations_and_code_types(builder, catalog):
    import_sample_release(builder, "r1")
    towns = builder.build_source(
        "code,name,post,lon,lat\nt,Town,1000,50,50\n",
        "csv",
        lon_column="lon",
        lat_column="lat",
        code_columns=[{"type": "post", "column": "post"}],
    )
    builder.import_release(towns, collection="c", release="r2", checks={"max_removed": 1})
    reader = catalog.reader()
    assert get_codes(reader.areas_near(50, 50.1, 12_000)) == get_codes(reader.areas_by_code("post", "1000")) == ["t"]
    catalog.rollback("c")
    assert get_codes(reader.areas_for_point(1, 1)) == ["r", "z"]


def test_pinned_reader_ignores_later_publication(builder, catalog):
    import_sample_release(builder, "r1")
    pinned_reader, live_reader = catalog.pinned_reader("c"), catalog.reader("c")
    import_sample_release(builder, "r2")
    assert [reader.areas_for_point(0, 0)[0].release_key for reader in (pinned_reader, live_reader)] == ["r1", "r2"]


def test_same_area_key_matches_in_each_collection(builder, catalog):
    import_sample_release(builder, "r1", "b")
    import_sample_release(builder, "r1", "a")
    reader = catalog.reader()
    for matches in reader.areas_for_point(0, 0, types="zone"), reader.search_areas("Area z", limit=2):
        assert [(match.collection_key, match.code) for match in matches] == [("a", "z"), ("b", "z")]
    assert [(match.collection_key, match.code) for match in reader.areas_near(0, 0, 9, limit=2)] == [
        ("a", "r"),
        ("b", "r"),
    ]
