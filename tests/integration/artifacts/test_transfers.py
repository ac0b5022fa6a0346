"""Imports that receive an HTML page or a truncated body."""

from types import SimpleNamespace

import pytest

from geogenius import Settings
from geogenius.artifacts.download import HttpDownloader
from geogenius.errors import ImportFailedError
from tests.support.downloads import HTML_PAGE, list_ranges
from tests.support.files import build_feature, build_geojson
from tests.support.http_server import build_reply
from tests.support.release_builder import build_artifact

DATA = build_geojson(build_feature("a", (0, 0, 1, 1)), build_feature("b", (1, 0, 2, 1)))
SIZE = len(DATA)
SMALLER_DATA = build_geojson(build_feature("a", (0, 0, 1, 1)))


@pytest.fixture
def import_url(builder):
    def run_import(url, downloader=None):
        source = builder.build_source(DATA) | {"artifacts": [build_artifact("zones.json", DATA, url=url)]}
        settings = Settings(downloader=downloader or HttpDownloader(attempts=3, backoff=0))
        return builder.catalog.import_release(builder.build_manifest(source), settings=settings)

    return run_import


@pytest.mark.parametrize("padding", [0, 1000, 10**6])
@pytest.mark.parametrize("headers", [{}, {"Content_Length": None}])
def test_html_page_of_any_size_is_reported(import_url, http_server, padding, headers):
    login_url = http_server.serve(
        "/login;session=secret", build_reply(HTML_PAGE + b" " * padding, Content_Type="text/html", **headers)
    )
    with pytest.raises(ImportFailedError) as error:
        import_url(http_server.serve("/z", build_reply(status=302, Location=f"{login_url}?token=secret")))
    message = str(error.value)
    assert error.value.reason == "DownloadFailed"
    assert "/login?... returned an HTML page (content type 'text/html', title 'Sign in & continue')" in message
    assert "sha256" not in message and "secret" not in message
    assert len(http_server.requests["/z"]) == 1


def test_html_page_from_custom_downloader_is_reported(import_url, http_server):
    downloader = SimpleNamespace(download=lambda url, target, limit, on_progress: target.write_bytes(HTML_PAGE))
    with pytest.raises(ImportFailedError, match=r"HTML page \(title 'Sign in & continue'"):
        import_url(http_server.serve("/z"), downloader)


@pytest.mark.parametrize(("body", "expected"), [(b'{"error": 499}', "a short JSON"), (b"", "an empty response")])
def test_error_body_with_status_200_is_reported(import_url, http_server, body, expected):
    with pytest.raises(ImportFailedError, match=f"the server sent {expected}"):
        import_url(http_server.serve("/z", build_reply(body)))


def test_truncated_body_without_content_length_is_retried(import_url, http_server):
    truncated_reply = build_reply(DATA, cut_at=20, Content_Length=None)
    with pytest.raises(ImportFailedError, match=f"3 times: the body ended after 20 of the expected {SIZE}"):
        import_url(http_server.serve("/always", truncated_reply))
    assert (
        import_url(http_server.serve("/z", truncated_reply, truncated_reply, build_reply(DATA))).status == "completed"
    )
    assert list_ranges(http_server) == [None] * 3


@pytest.mark.parametrize(
    ("response", "request_count"),
    [
        (build_reply(SMALLER_DATA), 1),
        (
            build_reply(
                b"%x\r\n%s\r\n0\r\n\r\n" % (len(SMALLER_DATA), SMALLER_DATA),
                Content_Length=None,
                Transfer_Encoding="chunked",
            ),
            3,
        ),
    ],
)
def test_complete_smaller_body_is_checksum_mismatch(import_url, http_server, response, request_count):
    with pytest.raises(ImportFailedError, match=f"and {len(SMALLER_DATA)} bytes") as error:
        import_url(http_server.serve("/z", response))
    assert (error.value.reason, len(http_server.requests["/z"])) == ("ChecksumMismatch", request_count)
