"""Connections through a real PgBouncer."""

import json
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, suppress

import psycopg
import pytest

import geogenius
from geogenius.catalog import Database, runs
from geogenius.errors import GeoGeniusError, SessionRequiredError
from tests.support.docs import ROOT
from tests.support.pgbouncer import start_pgbouncer
from tests.support.processes import invoke_cli

R1, R2 = (ROOT / f"manifests/release-demo-{key}.yaml" for key in ("r1", "r2"))
SESSION_STATE_QUERY = """
    SELECT pg_backend_pid(),
           ARRAY(SELECT name FROM pg_settings WHERE source = 'session' AND name !~ '^(application|transaction)_'),
           ARRAY(SELECT name FROM pg_prepared_statements), ARRAY(SELECT pg_listening_channels()),
           ARRAY(SELECT objid FROM pg_locks WHERE locktype = 'advisory' AND pid = pg_backend_pid())"""


def connect_client(url):
    return psycopg.connect(url, autocommit=True, prepare_threshold=None)


@pytest.fixture
def pool_url(catalog, url, monkeypatch):
    """A pool whose clients all share one session. The test must leave that session as it found it."""
    catalog.import_release(R1, publish=True)
    with start_pgbouncer(url, pool_mode="transaction", default_pool_size=1) as pool_url:
        monkeypatch.setenv("GEOGENIUS_DATABASE_URL", pool_url)
        with connect_client(pool_url) as client:
            original_state = client.execute(SESSION_STATE_QUERY).fetchall()
            yield pool_url
            assert client.execute(SESSION_STATE_QUERY).fetchall() == original_state


def test_qualified_sql_reads_and_views_work(pool_url, url):
    queries = [
        "SELECT area_key FROM geogenius.published_areas",
        "SELECT area_key FROM geogenius.areas_by_code(NULL, 'west')",
        "SELECT area_key FROM geogenius.search_areas('west')",
        "SELECT found.area_key FROM geogenius.published_areas area,"
        " geogenius.areas_for_point(ST_X(area.centroid), ST_Y(area.centroid)) found",
    ]
    with connect_client(pool_url) as pooled, connect_client(url) as direct:
        for query in queries:
            assert sorted(pooled.execute(query)) == sorted(direct.execute(query)) != []


def test_readers_of_two_catalogs_read_their_own_schemas(pool_url, url):
    with geogenius.connect(url, schema="other", migrate=True) as other_catalog:
        other_catalog.import_release(R2, publish=True)

    with geogenius.connect(pool_url) as first, geogenius.connect(pool_url, schema="other") as second:

        def read_release_key(catalog):
            [match] = catalog.reader().areas_by_code(None, "west")
            return match.release_key

        with ThreadPoolExecutor(4) as executor:
            assert list(executor.map(read_release_key, [first, second] * 20)) == ["r1", "r2"] * 20


def test_commands_give_same_output_as_on_direct_connection(catalog, pool_url, url, monkeypatch, tmp_path):
    catalog.import_release(R2)

    def run_commands(output_directory):
        invoke_cli("export", "--collection", "demo", "--format", "geojson", output_directory)
        return [
            {path.name: path.read_bytes() for path in output_directory.iterdir()},
            invoke_cli("query", "code", "west"),
            json.loads(invoke_cli("diff", "--collection", "demo", "--json")),
        ]

    pooled_results = run_commands(tmp_path / "pooled")
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", url)
    assert pooled_results == run_commands(tmp_path / "direct")
    assert all(pooled_results)


def test_publication_and_rollback_work(catalog, pool_url):
    catalog.import_release(R2)
    invoke_cli("publish", "--collection", "demo", "--release", "r2")
    invoke_cli("rollback", "--collection", "demo", "--yes")
    assert "r2" in invoke_cli("status")
    assert [event.release_key for event in catalog.history("demo")] == ["r1", "r2", "r1"]


def test_statement_timeout_applies(pool_url):
    with Database(pool_url, timeout=0.2) as db:
        with pytest.raises(GeoGeniusError, match=r"statement timeout is 0\.2 s"):
            db.execute("SELECT pg_sleep(60)")
        assert db.fetch_value("SELECT current_schema()") == "geogenius"


def test_import_fails_with_remedy_and_succeeds_on_direct_connection(catalog, pool_url):
    with geogenius.connect(pool_url) as pooled, pytest.raises(SessionRequiredError, match="pooler in transaction mode"):
        pooled.import_release(R2)
    assert catalog.import_release(R2).attempt == 1


def test_waiting_and_comparing_files_are_refused(catalog, pool_url):
    run = runs.register_run(catalog.db, geogenius.load_release(R2).manifest, runs.Launch()).run
    with geogenius.connect(pool_url) as pooled, pytest.raises(SessionRequiredError):
        pooled.wait(run)
    assert "pooler in transaction mode" in invoke_cli("diff", R1, R2, expected_exit_code=1)


def test_migration_and_sweep_finish_or_are_refused(catalog, pool_url, url):
    catalog.import_release(R2)
    catalog.db.call_function("discard_release", "demo", "r2")
    with geogenius.connect(pool_url) as pooled:
        for operation in pooled.sweep, lambda: geogenius.connect(pool_url, schema="other", migrate=True).close():
            with suppress(SessionRequiredError):
                operation()
    catalog.sweep()
    assert catalog.sweep(dry_run=True) == []
    with geogenius.connect(url, schema="other", migrate=True) as other_catalog:
        assert other_catalog.import_release(R1, publish=True).status == "completed"


@pytest.mark.parametrize("server_round_robin", [0, 1])
@pytest.mark.parametrize("session_count", [2, 3])
def test_transaction_mode_is_detected_with_several_sessions(url, server_round_robin, session_count):
    with start_pgbouncer(url, pool_mode="transaction", server_round_robin=server_round_robin) as pool_url:
        with ExitStack() as stack:
            for _ in range(session_count):
                stack.enter_context(stack.enter_context(connect_client(pool_url)).transaction())
        with Database(pool_url) as db, pytest.raises(SessionRequiredError):
            db.require_session()


def test_session_mode_supports_migration_import_and_sweep(create_database):
    with (
        start_pgbouncer(create_database("template0"), pool_mode="session", default_pool_size=90) as pool_url,
        geogenius.connect(pool_url, migrate=True) as catalog,
    ):
        catalog.import_release(R1, publish=True)
        assert catalog.wait(catalog.import_release(R2)).status == "completed"
        with geogenius.connect(pool_url) as new_catalog:
            new_catalog.discard("demo", "r2")
        assert catalog.sweep(dry_run=True) == []
        assert [match.release_key for match in catalog.reader().areas_by_code(None, "west")] == ["r1"]


def test_direct_connection_keeps_session_settings_and_prepares_statements(catalog):
    for _ in range(10):
        catalog.db.execute("SELECT 1")
    connection = catalog.db.connection
    assert ("SELECT 1",) in connection.execute("SELECT statement FROM pg_prepared_statements").fetchall()
    assert connection.execute("SHOW search_path").fetchone() == ("geogenius, public, pg_temp",)
