"""How the operator's connections follow the Secret, a failover and a read-only server."""

from contextlib import closing

import psycopg
import pytest
from geogenius_operator.runtime import connections, notification_listener

import geogenius
from geogenius.catalog import Database, publications
from geogenius.errors import DatabaseUnavailableError
from tests.support.docs import ROOT
from tests.support.failover import VirtualAddress, promote_standby, requires_socket_filters, start_replicated_servers
from tests.support.operator_runtime import get_database_gauge
from tests.support.pgbouncer import start_pgbouncer
from tests.support.waiting import wait_until


def import_demo_releases(url):
    with geogenius.connect(url, migrate=True) as catalog:
        for key in "r1", "r2":
            catalog.import_release(ROOT / f"manifests/release-demo-{key}.yaml")


def get_live_release(url):
    with Database(url) as db:
        return publications.get_collection(db, "demo").published_release_key


def count_operator_connections(url):
    query = """SELECT count(*) FROM pg_stat_activity
               WHERE application_name = 'geogenius operator' AND datname = current_database()"""
    with Database(url) as db:
        return db.fetch_value(query)


def start_with_live_release(runtime, url):
    runtime.start(url)
    runtime.apply_publication("r1")
    runtime.wait_for_reason("Published")


@pytest.fixture
def replicated_database():
    with start_replicated_servers() as (primary, standby), closing(VirtualAddress(primary)) as address:
        import_demo_releases(primary.get_url())
        yield address, primary, standby


def test_no_publication_uses_old_database_after_secret_changes(create_database, runtime, monkeypatch):
    monkeypatch.setattr(notification_listener, "PING_INTERVAL_SECONDS", 3600)
    old_url, new_url = create_database(), create_database()
    for url in old_url, new_url:
        import_demo_releases(url)
    start_with_live_release(runtime, old_url)

    runtime.set_url(new_url)
    runtime.apply_publication("r2")
    runtime.wait_for_reason("Published")
    assert (get_live_release(old_url), get_live_release(new_url)) == ("r1", "r2")
    wait_until(lambda: count_operator_connections(old_url) == 0)


def test_idle_operator_follows_secret(create_database, runtime):
    import_demo_releases(old_url := create_database())
    start_with_live_release(runtime, old_url)
    additional_db = runtime.connections.open_connection()
    runtime.set_url(create_database())
    runtime.wait_for_reason("WaitingForRelease")
    wait_until(lambda: count_operator_connections(old_url) == 0)
    with pytest.raises(DatabaseUnavailableError):
        additional_db.execute("SELECT 1")


def test_all_connections_follow_address_when_one_reconnects(replicated_database, runtime):
    address, primary, standby = replicated_database
    start_with_live_release(runtime, address.get_url())
    promote_standby(standby)
    address.move_to(standby)

    assert runtime.connections.get_thread_connection()
    wait_until(lambda: count_operator_connections(primary.get_url()) == 0)
    runtime.apply_publication("r2")
    runtime.wait_for_reason("Published")
    assert (get_live_release(primary.get_url()), get_live_release(standby.get_url())) == ("r1", "r2")


def test_unanswered_ping_and_standby_are_outages_until_promotion(replicated_database, runtime, monkeypatch, caplog):
    address, _, standby = replicated_database
    start_with_live_release(runtime, address.get_url())
    assert get_database_gauge() == 1
    monkeypatch.setattr(notification_listener, "PING_TIMEOUT_SECONDS", 2)
    address.move_to(standby)
    address.stall_connections()

    runtime.apply_publication("r2")
    wait_until(lambda: "read-only" in runtime.wait_for_reason("DatabaseUnavailable"))
    assert get_database_gauge() == 0
    assert "did not answer within 2 s" in caplog.text

    promote_standby(standby)
    runtime.wait_for_reason("Published")
    assert (get_database_gauge(), get_live_release(standby.get_url())) == (1, "r2")


def test_primary_that_becomes_read_only_is_an_outage(replicated_database, runtime):
    _, primary, _ = replicated_database
    start_with_live_release(runtime, primary.get_url())
    with psycopg.connect(primary.get_url(), autocommit=True) as admin:
        for value, expected_gauge in ("on", 0), ("off", 1):
            admin.execute(f"ALTER SYSTEM SET default_transaction_read_only = {value}")
            admin.execute("SELECT pg_reload_conf()")
            wait_until(lambda expected_gauge=expected_gauge: get_database_gauge() == expected_gauge)


@requires_socket_filters
def test_statement_fails_when_packets_are_dropped(server):
    with closing(VirtualAddress(server)) as address:
        with Database(address.get_url()) as db:
            assert db.connection.info.get_parameters()["tcp_user_timeout"] == "30000"
        with Database(address.get_url() + "?tcp_user_timeout=500") as db:
            address.drop_packets()
            with pytest.raises(DatabaseUnavailableError, match="timed out"):
                db.execute("SELECT 1")


def test_server_ends_idle_transaction_and_releases_its_lock(catalog, url, runtime, monkeypatch):
    monkeypatch.setattr(connections, "IDLE_TRANSACTION_TIMEOUT_SECONDS", 1)
    import_demo_releases(url)
    runtime.set_url(url)
    db = runtime.connections.open_listener_connection()
    with pytest.raises(DatabaseUnavailableError), db.transaction():
        db.call_function("lock_collection", "demo")
        assert catalog.publish("demo", "r1") == "published"
        db.execute("SELECT 1")


def test_pooler_in_transaction_mode_is_reported(url, runtime):
    with start_pgbouncer(url, pool_mode="transaction") as pool_url:
        runtime.start(pool_url)
        runtime.apply_publication("r1")
        assert "pooler in transaction mode" in runtime.wait_for_reason("DatabaseError")
        assert get_database_gauge() == 0


def test_collection_is_released_only_for_own_unwatched_namespace(catalog, url, runtime):
    publications.manage_collection(catalog.db, "a", "other-installation/removed/a", "r1")
    publications.manage_collection(catalog.db, "b", "test/removed/b", "r1")
    runtime.start(url)
    wait_until(lambda: publications.get_managers(catalog.db) == {"a": "other-installation/removed/a"})
