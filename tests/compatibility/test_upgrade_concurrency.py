"""An upgrade from version 0.1.0 while other sessions read, import and upgrade."""

import threading
from collections import Counter
from concurrent.futures import ThreadPoolExecutor
from contextlib import contextmanager

import psycopg
import pytest

import geogenius
from geogenius.catalog import Database, exclusive_locks, migrations, obsolete_objects
from geogenius.errors import GeoGeniusError
from tests.compatibility.schema1 import Schema1Import
from tests.support.standby import start_standby
from tests.support.waiting import wait_until

POINT_QUERY = "SELECT area_key FROM areas_for_point(-9.14, 38.72) ORDER BY 1"
VIEW_QUERY = "SELECT area_key FROM published_features ORDER BY 1"
QUERIES = [
    POINT_QUERY,
    VIEW_QUERY,
    "SELECT area_key FROM areas_near(-7.9, 38.57, 200000, target_release_id => 1) ORDER BY 1",
    """SELECT area_key FROM resolve('{"name": "Harbour"}')""",
    "SELECT area_key FROM children_of('demo:district:west') ORDER BY 1",
    "SELECT area_key FROM areas_by_code('post', '1000')",
    "SELECT area_key FROM search_areas('market', target_release_id => release_id_of('demo', 'r2'))",
    "SELECT area_key FROM search_areas('evora', target_release_id => release_at('towns', now()))",
    "SELECT child_area_key FROM release_relations ORDER BY 1",
]


@contextmanager
def run_readers(url, query_lists):
    """Repeat each list of queries in a thread, in one transaction if there are several. Assert constant results."""
    is_finished, iteration_counts = threading.Event(), Counter()

    def run_queries(index, queries):
        with psycopg.connect(
            url, autocommit=len(queries) == 1, prepare_threshold=0, options="-c search_path=geogenius,public"
        ) as connection:
            expected_results = [connection.execute(query).fetchall() for query in queries]
            assert all(expected_results)
            while not is_finished.wait(0.002):
                assert [connection.execute(query).fetchall() for query in queries] == expected_results
                connection.commit()
                iteration_counts[index] += 1

    def wait_for_iterations():
        iteration_counts.clear()
        wait_until(lambda: all(future.done() or iteration_counts[index] > 1 for index, future in enumerate(futures)))

    with ThreadPoolExecutor(len(query_lists)) as pool:
        futures = [pool.submit(run_queries, *arguments) for arguments in enumerate(query_lists)]
        try:
            wait_for_iterations()
            yield
            wait_for_iterations()
        finally:
            is_finished.set()
        for future in futures:
            future.result()


def migrate_with_actions(db, *actions):
    """Upgrade, and call each action of the (text, action) pairs, in order, when the progress contains its text."""
    remaining_actions = list(actions)

    def observe_progress(phase, progress):
        if remaining_actions and remaining_actions[0][0] in f"{phase} {progress}":
            remaining_actions.pop(0)[1]()

    assert migrations.migrate(db, observe_progress) == [2]
    assert not remaining_actions


def fetch_extra_names(db, view):
    return [name for (name,) in db.execute(f"SELECT name FROM {view} WHERE collection_key = 'extra' ORDER BY 1")]


@pytest.mark.parametrize(
    "query_lists",
    [
        [[query] for query in [*QUERIES, "SELECT name FROM my_view ORDER BY 1"]],
        [[POINT_QUERY, VIEW_QUERY]] * 6,
        [QUERIES, QUERIES[::-1], [VIEW_QUERY]],
    ],
    ids=["autocommit", "function_before_view", "opposite_orders"],
)
def test_readers_neither_fail_nor_starve_the_upgrade(db, old_url, query_lists):
    db.execute("CREATE VIEW public.my_view AS SELECT name FROM area WHERE release_id = 1")
    with run_readers(old_url, query_lists):
        assert migrations.migrate(db) == [2]


def test_statements_longer_than_the_first_lock_timeout_do_not_starve_the_upgrade(db, old_url, monkeypatch):
    monkeypatch.setattr(exclusive_locks, "_INITIAL_TIMEOUT_SECONDS", 0.02)
    with run_readers(old_url, [["SELECT count(*), (SELECT pg_sleep(0.15)) FROM published_areas"]] * 3):
        assert migrations.migrate(db) == [2]


def test_upgrade_waits_for_a_snapshot_older_than_the_copy(db):
    expected_rows = db.execute(VIEW_QUERY).fetchall()
    with db.open_connection() as reader:
        pid = reader.fetch_value("SELECT pg_backend_pid()")
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")

        def read_and_commit():
            assert reader.execute(VIEW_QUERY).fetchall() == expected_rows
            reader.execute("COMMIT")

        migrate_with_actions(db, (f"the transaction of the PostgreSQL process {pid}", read_and_commit))


def test_snapshot_between_copy_and_switch_reads_the_new_tables(db, monkeypatch):
    monkeypatch.setattr(obsolete_objects, "SNAPSHOT_TIMEOUT_SECONDS", 0)
    expected_results = [db.execute(query).fetchall() for query in QUERIES]
    with db.open_connection() as reader:
        migrate_with_actions(
            db, ("analyzing {}", lambda: reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1"))
        )
        assert [reader.execute(query).fetchall() for query in QUERIES] == expected_results
        assert "area_1" in obsolete_objects.list_obsolete_objects(db)


def test_open_transaction_delays_the_switch_but_no_lock_is_requested(db):
    with db.open_connection() as reader:
        reader.execute(f"BEGIN; {VIEW_QUERY}; SELECT 1")
        pid = reader.connection.info.backend_pid

        def check_locks_and_commit():
            assert reader.fetch_value("SELECT count(*) FROM pg_locks WHERE mode = 'AccessExclusiveLock'") == 0
            reader.execute("COMMIT")

        progress = {"waiting_for": f"the transaction of the PostgreSQL process {pid}"}
        migrate_with_actions(db, (f"switching {progress}", check_locks_and_commit))


def test_standby_readers_do_not_fail_and_an_old_snapshot_is_awaited(db, server, monkeypatch):
    monkeypatch.setattr(obsolete_objects, "STANDBY_GRACE_PERIOD_SECONDS", 1)
    expected_rows = db.execute(VIEW_QUERY).fetchall()
    with start_standby(server, hot_standby_feedback="on", wal_receiver_status_interval="1s") as standby:
        standby_url = standby.get_url(db.connection.info.dbname)
        with Database(standby_url) as reader, run_readers(standby_url, [[query] for query in QUERIES]):
            reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
            wait_until(lambda: db.fetch_value("SELECT backend_xmin FROM pg_stat_replication"))

            def read_and_commit():
                assert reader.execute(VIEW_QUERY).fetchall() == expected_rows
                reader.execute("COMMIT")

            migrate_with_actions(db, ("the transactions on the standby", read_and_commit))
            standby.wait_for_replay()
            assert migrations.get_schema_version(reader) == 2


def test_standby_without_feedback_cancels_an_old_snapshot(db, server, monkeypatch):
    monkeypatch.setattr(obsolete_objects, "STANDBY_GRACE_PERIOD_SECONDS", 0)
    with (
        start_standby(server, max_standby_streaming_delay=0) as standby,
        Database(standby.get_url(db.connection.info.dbname)) as reader,
    ):
        reader.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
        migrations.migrate(db)
        standby.wait_for_replay()
        with pytest.raises(GeoGeniusError, match=r"conflict with recovery|server closed the connection"):
            reader.execute(VIEW_QUERY)


def test_upgrade_waits_for_a_running_import(db):
    with db.open_connection() as executor_db:
        running_import = Schema1Import(executor_db, "r1").start_loading()
        migrate_with_actions(db, ("the running import of extra/r1", running_import.complete_run))
    assert fetch_extra_names(db, "published_areas") == ["r1"]


def test_upgrade_fails_pending_dead_and_frozen_runs(db):
    Schema1Import(db, "pending")
    with db.open_connection() as executor_db:
        Schema1Import(executor_db, "dead").start_loading()
    with db.open_connection() as executor_db:
        frozen_import = Schema1Import(executor_db, "frozen", stale_after_seconds=30).start_loading()
        db.execute("UPDATE import_run_lease SET heartbeat_at = now() - interval '1 minute'")
        executor_db.execute(f"BEGIN ISOLATION LEVEL REPEATABLE READ; TABLE area_{frozen_import.release_id}")
        migrations.migrate(db)
    runs = db.execute("SELECT status, error_reason FROM import_run_status WHERE collection_key = 'extra'")
    assert runs.fetchall() == [("failed", "Disrupted")] * 3
    assert db.fetch_value("SELECT count(*) FROM pg_class WHERE relname ~ '^area_[0-9]'") == 0


def test_upgrade_includes_changes_by_the_old_version_between_its_steps(db):
    with db.open_connection() as old_db:
        for release in "r1", "r2":
            Schema1Import(old_db, release).start_loading().complete_run()
        late_imports = []

        def publish_and_discard():
            Schema1Import(old_db, "r3").start_loading().complete_run()
            old_db.call_function("discard_release", "towns", "r4")

        def retire_and_start_import():
            assert old_db.call_function("retire_releases", "extra", 1) == "r1"
            late_imports.append(Schema1Import(old_db, "r4").start_loading())

        migrate_with_actions(
            db,
            ("copying", publish_and_discard),
            ("analyzing", retire_and_start_import),
            ("the running import of extra/r4", lambda: late_imports[0].complete_run()),
        )
    assert fetch_extra_names(db, "published_areas") == ["r4"]
    assert fetch_extra_names(db, "release_areas") == ["r2", "r3", "r4"]
    geogenius.Catalog(db).sweep()
    assert db.fetch_value("SELECT count(*) FROM area") == db.fetch_value("SELECT count(*) FROM release_areas")


def test_concurrent_upgrades_apply_the_migration_once(db, old_url):
    def migrate_schema(_):
        with Database(old_url) as own_db:
            return migrations.migrate(own_db)

    with ThreadPoolExecutor(3) as pool:
        assert sorted(pool.map(migrate_schema, range(3))) == [[], [], [2]]
    assert db.fetch_value("SELECT count(*) FROM area") == db.fetch_value("SELECT count(*) FROM release_areas") == 19
