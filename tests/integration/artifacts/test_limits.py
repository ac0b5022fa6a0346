"""The command rejects unsafe and oversized files, in a subprocess with a memory limit."""

import io
import json
import resource
import sys
import zipfile

import pytest
from shapely import box

from tests.support.files import build_feature, build_geojson, build_shapefile_parts, build_zip
from tests.support.http_server import build_reply
from tests.support.processes import run_cli

MEMORY_LIMIT_BYTES = 2**30


def limit_memory():
    # RLIMIT_DATA counts allocated memory. RLIMIT_AS would also count address space that libraries only reserve.
    if sys.platform == "linux":
        resource.setrlimit(resource.RLIMIT_DATA, (MEMORY_LIMIT_BYTES, MEMORY_LIMIT_BYTES))


def build_zip_bomb():
    buffer = io.BytesIO()
    with zipfile.ZipFile(buffer, "w", zipfile.ZIP_DEFLATED) as archive, archive.open("zones.shp", "w") as entry:
        for _ in range(300):
            entry.write(bytes(2**20))
    return buffer.getvalue()


def build_valid_parts():
    return build_shapefile_parts([box(0, 0, 1, 1)])


UNSAFE_FILES = {
    "truncated zip": (lambda _: build_zip(build_valid_parts())[:-30], "truncated or damaged"),
    "wrong format": (lambda _: b"%PDF-1.7 ...", "it is a PDF"),
    "bare shp": (lambda _: build_valid_parts()["zones.shp"], "zip it with its .shx"),
    "escaping": (lambda _: build_zip({"../../escaped.shp": "x"} | build_valid_parts()), "points outside the archive"),
    "absolute": (lambda _: build_zip({"\\tmp\\escaped.shp": "x"} | build_valid_parts()), "points outside the archive"),
    "expanding": (lambda _: build_zip_bomb(), "past the limit"),
    "many entries": (lambda _: build_zip({str(n): "" for n in range(10_001)}, 0), "the limit is 10,000"),
    "deep JSON": (lambda _: b'{"features": ' + b"[" * 10**6, "nested deeper than the limit"),
    "VRT": (
        lambda url: (
            f"<OGRVRTDataSource><OGRVRTLayer><SrcDataSource>{url}</SrcDataSource></OGRVRTLayer></OGRVRTDataSource>"
        ),
        "only plain KML",
    ),
    "KML link": (lambda url: f"<kml><NetworkLink><Link><href>{url}</href></Link></NetworkLink></kml>", "NetworkLink"),
    "KML entity": (lambda url: f'<!DOCTYPE kml [<!ENTITY a SYSTEM "{url}">]><kml>&a;</kml>', "only plain KML"),
    "linked crs": (
        lambda url: build_geojson(build_feature("a", (0, 0, 1, 1)), crs={"type": "link", "properties": {"href": url}}),
        'the crs \'{"type":"link"',
    ),
    "TopoJSON crs": (
        lambda url: json.dumps(
            {
                "type": "Topology",
                "crs": {"type": "link", "properties": {"href": url}},
                "objects": {"a": {"type": "Point", "coordinates": [1, 2], "properties": {"code": "a"}}},
            }
        ),
        'the crs \'{"type":"link"',
    ),
    "GDAL pipeline": (
        lambda url: json.dumps({"type": "gdal_streamed_alg", "command_line": f"gdal vector pipeline ! read {url}"}),
        "Supply a GeoJSON",
    ),
}


@pytest.mark.parametrize("kind", UNSAFE_FILES)
def test_unsafe_artifact_is_rejected(builder, http_server, tmp_path, kind):
    build_content, expected = UNSAFE_FILES[kind]
    source = builder.build_source(
        build_content(http_server.serve("/other", build_reply(build_geojson(build_feature("a"))))), "gdal", file="zones"
    )
    process = run_cli(
        "import",
        builder.write_manifest(builder.build_manifest(source)),
        "--artifacts",
        builder.directory,
        expected_exit_code=1,
        preexec_fn=limit_memory,
    )
    assert "zones: " in process.stderr
    assert expected in process.stderr
    assert not http_server.requests
    assert not list(tmp_path.parent.rglob("escaped.shp"))
    assert list((tmp_path / "work").iterdir()) == []


def build_alias_bomb(use_merge_keys):
    """Return YAML whose aliases expand exponentially, in merge keys if `use_merge_keys` is true."""
    prefix, suffix = ("{<<: ", "}") if use_merge_keys else ("", "")
    levels = (f"l{n + 1}: &l{n + 1} {prefix}[{', '.join([f'*l{n}'] * 9)}]{suffix}" for n in range(12))
    return "\n".join(["l0: &l0 {a: b}", *levels])


OVERSIZED_MANIFESTS = {
    "huge.json": (lambda: '{"description": "' + "x" * 9 * 2**20 + '"}', "over 8 MiB"),
    "long_text.json": (lambda: '{"description": "' + "x" * 2 * 2**20 + '"}', "over 1 MiB of text"),
    "long_list.json": (lambda: '{"sources": [' + "{}," * 500_000 + "{}]}", "more than 100,000 values"),
    "deep.json": (lambda: '{"options": ' + "[" * 10**6, "nests more than 32"),
    "nested.yaml": (lambda: "- " * 40 + "a", "nests more than 32"),
    "nested.json": (lambda: '{"options": ' + "[" * 40 + "]" * 40 + "}", "nests more than 32"),
    "deep.yaml": (lambda: "options: " + "[" * 10**6, "nest"),
    "circular.yaml": (lambda: "options: &a {again: *a}", "nests more than 32"),
    "aliases.yaml": (lambda: build_alias_bomb(use_merge_keys=False), "more than 100,000 values"),
    "merges.yaml": (lambda: build_alias_bomb(use_merge_keys=True), "more than 100,000 values"),
}


@pytest.mark.parametrize("name", OVERSIZED_MANIFESTS)
def test_oversized_manifest_is_rejected(tmp_path, name):
    build_content, expected = OVERSIZED_MANIFESTS[name]
    (tmp_path / name).write_text(build_content())
    assert expected in run_cli("validate", tmp_path / name, expected_exit_code=1, preexec_fn=limit_memory).stderr
