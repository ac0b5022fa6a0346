"""The shared tables: who may write to them, and how their rows are deleted."""

from concurrent.futures import ThreadPoolExecutor

import pytest

from geogenius.catalog import retention, runs
from geogenius.catalog.runs import Launch
from geogenius.errors import CatalogError, GeoGeniusError
from tests.support.attempts import TABLES, Attempt, build_manifest
from tests.support.grids import build_grid_sources
from tests.support.processes import invoke_cli
from tests.support.waiting import wait_until


def start_attempt(db, release, phase="normalizing"):
    attempt = Attempt(db, runs.register_run(db, build_manifest(release), Launch(publish=True)).run)
    attempt.advance_to(phase)
    return attempt


def insert_name(attempt):
    attempt.insert_row("area_name", f"{attempt.area_id}, 'test:zone:a', 'Late', 'alias'")


def count_rows(db, release_id):
    return [db.fetch_value(f"SELECT count(*) FROM {table} WHERE release_id = %s", [release_id]) for table in TABLES]


def test_completed_release_is_immutable(builder, catalog):
    run = builder.import_release(*build_grid_sources(builder, 4))
    row_counts = count_rows(catalog.db, run.release_id)
    assert all(row_counts)
    # Loading another release gives this session no access to the completed one.
    start_attempt(catalog.db, "other")
    columns = "release_id, area_id, area_key, name, kind"
    statements = [
        *(f"{verb} {table}" for verb in ("DELETE FROM", "TRUNCATE") for table in TABLES),
        *(f"UPDATE {table} SET release_id = release_id" for table in TABLES),
        f"INSERT INTO area_name ({columns}) SELECT {columns} FROM area_name",
        *(f"INSERT INTO {table} TABLE {table}" for table in ("area_code", "boundary_part", "name_trigram")),
        f"SET geogenius.loading_release_id = {run.release_id}; INSERT INTO area_code TABLE area_code",
        "UPDATE import_run SET manifest = '{}'",
        "UPDATE release SET id = 9",
        "UPDATE source SET license = 'x'",
        "UPDATE artifact SET sha256 = 'x'",
    ]
    for statement in statements:
        with pytest.raises(CatalogError) as error:
            catalog.db.execute(statement)
        assert error.value.reason == "immutable", statement
    assert count_rows(catalog.db, run.release_id) == row_counts


def test_rows_cannot_be_added_or_deleted_once_verification_starts(catalog):
    attempt = start_attempt(catalog.db, "r1", "verifying")
    with pytest.raises(CatalogError, match="only a running import"):
        insert_name(attempt)
    with pytest.raises(CatalogError, match="never change"):
        catalog.db.execute("DELETE FROM area")


def test_copy_that_outlives_its_run_leaves_no_rows(catalog):
    # This connection lacks the executor's application_name, so the cancellation does not terminate it.
    with catalog.db.open_connection() as db:
        attempt = start_attempt(db, "r1")
        statement = "COPY area_name (area_id, area_key, name, kind) FROM STDIN"
        with (
            pytest.raises(CatalogError, match="only a running import"),
            db.translate_errors(),
            db.connection.cursor().copy(statement) as copy,
        ):
            copy.write_row((attempt.area_id, "test:zone:a", "Late", "alias"))
            assert catalog.cancel(attempt.run)
    assert not any(count_rows(catalog.db, attempt.run.release_id))


def test_next_phase_waits_for_an_uncommitted_insert(catalog):
    with catalog.db.open_connection() as db, catalog.db.open_connection() as other_db, ThreadPoolExecutor() as pool:
        attempt = start_attempt(db, "r1", "indexing")
        with db.transaction():
            insert_name(attempt)
            arguments = attempt.run.run_id, attempt.executor_id, "verifying"
            advance = pool.submit(other_db.call_function, "advance_import", *arguments)
            wait_until(lambda: catalog.db.fetch_value("SELECT count(*) FROM pg_locks WHERE NOT granted"))
            assert not advance.done()
        advance.result()


def test_import_and_retirement_create_no_objects(builder, catalog):
    catalog.db.execute("""
        CREATE FUNCTION reject_ddl() RETURNS event_trigger LANGUAGE plpgsql AS $$ BEGIN RAISE 'DDL: %', tg_tag; END $$;
        CREATE EVENT TRIGGER reject_ddl ON ddl_command_start EXECUTE FUNCTION reject_ddl()""")
    for release in "r1", "r2", "r3":
        builder.import_release(*build_grid_sources(builder, 4), collection="c", release=release)
    assert catalog.retire("c", 1) == ["r1"]
    assert not any(count_rows(catalog.db, 1))


def test_rows_are_deleted_in_a_database_with_logical_replication(builder, catalog):
    catalog.db.execute("CREATE PUBLICATION everything FOR ALL TABLES")
    for release in "r1", "r2", "r3", "r4":
        builder.import_release(*build_grid_sources(builder, 4), collection="c", release=release, publish=release < "r4")
    catalog.retire("c", 1)
    catalog.discard("c", "r4")
    assert not any(count_rows(catalog.db, 1) + count_rows(catalog.db, 4))


def test_interrupted_sweep_keeps_its_batches_and_is_resumed(builder, catalog, monkeypatch):
    monkeypatch.setattr(retention, "DELETE_BATCH_SIZE", 10)
    for release in "r1", "r2", "r3":
        builder.import_release(*build_grid_sources(builder, 36), collection="c", release=release)
    row_counts = count_rows(catalog.db, 1)
    retention.retire_releases(catalog.db, "c", 1)
    with catalog.db.open_connection() as blocker, blocker.transaction(), catalog.db.open_connection() as sweeper:
        blocker.execute("SELECT FROM area WHERE release_id = 1 ORDER BY ctid DESC LIMIT 1 FOR UPDATE")
        sweeper.execute("SET lock_timeout = 50")
        with pytest.raises(GeoGeniusError, match="lock timeout"):
            retention.delete_orphaned_rows(sweeper)
    assert 0 < count_rows(catalog.db, 1)[0] <= 10
    assert "Would remove the rows of c/r1, attempt 1" in invoke_cli("sweep")
    assert "Removed the rows of c/r1, attempt 1" in invoke_cli("sweep", "--yes")
    assert (any(count_rows(catalog.db, 1)), count_rows(catalog.db, 2)) == (False, row_counts)


def test_sweep_deletes_rows_that_a_table_rewrite_has_moved(builder, catalog, monkeypatch):
    monkeypatch.setattr(retention, "DELETE_BATCH_SIZE", 10)
    run = builder.import_release(*build_grid_sources(builder, 36), publish=False)
    execute = catalog.db.execute

    def execute_and_rewrite(query, params=None):
        cursor = execute(query, params)
        if cursor.statusmessage == "DELETE 10":
            with catalog.db.open_connection() as db:
                db.execute("VACUUM FULL area")
        return cursor

    monkeypatch.setattr(catalog.db, "execute", execute_and_rewrite)
    catalog.discard(run.collection_key, "r1")
    assert not any(count_rows(catalog.db, run.release_id))


def test_fifty_cycles_reuse_the_space_of_retired_releases(builder, catalog):
    size_query = """SELECT sum(pg_total_relation_size(oid)) FROM pg_class
                    WHERE relnamespace = 'geogenius'::regnamespace AND relkind = 'r'"""
    sources = build_grid_sources(builder, 900)
    sizes = []
    for number in range(50):
        builder.import_release(*sources, collection="c", release=f"r{number}")
        catalog.retire("c", 1)
        sizes.append(catalog.db.fetch_value(size_query))
    assert max(sizes) <= 2 * sizes[4], sizes
