"""Downloading, caching and verifying the artifacts of an import."""

import base64
import gzip
import hashlib
import threading

import pytest

from geogenius import Settings
from geogenius.artifacts.cache import DirectoryCache
from geogenius.artifacts.download import HttpDownloader
from geogenius.errors import ImportFailedError
from tests.support.files import build_feature, build_geojson
from tests.support.http_server import build_reply
from tests.support.release_builder import build_artifact
from tests.support.waiting import wait_until

DATA = build_geojson(build_feature("a", (0, 0, 1, 1)))
OTHER_DATA = build_geojson(build_feature("b", (0, 0, 1, 1)))


def compute_sha256(content):
    return hashlib.sha256(content).hexdigest()


@pytest.fixture
def import_artifact(builder):
    """A function that imports DATA with the given artifact keys, and without a directory of supplied files."""

    def run_import(*extra_artifacts, timeout=30, collection=None, **artifact):
        source = builder.build_source(DATA) | {
            "artifacts": [build_artifact("zones.json", DATA, **artifact), *extra_artifacts]
        }
        manifest = builder.build_manifest(
            source | {"source_key": "depot:zones"}, **({"collection": collection} if collection else {})
        )
        settings = Settings(downloader=HttpDownloader(attempts=3, backoff=0, timeout=timeout))
        return builder.catalog.import_release(manifest, settings=settings)

    return run_import


def assert_import_fails(import_artifact, **artifact):
    with pytest.raises(ImportFailedError) as error:
        import_artifact(**artifact)
    assert "zones.json" in str(error.value)
    return error.value


def test_download_is_cached_and_cache_entry_is_verified_on_each_use(import_artifact, http_server):
    url = http_server.serve("/z", build_reply(DATA))
    assert import_artifact(url=url).metrics.items() >= {"downloaded": 1, "cached": 0, "bytes": len(DATA)}.items()
    assert import_artifact(url=url).metrics.items() >= {"downloaded": 0, "cached": 1}.items()
    assert len(http_server.requests["/z"]) == 1
    DirectoryCache().get(f"sha256/{compute_sha256(DATA)}").write_bytes(OTHER_DATA)
    assert import_artifact(url=url).metrics["downloaded"] == 1
    assert DirectoryCache().get(f"sha256/{compute_sha256(DATA)}").read_bytes() == DATA


def test_checksum_mismatch_reports_both_digests_and_is_recorded_but_not_cached(import_artifact, http_server, catalog):
    error = assert_import_fails(import_artifact, url=http_server.serve("/z", build_reply(OTHER_DATA)))
    assert error.reason == "ChecksumMismatch"
    assert compute_sha256(DATA) in str(error)
    assert compute_sha256(OTHER_DATA) in str(error)
    assert catalog.db.execute("SELECT observed_sha256, validated_at FROM run_artifacts").fetchall() == [
        (compute_sha256(OTHER_DATA), None)
    ]
    assert list(DirectoryCache().list_entries()) == []


@pytest.mark.parametrize(
    "failing_reply",
    [build_reply(DATA, cut_at=20), build_reply(status=503, Retry_After=0), build_reply(status=429), lambda _: None],
)
def test_transient_failure_is_retried(import_artifact, http_server, failing_reply):
    assert (
        import_artifact(url=http_server.serve("/z", failing_reply, failing_reply, build_reply(DATA))).status
        == "completed"
    )
    assert len(http_server.requests["/z"]) == 3


@pytest.mark.parametrize(
    ("reply", "request_count", "reason", "expected"),
    [
        (build_reply(status=404), 1, "DownloadFailed", "HTTP 404 Not Found"),
        (build_reply(status=403), 1, "DownloadFailed", "netrc"),
        (build_reply(status=503), 3, "DownloadFailed", "failed 3 times: HTTP 503"),
        (build_reply(DATA, cut_at=20), 3, "DownloadFailed", "failed 3 times"),
        (build_reply(DATA * 1000), 1, "ChecksumMismatch", f"more than the expected {len(DATA)} bytes"),
        (build_reply(status=302, Location="/z"), 11, "DownloadFailed", "redirects more than 10 times"),
        (build_reply(status=302, Location="ftp://127.0.0.1/z"), 1, "DownloadFailed", "only http and https"),
    ],
)
def test_persistent_failure_fails_run_and_redacts_query(
    import_artifact, http_server, reply, request_count, reason, expected
):
    error = assert_import_fails(
        import_artifact, url=http_server.serve("/z", reply) + "?signature=secret", required=False
    )
    assert (error.reason, len(http_server.requests["/z"])) == (reason, request_count)
    assert expected in str(error)
    assert "secret" not in str(error)


def test_stalled_download_times_out_and_slow_download_reports_progress(import_artifact, http_server, catalog):
    resume = threading.Event()
    url = http_server.serve("/z", build_reply(DATA, pause=resume))
    assert "timed out" in str(assert_import_fails(import_artifact, url=url, timeout=0.1))

    def resume_after_progress():
        wait_until(lambda: catalog.runs()[0].progress == {"done": len(DATA) // 2, "total": len(DATA), "unit": "bytes"})
        resume.set()

    threading.Thread(target=resume_after_progress).start()
    assert import_artifact(url=url).status == "completed"
    assert resume.is_set()


def test_redirect_is_followed_without_forwarding_credentials(import_artifact, http_server, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me password secret\ndefault login any password leak\n")
    other_host_url = http_server.serve(
        "/store", build_reply(gzip.compress(DATA), Content_Encoding="gzip"), host="localhost"
    )
    assert (
        import_artifact(url=http_server.serve("/z", build_reply(status=302, Location=other_host_url))).status
        == "completed"
    )
    assert http_server.requests["/z"][0]["Authorization"] == f"Basic {base64.b64encode(b'me:secret').decode()}"
    assert http_server.requests["/store"][0]["Authorization"] is None


def test_malformed_netrc_error_omits_file_content(import_artifact, http_server, tmp_path):
    (tmp_path / "netrc").write_text("machine 127.0.0.1 login me secret\n")
    message = str(assert_import_fails(import_artifact, url=http_server.serve("/z", build_reply(DATA))))
    assert "malformed" in message
    assert "secret" not in message


@pytest.mark.parametrize(
    ("key", "artifact"),
    [
        (f"sha256/{compute_sha256(DATA)}", {}),
        ("demo/depot:zones/v1/zones.json", {"collection": "demo"}),
        ("mine/z", {"cache_key": "mine/z"}),
    ],
)
def test_supplied_file_is_found_in_cache(import_artifact, tmp_path, key, artifact):
    (tmp_path / "z").write_bytes(DATA)
    DirectoryCache().put(key, tmp_path / "z")
    assert (
        import_artifact(build_artifact("extra.json", OTHER_DATA, required=False), **artifact).metrics.items()
        >= {"cached": 1, "optional_missing": 1}.items()
    )


def test_missing_or_mismatched_supplied_file_fails_import(import_artifact, tmp_path):
    assert assert_import_fails(import_artifact).reason == "ArtifactMissing"
    (tmp_path / "z").write_bytes(OTHER_DATA)
    DirectoryCache().put("mine/z", tmp_path / "z")
    assert assert_import_fails(import_artifact, cache_key="mine/z", required=False).reason == "ChecksumMismatch"


def test_unwritable_cache_does_not_fail_import(import_artifact, http_server, tmp_path):
    (tmp_path / "cache").write_text("a file, where a directory should be")
    assert import_artifact(url=http_server.serve("/z", build_reply(DATA))).status == "completed"
