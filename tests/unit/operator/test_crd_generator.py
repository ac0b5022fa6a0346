import pytest
from geogenius_operator.api.crd_generator import build_crds, render_crd_files

from tests.support.docs import ROOT, read_page


def get_schema(crd):
    return crd["spec"]["versions"][0]["schema"]["openAPIV3Schema"]


def iter_fields(schema, path=""):
    for name, field in schema.get("items", schema).get("properties", {}).items():
        yield f"{path}.{name}", field
        yield from iter_fields(field, f"{path}.{name}")


@pytest.mark.parametrize("path", render_crd_files(), ids=str)
def test_generated_files_are_current(path):
    assert (ROOT / path).read_text() == render_crd_files()[path], "run `make generate`"


@pytest.mark.parametrize("crd", build_crds(), ids=lambda crd: crd["spec"]["names"]["kind"])
def test_every_field_is_described_and_documented(crd):
    fields_by_path = dict(iter_fields(get_schema(crd)))
    assert [path for path, field in fields_by_path.items() if not field.get("description")] == []
    reference_page = read_page(crd["spec"]["names"]["kind"].lower())
    top_level_names = [
        path.split(".", 2)[2] for path in fields_by_path if path.count(".") == 2 + path.startswith(".spec.job")
    ]
    assert [name for name in top_level_names if f"`{name}`" not in reference_page] == []
