"""Control characters in errors and log lines are printed as escape sequences."""

import json
import logging
import sys

import pytest

from geogenius.logs import configure_logging
from tests.support.control_characters import CONTROL_CHARACTERS, ESCAPED_TEXT, UNESCAPED_TEXT, invoke_and_assert_escaped


@pytest.mark.parametrize("options", [[], ["--json"]])
def test_validate_escapes_manifest_values(tmp_path, options):
    (path := tmp_path / "manifest.json").write_text(
        json.dumps({"collection": "demo", "description": f"CHOOSE: {UNESCAPED_TEXT}"})
    )
    assert r"\u009b\u202e" in invoke_and_assert_escaped("validate", path, *options, expected_exit_code=1)


def test_usage_error_is_escaped():
    assert ESCAPED_TEXT in invoke_and_assert_escaped("schema", UNESCAPED_TEXT, expected_exit_code=2)


def test_traceback_is_escaped(monkeypatch, capsys):
    monkeypatch.setattr(sys, "excepthook", sys.__excepthook__)
    invoke_and_assert_escaped("--version")
    sys.excepthook(ValueError, ValueError(UNESCAPED_TEXT), None)
    assert capsys.readouterr().err == f"ValueError: {ESCAPED_TEXT}\n"


@pytest.mark.parametrize("log_format", ["text", "json"])
def test_log_lines_are_escaped(monkeypatch, capsys, log_format):
    monkeypatch.setenv("GEOGENIUS_LOG_FORMAT", log_format)
    monkeypatch.setattr(logging.getLogger(), "handlers", [])
    configure_logging()
    logging.captureWarnings(False)
    logging.getLogger("geogenius.test").warning("%s", UNESCAPED_TEXT)
    output = capsys.readouterr().err
    assert r"\u009b\u202e" in output
    assert not set(output) & set(CONTROL_CHARACTERS)
