"""HTML pages, range requests and Retry-After."""

import gzip
import time
from email.utils import formatdate
from types import SimpleNamespace

import httpx
import pytest

from geogenius.artifacts import download
from geogenius.artifacts.download import HttpDownloader, parse_retry_after
from tests.support.downloads import HTML_PAGE, list_ranges
from tests.support.files import build_feature, build_geojson
from tests.support.http_server import build_reply
from tests.support.processes import invoke_cli

DATA = build_geojson(build_feature("a", (0, 0, 1, 1)), build_feature("b", (1, 0, 2, 1)))
SIZE = len(DATA)
DATE = "Wed, 21 Oct 2015 07:28:00 GMT"


@pytest.fixture
def download_bytes(tmp_path):
    def run_download(url, limit=SIZE):
        HttpDownloader(attempts=3, backoff=0).download(url, tmp_path / "download", limit, lambda _: None)
        return (tmp_path / "download").read_bytes()

    return run_download


def build_range_reply(start, end=SIZE, body=None, **options):
    content_range = f"bytes {start}-{end - 1}/{SIZE}"
    return build_reply(body or DATA[start:end], 206, Content_Range=content_range, **options)


def test_init_reports_html_page(http_server):
    url = http_server.serve("/zones.zip", build_reply(HTML_PAGE, Content_Type="text/html"))
    assert f"{url} returned an HTML page (content type 'text/html'" in invoke_cli("init", url, expected_exit_code=1)


def test_init_downloads_mislabeled_data_without_content_length_once(http_server):
    url = http_server.serve("/z", build_reply(DATA, Content_Type="text/html", Content_Length=None))
    assert f"bytes: {SIZE}" in invoke_cli("init", url)
    assert len(http_server.requests["/z"]) == 1


def test_pinned_html_file_is_downloaded(download_bytes, http_server):
    assert (
        download_bytes(http_server.serve("/z", build_reply(HTML_PAGE, Content_Type="text/html")), len(HTML_PAGE))
        == HTML_PAGE
    )


@pytest.mark.parametrize(
    ("headers", "validator"),
    [({"ETag": '"v1"'}, '"v1"'), ({"Last_Modified": DATE}, DATE), ({"ETag": '"v1"', "Content_Length": None}, '"v1"')],
)
def test_truncated_download_is_resumed(download_bytes, http_server, headers, validator):
    url = http_server.serve(
        "/z", build_reply(DATA, cut_at=20, **headers), build_reply(status=503), build_range_reply(20)
    )
    assert download_bytes(http_server.serve("/redirect", build_reply(status=302, Location=url))) == DATA
    assert list_ranges(http_server) == [None, "bytes=20-", "bytes=20-"]
    assert http_server.requests["/z"][2]["If-Range"] == validator


def test_attempts_that_make_progress_are_not_counted(download_bytes, http_server):
    range_replies = [
        build_range_reply(20, cut_at=20),
        build_range_reply(40, 60),
        build_range_reply(60, 80),
        build_range_reply(80),
    ]
    assert download_bytes(http_server.serve("/z", build_reply(DATA, cut_at=20, ETag='"v1"'), *range_replies)) == DATA
    assert list_ranges(http_server) == [None, "bytes=20-", "bytes=40-", "bytes=60-", "bytes=80-"]


def test_status_200_replaces_saved_bytes(download_bytes, http_server):
    assert (
        download_bytes(
            http_server.serve("/z", build_reply(b"x" * 99, cut_at=20, ETag='"v1"'), build_reply(DATA, ETag='"v2"'))
        )
        == DATA
    )
    assert list_ranges(http_server) == [None, "bytes=20-"]


@pytest.mark.parametrize(
    "response",
    [
        build_reply(status=416),
        build_reply(DATA[20:], 206),
        build_range_reply(10),
        build_range_reply(20, body=b"x" * (SIZE - 20), ETag='"v2"'),
    ],
)
def test_unusable_range_restarts_download(download_bytes, http_server, response):
    assert (
        download_bytes(http_server.serve("/z", build_reply(DATA, cut_at=20, ETag='"v1"'), response, build_reply(DATA)))
        == DATA
    )
    assert list_ranges(http_server) == [None, "bytes=20-", None]


@pytest.mark.parametrize(
    "response",
    [
        build_reply(DATA, cut_at=20, ETag='W/"v1"', Last_Modified=DATE),
        build_reply(gzip.compress(DATA), cut_at=-20, ETag='"v1"', Content_Encoding="gzip"),
    ],
)
def test_weak_validator_or_compressed_body_is_not_resumed(download_bytes, http_server, response):
    assert download_bytes(http_server.serve("/z", response, build_reply(DATA))) == DATA
    assert list_ranges(http_server) == [None, None]


@pytest.mark.parametrize(
    ("value", "expected"),
    [
        ("7", 7),
        ("9" * 5000, 60),
        ("Wed, 21 Oct 2015 07:28:30 GMT", 30),
        ("Wednesday, 21-Oct-15 07:28:30 GMT", 30),
        ("Wed Oct 21 07:28:30 2015", 30),
        ("Wed, 21 Oct 2015 09:00:00 GMT", 60),
        ("Wed, 21 Oct 2015 07:00:00 GMT", 0),
        ("Wed, 21 Oct 99999 07:00:00 GMT", 0),
        ("soon", 0),
    ],
    ids=lambda value: str(value)[:40],
)
def test_retry_after_accepts_seconds_or_date(value, expected):
    assert parse_retry_after(httpx.Headers({"Retry-After": value, "Date": DATE})) == expected


def test_retry_waits_until_retry_after_date(download_bytes, http_server, monkeypatch):
    delays = []
    monkeypatch.setattr(download, "time", SimpleNamespace(sleep=delays.append, time=time.time))
    unavailable_reply = build_reply(status=503, Retry_After=formatdate(time.time() + 3600, usegmt=True))
    assert download_bytes(http_server.serve("/z", unavailable_reply, build_reply(DATA))) == DATA
    assert delays == [download.MAX_RETRY_AFTER_SECONDS]
