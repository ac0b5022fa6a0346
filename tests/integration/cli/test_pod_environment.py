"""The command as the chart configures it in the operator's pod and in Jobs."""

import os
from uuid import uuid4

import pytest

from tests.support.processes import invoke_cli, run_cli


def test_url_is_read_from_file_unless_variable_is_set(url, tmp_path, monkeypatch):
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL_FILE", str(tmp_path / "url"))
    expected_output = invoke_cli("status")

    monkeypatch.delenv("GEOGENIUS_DATABASE_URL")
    assert "Cannot read GEOGENIUS_DATABASE_URL_FILE" in invoke_cli("status", expected_exit_code=1)
    (tmp_path / "url").write_text(f"{url}\n")
    assert invoke_cli("status") == expected_output


def test_suggested_command_has_prefix(url, monkeypatch):
    monkeypatch.setenv("GEOGENIUS_COMMAND_PREFIX", "kubectl exec -n geogenius deploy/geogenius --")
    output = invoke_cli("status", "--schema", "absent", expected_exit_code=1)
    assert "Run: kubectl exec -n geogenius deploy/geogenius -- geogenius migrate --schema absent" in output


@pytest.mark.parametrize("schema", ["geogenius", "absent"])
def test_executor_exits_with_code_78_if_database_lacks_its_run(url, schema):
    assert "has no run" in run_cli("execute", uuid4(), "--schema", schema, expected_exit_code=os.EX_CONFIG).stderr
