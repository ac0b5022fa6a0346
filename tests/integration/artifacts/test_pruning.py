"""The cache entries that an import creates."""

import hashlib
from types import SimpleNamespace

import pytest

from geogenius import Settings
from tests.support.downloads import prune_cache
from tests.support.files import build_feature, build_geojson
from tests.support.http_server import build_reply
from tests.support.processes import invoke_cli
from tests.support.release_builder import build_artifact

DATA = build_geojson(build_feature("a", (0, 0, 1, 1)))
KEY = f"sha256/{hashlib.sha256(DATA).hexdigest()}"


@pytest.fixture
def data_url(http_server):
    return http_server.serve("/zones.json", build_reply(DATA))


def build_manifest(builder, url):
    return builder.build_manifest(
        builder.build_source(DATA) | {"artifacts": [build_artifact("zones.json", DATA, url=url)]}
    )


def test_unused_download_is_pruned(builder, data_url, tmp_path):
    builder.catalog.import_release(build_manifest(builder, data_url))
    assert invoke_cli("cache", "prune", "--yes") == "Nothing to prune.\n"
    assert f"Would remove {KEY}" in invoke_cli("cache", "prune", "--unused-for", 0)
    assert prune_cache() == [KEY]
    assert list((tmp_path / "cache/sha256").iterdir()) == []


def test_custom_cache_needs_only_get_and_put(builder, data_url):
    stored_files = {}
    cache = SimpleNamespace(get=lambda key: None, put=lambda key, path: stored_files.update({key: path.read_bytes()}))
    builder.catalog.import_release(build_manifest(builder, data_url), settings=Settings(cache=cache))
    assert stored_files == {KEY: DATA}
