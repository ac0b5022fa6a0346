import pytest

import geogenius
from tests.support.processes import invoke_cli


@pytest.mark.parametrize("line_ending", ["\n", "\r\n"])
def test_trailing_newline_is_ignored(url, monkeypatch, line_ending):
    # libpq tolerates whitespace after a port, but not after a user name.
    monkeypatch.setenv("GEOGENIUS_DATABASE_URL", f"{url}&user=postgres{line_ending}")
    assert "is up to date" in invoke_cli("check-schema")
    with geogenius.connect() as catalog:
        assert catalog.db.get_environment()["GEOGENIUS_DATABASE_URL"] == f"{url}&user=postgres"
