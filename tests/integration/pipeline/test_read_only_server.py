"""An import that meets a read-only server ends in a way that the operator retries."""

import os

import psycopg
import pytest

from geogenius import Settings, load_release
from geogenius.catalog import runs
from geogenius.catalog.execution import Execution
from geogenius.errors import ImportFailedError
from tests.support.docs import ROOT
from tests.support.processes import run_cli

MANIFEST_PATH = ROOT / "manifests/release-demo-r1.yaml"


@pytest.fixture
def set_read_only(server, catalog):
    """A function that sets default_transaction_read_only for new connections to the catalog's database."""
    name = catalog.db.connection.info.dbname
    with psycopg.connect(server.get_url(), autocommit=True) as admin:
        yield lambda value: admin.execute(f"ALTER DATABASE {name} SET default_transaction_read_only = {value}")


def test_failure_is_recorded_once_server_is_writable_again(catalog, set_read_only, monkeypatch):
    call_function = Execution.call_function

    def set_writable_after_first_report(execution, function, *arguments):
        try:
            return call_function(execution, function, *arguments)
        finally:
            if function == "fail_import":
                set_read_only(False)

    def make_server_read_only(phase, state):
        if phase == "staging" and not state:
            set_read_only(True)

    monkeypatch.setattr(Execution, "call_function", set_writable_after_first_report)
    with pytest.raises(ImportFailedError, match="PostgreSQL is read-only") as error:
        catalog.import_release(MANIFEST_PATH, settings=Settings(on_progress=make_server_read_only))
    assert error.value.reason == "DatabaseUnavailable"
    assert catalog.import_release(MANIFEST_PATH, retry_failed=True).status == "completed"


def test_job_that_cannot_claim_its_run_exits_with_temporary_failure(catalog, set_read_only):
    run = runs.register_run(catalog.db, load_release(MANIFEST_PATH).manifest, runs.Launch()).run
    set_read_only(True)
    assert "PostgreSQL is read-only" in run_cli("execute", run.run_id, expected_exit_code=os.EX_TEMPFAIL).stderr
