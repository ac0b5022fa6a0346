"""Reads never block, and never see a partial release or a mix of releases."""

import threading
from concurrent.futures import ThreadPoolExecutor
from functools import partial

import psycopg
import pytest

from geogenius.catalog import retention
from tests.support.files import build_feature, build_geojson
from tests.support.standby import start_standby
from tests.support.waiting import wait_until

ZONE_COUNT = 3
# Each query returns rows that identify their release. Together, the queries read every table.
ROW_COUNTS_BY_QUERY = {
    "SELECT name FROM geogenius.areas_for_point(0.5, 0.5)": ZONE_COUNT + 1,
    "SELECT name FROM geogenius.children_of('test:region:r')": ZONE_COUNT,
    "SELECT name FROM geogenius.search_areas('release')": ZONE_COUNT + 1,
    "SELECT name FROM geogenius.areas_near(0.5, 0.5, 10)": ZONE_COUNT + 1,
    "SELECT name FROM geogenius.areas_by_code('region', 'r')": 1,
    "SELECT name FROM geogenius.published_features": ZONE_COUNT + 1,
    "SELECT name FROM geogenius.published_area_names": ZONE_COUNT + 1,
    "SELECT 'release ' || release_key FROM geogenius.published_area_relations": ZONE_COUNT,
}


def import_release(builder, release_number):
    name = f"release r{release_number}"
    zones = build_geojson(*(build_feature(f"z{index}", (0, 0, 1, 1), name) for index in range(ZONE_COUNT)))
    region = build_geojson(build_feature("r", (0, 0, 1, 1), name))
    builder.import_release(
        builder.build_source(region, area_type="region"),
        builder.build_source(zones),
        collection="c",
        release=f"r{release_number}",
    )


def connect_reader(url):
    return psycopg.connect(url, autocommit=True, prepare_threshold=0, options="-c lock_timeout=50ms")


def read_release_keys(connection):
    release_keys = set()
    for query, expected_count in ROW_COUNTS_BY_QUERY.items():
        names = [name for (name,) in connection.execute(query)]
        assert len(names) == expected_count and len(set(names)) == 1, (query, names)
        release_keys.add(names[0].removeprefix("release "))
    return release_keys


def test_reads_are_consistent_during_imports_rollbacks_and_retirements(builder, catalog, url):
    import_release(builder, 1)
    stop_event = threading.Event()
    observed_key_sets = [set(), set()]

    def read_until_stopped(observed_keys):
        with connect_reader(url) as connection:
            while not stop_event.wait(0.002):
                observed_keys.update(read_release_keys(connection))

    def wait_until_observed(release):
        for observed_keys in observed_key_sets:
            observed_keys.clear()
        wait_until(
            lambda: (
                any(reader.done() for reader in readers)
                or all(release in observed_keys for observed_keys in observed_key_sets)
            )
        )

    with ThreadPoolExecutor() as pool, connect_reader(url) as snapshot_reader:
        readers = [pool.submit(read_until_stopped, observed_keys) for observed_keys in observed_key_sets]
        try:
            with snapshot_reader.transaction():
                snapshot_reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
                assert read_release_keys(snapshot_reader) == {"r1"}
                for release_number in 2, 3, 4:
                    import_release(builder, release_number)
                    wait_until_observed(f"r{release_number}")
                wait_until_observed(catalog.rollback("c"))
                assert sorted(catalog.retire("c", 1)) == ["r1", "r2"]
                assert retention.list_orphaned_contents(catalog.db) == []
                import_release(builder, 5)
                wait_until_observed("r5")
                assert read_release_keys(snapshot_reader) == {"r1"}
            catalog.retire("c", 1)
            wait_until_observed("r5")
        finally:
            stop_event.set()
        for reader in readers:
            reader.result()


@pytest.fixture(params=["primary", "standby"])
def connect_to_server(request, server, catalog, url):
    """A function that connects to the primary or to a standby, and a function that waits until that is current."""
    if request.param == "primary":
        yield partial(connect_reader, url), lambda: None
        return
    with start_standby(server, hot_standby_feedback="on", wal_receiver_status_interval="1s") as standby:
        wait_until(lambda: catalog.db.fetch_value("SELECT backend_xmin FROM pg_stat_replication"))
        yield partial(connect_reader, standby.get_url(catalog.db.connection.info.dbname)), standby.wait_for_replay


def test_open_transactions_read_whole_releases_across_publications(builder, catalog, connect_to_server):
    connect, wait_for_replay = connect_to_server
    with connect() as reader, connect() as snapshot_reader, reader.transaction(), snapshot_reader.transaction():
        assert not any(reader.execute(query).fetchall() for query in ROW_COUNTS_BY_QUERY)
        import_release(builder, 1)
        wait_for_replay()
        snapshot_reader.execute("SET TRANSACTION ISOLATION LEVEL REPEATABLE READ")
        assert read_release_keys(reader) == read_release_keys(snapshot_reader) == {"r1"}
        for release_number in 2, 3:
            import_release(builder, release_number)
            wait_for_replay()
            assert read_release_keys(reader) == {f"r{release_number}"}
        assert catalog.retire("c", 1) == ["r1"]
        catalog.rollback("c")
        wait_for_replay()
        assert (read_release_keys(reader), read_release_keys(snapshot_reader)) == ({"r2"}, {"r1"})
        pinned_query = "SELECT name FROM geogenius.areas_by_code('region', 'r', target_release_id => 1)"
        assert snapshot_reader.execute(pinned_query).fetchall() == [("release r1",)]
        with pytest.raises(psycopg.Error, match="is retired"), reader.transaction():
            reader.execute(pinned_query)
