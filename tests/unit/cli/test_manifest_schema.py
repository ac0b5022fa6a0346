import copy
import json

import pytest
import yaml
from jsonschema import Draft202012Validator

from geogenius.errors import ManifestError
from geogenius.manifest.validation import validate_manifest
from tests.support.docs import ROOT
from tests.support.processes import invoke_cli

SCHEMA_PATH = ROOT / "schemas/manifest.schema.json"
SCHEMA_VALIDATOR = Draft202012Validator(json.loads(SCHEMA_PATH.read_bytes()))
RESOURCES = [
    document for path in sorted(ROOT.glob("manifests/*.yaml")) for document in yaml.safe_load_all(path.read_text())
]
DEMO_RELEASE = next(document for document in RESOURCES if document["kind"] == "GeoRelease")


def test_schema_file_matches_command_output():
    assert json.loads(invoke_cli("schema")) == SCHEMA_VALIDATOR.schema, "run: make generate"
    Draft202012Validator.check_schema(SCHEMA_VALIDATOR.schema)


def test_example_resources_match_schema():
    for document in RESOURCES:
        SCHEMA_VALIDATOR.validate(document)


@pytest.mark.parametrize(
    ("manifest_fields", "source_fields", "is_valid"),
    [
        (
            {},
            {"options": {"area_type": "zone", "code_property": ["a", "b"], "code_width": 5, "null_values": [-99]}},
            True,
        ),
        ({}, {"provider": "csv", "options": {"area_type": "zone", "code_column": "a", "delimiter": "tab"}}, True),
        ({"checks": {"counts": {"zone": {"min": 1}}}}, {}, True),
        ({}, {"options": {"area_type": "zone", "code_column": "a"}}, False),
        ({}, {"provider": None, "options": {"area_type": "zone", "duplicates": "drop"}}, False),
        ({"options": {"code_property": "code", "name_proprety": "name"}}, {}, False),
        ({"release": 2026.1}, {}, False),
        ({"checks": {"max_removed": 50}}, {}, False),
    ],
)
def test_schema_agrees_with_validate_manifest(manifest_fields, source_fields, is_valid):
    manifest = copy.deepcopy(DEMO_RELEASE["spec"]["manifest"]) | manifest_fields
    manifest["sources"][0] |= source_fields
    assert (
        SCHEMA_VALIDATOR.is_valid(manifest)
        == SCHEMA_VALIDATOR.is_valid(DEMO_RELEASE | {"spec": {"manifest": manifest}})
        == is_valid
    )
    if is_valid:
        validate_manifest(manifest)
    else:
        with pytest.raises(ManifestError):
            validate_manifest(manifest)
