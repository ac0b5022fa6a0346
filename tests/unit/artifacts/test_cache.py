"""`cache prune` removes only entries that can be downloaded again."""

import hashlib
import json

import pytest

from geogenius.artifacts.cache import DirectoryCache
from tests.support.downloads import prune_cache
from tests.support.files import build_feature, build_geojson
from tests.support.http_server import build_reply
from tests.support.processes import invoke_cli

DATA = build_geojson(build_feature("a", (0, 0, 1, 1)))
KEY = f"sha256/{hashlib.sha256(DATA).hexdigest()}"


@pytest.fixture
def data_url(http_server):
    return http_server.serve("/zones.json", build_reply(DATA))


@pytest.fixture
def data_path(tmp_path):
    (path := tmp_path / "zones.json").write_bytes(DATA)
    return path


def test_repeated_init_download_is_pruned(data_url):
    invoke_cli("init", data_url)
    invoke_cli("init", data_url)
    assert prune_cache() == [KEY]


@pytest.mark.parametrize("steps", [["put"], ["put", "download"], ["download", "put"], ["download", "put", "download"]])
def test_file_added_with_put_is_pruned_only_by_key(data_url, data_path, steps):
    for step in steps:
        invoke_cli(*(["cache", "put", data_path] if step == "put" else ["init", data_url]))
    assert prune_cache() == []
    assert DirectoryCache().get(KEY).read_bytes() == DATA
    assert prune_cache(KEY) == [KEY]
    assert DirectoryCache().get(KEY) is None


def test_entry_of_unknown_origin_is_not_pruned(tmp_path):
    (tmp_path / "cache/sha256").mkdir(parents=True)
    (tmp_path / "cache" / KEY).write_bytes(DATA)
    assert prune_cache() == []
    [entry] = json.loads(invoke_cli("cache", "list", "--json"))
    assert (entry["key"], entry["downloaded"]) == (KEY, False)
