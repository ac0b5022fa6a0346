import base64
import json

import pytest
import yaml

from geogenius import find_release, load_release
from geogenius.errors import ManifestError
from tests.support.manifests import VALID_MANIFEST

MANIFEST_JSON = json.dumps(VALID_MANIFEST | {"description": "Zürich"}, indent="\t", ensure_ascii=False)
MANIFEST_YAML = yaml.safe_dump(VALID_MANIFEST | {"description": "Zürich"}, allow_unicode=True)


def assert_load_fails(path, content):
    path.write_bytes(content if isinstance(content, bytes) else content.encode())
    with pytest.raises(ManifestError) as error:
        load_release(path)
    assert str(error.value).startswith(str(path))
    return str(error.value)


@pytest.mark.parametrize(
    ("name", "text"), [("m.json", MANIFEST_JSON), ("M.JSON", MANIFEST_JSON), ("m.yaml", f"---\n{MANIFEST_YAML}---\n")]
)
@pytest.mark.parametrize("encoding", ["utf-8", "utf-8-sig", "utf-16"])
@pytest.mark.parametrize("newline", ["\n", "\r\n"])
def test_loading_is_independent_of_format_encoding_and_newlines(tmp_path, name, text, encoding, newline):
    (path := tmp_path / name).write_text(text, encoding, newline=newline)
    assert load_release(path).manifest.to_document() == VALID_MANIFEST | {"description": "Zürich"}


def test_yaml_dates_load_as_text_and_merge_keys_apply(tmp_path):
    text = MANIFEST_YAML.replace("'2026-01-15'", "2026-01-15").replace("'2026.10'", "2026-01-15")
    text = text.replace("options:\n", "options:\n  <<: {code_property: overridden, name_property: merged}\n")
    (path := tmp_path / "m.yaml").write_text(text)
    manifest = load_release(path).manifest
    assert manifest.release == "2026-01-15"
    assert manifest.options == {"code_property": "id", "name_property": "merged", "area_type": "zone"}


@pytest.mark.parametrize(
    ("name", "content", "expected"),
    [
        (
            "m.yaml",
            MANIFEST_YAML.replace("'2026.10'", "2026.10"),
            "release: must be text, and was read as the number 2026.1",
        ),
        ("m.yaml", MANIFEST_YAML.replace("'2026.10'", "no"), "release: must be text, and was read as true or false"),
        ("m.yaml", MANIFEST_YAML.replace("rank: 50", "rank: 050"), "area_types[1].rank: is not a plain number"),
        ("m.yaml", MANIFEST_YAML + "release: other\n", "release: appears twice"),
        (
            "m.json",
            MANIFEST_JSON.replace('"bytes"', '"bytes": 1, "bytes"'),
            "sources[0].artifacts[0].bytes: appears twice",
        ),
        ("m.json", MANIFEST_JSON[:-20], "invalid JSON"),
        ("m.yaml", "a: [1\nb: 2", "line 2, column 2: invalid YAML"),
        ("m.yaml", "a: !!python/name:os.getcwd ''", "invalid YAML"),
        ("m.json", MANIFEST_JSON.encode("cp1252"), "not UTF-8"),
        ("m.yaml", MANIFEST_YAML.encode("cp1252"), "not UTF-8"),
        ("m.yaml", "", "no manifest and no GeoRelease"),
        ("m.json", "[]", "a manifest must be an object"),
        ("m.yaml", MANIFEST_YAML + "---\n" + MANIFEST_YAML, "choose exactly one"),
    ],
    ids=lambda value: str(value)[:20],
)
def test_invalid_file_error_describes_problem(tmp_path, name, content, expected):
    assert expected in assert_load_fails(tmp_path / name, content)


def test_release_includes_files_of_referenced_config_maps(tmp_path):
    def build_config_map(name, **data):
        return {"apiVersion": "v1", "kind": "ConfigMap", "metadata": {"name": name}, **data}

    spec = {"manifest": VALID_MANIFEST, "artifactsFrom": [{"configMap": "first"}, {"configMap": "second"}]}
    documents = [
        build_config_map("second", data={"a": "later"}, binaryData={"b": base64.b64encode(b"\xff").decode()}),
        build_config_map("first", data={"a": "é"}),
        build_config_map("unrelated", data={"c": "x"}),
        {"apiVersion": "geogenius.io/v1alpha1", "kind": "GeoRelease", "metadata": {"name": "r"}, "spec": spec},
    ]
    for text in yaml.safe_dump_all(documents), yaml.safe_dump({"apiVersion": "v1", "kind": "List", "items": documents}):
        (path := tmp_path / "r.yaml").write_text(text)
        assert load_release(path).inline == {"a": "é".encode(), "b": b"\xff"}


def test_find_release_searches_directories_in_order(tmp_path, monkeypatch):
    for directory, name, text in (
        ("explicit", "2026.10.yaml", MANIFEST_YAML),
        ("configured", "2026.10.json", MANIFEST_JSON),
    ):
        (tmp_path / directory / "demo").mkdir(parents=True)
        (tmp_path / directory / "demo" / name).write_text(text)
    monkeypatch.setenv("GEOGENIUS_MANIFEST_PATH", f"{tmp_path}/absent:{tmp_path}/configured")
    assert find_release("demo", "2026.10", [tmp_path / "explicit"]).path.suffix == ".yaml"
    assert find_release("demo", "2026.10").path.suffix == ".json"
    with pytest.raises(ManifestError, match=r"no manifest at .*absent/demo/r9\.json"):
        find_release("demo", "r9")
    with pytest.raises(ManifestError, match="must consist of lower-case"):
        find_release("..", "passwd")


def test_simplemaps_template_has_placeholders_only_for_digests_and_sizes():
    with pytest.raises(ManifestError) as error:
        find_release("us_simplemaps", "2026-01")
    assert sorted(problem.path[-1] for problem in error.value.problems) == ["bytes", "bytes", "sha256", "sha256"]
    assert all("is a placeholder" in problem.message for problem in error.value.problems)
