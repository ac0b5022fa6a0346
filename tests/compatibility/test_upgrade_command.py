"""`geogenius migrate` in a real process: its progress, and its resumption after SIGKILL."""

import os
import pty
import subprocess
import sys
from contextlib import suppress

import pytest

from geogenius.catalog import migrations
from tests.compatibility.schema1 import assert_same_results, dump_schema, fetch_results
from tests.support.processes import COMMAND, run_cli
from tests.support.waiting import wait_until

# Blocks a DDL statement that contains pause_point.text, while the test holds the advisory lock 1.
CREATE_PAUSE_TRIGGER = """
    CREATE FUNCTION public.pause_statement() RETURNS event_trigger LANGUAGE plpgsql AS $$
    BEGIN
      IF (SELECT strpos(current_query(), text) > 0 FROM public.pause_point) THEN
        PERFORM set_config('lock_timeout', '0', true), pg_advisory_xact_lock(1);
      END IF;
    END $$;
    CREATE TABLE public.pause_point AS SELECT NULL::text AS text;
    CREATE EVENT TRIGGER pause_statement ON ddl_command_end EXECUTE FUNCTION public.pause_statement()"""
DROP_PAUSE_TRIGGER = "DROP FUNCTION public.pause_statement CASCADE; DROP TABLE public.pause_point"


def kill_blocked_upgrade(db):
    """Start the command, and kill it once it waits for a lock. Return the id of the waiting server process."""
    with subprocess.Popen([*COMMAND, "migrate"], stderr=subprocess.DEVNULL) as process:
        try:
            return wait_until(lambda: db.fetch_value("SELECT pid FROM pg_locks WHERE NOT granted"))
        finally:
            process.kill()


def wait_for_exit(db, pid):
    wait_until(lambda: not db.fetch_value("SELECT pid FROM pg_stat_activity WHERE pid = %s", [pid]))


def test_killed_upgrade_is_finished_by_the_next_one(db, old_url, create_database):
    expected_results = fetch_results(db)
    db.execute(CREATE_PAUSE_TRIGGER)

    def kill_upgrade_in_statement(text, expected_version):
        db.execute("UPDATE pause_point SET text = %s", [text])
        with db.open_connection() as blocker:
            blocker.execute("SELECT pg_advisory_lock(1)")
            pid = kill_blocked_upgrade(db)
        wait_for_exit(db, pid)
        assert migrations.get_schema_version(db) == expected_version
        assert_same_results(db, expected_results)

    kill_upgrade_in_statement("CREATE TABLE backfilled_release", 1)
    db.execute("UPDATE pause_point SET text = NULL")
    with db.open_connection() as blocker:
        blocker.execute("BEGIN; LOCK TABLE relation_4")
        wait_for_exit(db, kill_blocked_upgrade(db))
    assert db.fetch_value("SELECT array_agg(DISTINCT release_id) FROM schema2_area") == [1, 2]
    kill_upgrade_in_statement("CREATE OR REPLACE FUNCTION grant_reads", 1)
    kill_upgrade_in_statement("DROP TABLE IF EXISTS geogenius.area_4", 2)
    db.execute(DROP_PAUSE_TRIGGER)
    assert run_cli("migrate").stdout == "The schema geogenius is already at version 2.\n"
    assert_same_results(db, expected_results)
    assert dump_schema(old_url) == dump_schema(create_database())


def test_migrate_shows_progress_bars_in_a_terminal(db):
    controller_fd, terminal_fd = pty.openpty()
    environment = os.environ | {"TERM": "xterm", "COLUMNS": "120"}
    with subprocess.Popen([*COMMAND, "migrate"], stderr=terminal_fd, env=environment) as process:
        os.close(terminal_fd)
        output = b""
        with os.fdopen(controller_fd, "rb", buffering=0) as terminal, suppress(OSError):  # EIO is Linux's end of file
            while chunk := terminal.read(4096):
                output += chunk
    assert process.returncode == 0
    assert all(text in output.decode() for text in ("copying", "━", "5 releases", "cleaning"))


@pytest.mark.parametrize(
    "command",
    [[*COMMAND, "migrate"], [sys.executable, "-c", "import geogenius; geogenius.connect(migrate=True).close()"]],
    ids=["command", "library"],
)
def test_upgrade_logs_what_it_waits_for_without_a_terminal(db, command):
    db.execute("BEGIN ISOLATION LEVEL REPEATABLE READ; SELECT 1")
    expected_text = f"waiting for the transaction of the PostgreSQL process {db.connection.info.backend_pid}."
    with subprocess.Popen(command, stderr=subprocess.PIPE, text=True) as process:
        assert any(expected_text in line for line in process.stderr)
        db.execute("COMMIT")
        process.communicate()
    assert (process.returncode, migrations.get_schema_version(db)) == (0, 2)
