"""The behavior of commands when no database is configured."""

import json

from tests.support.files import build_feature, build_geojson
from tests.support.processes import invoke_cli
from tests.support.release_builder import ReleaseBuilder


def test_status_fails_without_database_url():
    assert "No database is chosen" in invoke_cli("status", expected_exit_code=1)


def test_validate_reports_every_file(tmp_path):
    builder = ReleaseBuilder(None, tmp_path)
    valid_path = builder.write_manifest(builder.build_manifest(builder.build_source(build_geojson(build_feature("a")))))
    (invalid_path := tmp_path / "bad.yaml").write_text("collection: 7\n")
    assert "is valid" in invoke_cli("validate", valid_path)
    results = json.loads(invoke_cli("validate", invalid_path, valid_path, "--json", expected_exit_code=1))
    assert [entry["valid"] for entry in results] == [False, True]
    assert results[0]["problems"][0]["path"] == ["collection"]
