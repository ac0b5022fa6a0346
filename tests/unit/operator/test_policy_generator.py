import pytest
from geogenius_operator.api.policy_generator import POLICY_PATH, list_option_paths, render_policy

from geogenius.providers.registry import list_provider_names, load_provider_class
from tests.support.docs import ROOT


def iter_schema_paths(schema, definitions, prefix=""):
    """Yield the path of every key that `schema` names, at any depth."""
    if reference := schema.get("$ref"):
        schema = definitions[reference.rpartition("/")[2]]
    for subschema in filter(None, [schema.get("items"), schema.get("additionalProperties"), *schema.get("anyOf", [])]):
        yield from iter_schema_paths(subschema, definitions, prefix)
    for key, subschema in schema.get("properties", {}).items():
        yield prefix + key
        yield from iter_schema_paths(subschema, definitions, f"{prefix}{key}.")


def test_generated_file_is_current():
    assert (ROOT / POLICY_PATH).read_text() == render_policy(), "run `make generate`"


@pytest.mark.parametrize("provider", list_provider_names())
def test_policy_covers_every_key_of_the_options(provider):
    model = load_provider_class(provider).Options
    schema = model.model_json_schema()
    paths = list_option_paths(model)
    assert paths == sorted(iter_schema_paths(schema, schema.get("$defs")))
    assert [path for path in paths if path.count(".") > 1] == [], "the policy's expression checks only two levels"
