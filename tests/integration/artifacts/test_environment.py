"""An invalid proxy variable fails an import without revealing its value. All servers are on loopback."""

from contextlib import closing

import pytest

from geogenius import Settings
from geogenius.errors import ImportFailedError
from tests.support.downloads import clear_network_variables
from tests.support.http_server import HttpServer, build_reply
from tests.support.release_builder import build_artifact

DATA = b"content"


@pytest.fixture(autouse=True)
def clear_variables(monkeypatch):
    clear_network_variables(monkeypatch)


@pytest.fixture
def proxy():
    with closing(HttpServer()) as server:
        yield server


@pytest.mark.parametrize(
    ("variable", "value"),
    [
        ("HTTP_PROXY", "http://localhost:alpha/omega@127.0.0.1:{port}"),
        ("HTTPS_PROXY", "http://localhost:alpha#omega@127.0.0.1:{port}"),
        ("ALL_PROXY", "localhost:alpha?omega@127.0.0.1:{port}"),
        ("http_proxy", "http://localhost:{port}/omega@127.0.0.1:{port}"),
        ("HTTP_PROXY", "http://user:alpha@localhost:{port}/omega@127.0.0.1:{port}"),
        ("HTTP_PROXY", "ftp://user:alpha@127.0.0.1:{port}"),
        ("HTTP_PROXY", "http://user:alpha@"),
    ],
)
def test_invalid_proxy_error_names_variable_and_omits_value(
    builder, http_server, proxy, monkeypatch, caplog, variable, value
):
    monkeypatch.setenv(variable, value.format(port=proxy.port))
    caplog.set_level("DEBUG")
    source = builder.build_source(DATA) | {
        "artifacts": [build_artifact("zones.json", DATA, url=http_server.serve("/z", build_reply(DATA)))]
    }
    with pytest.raises(ImportFailedError, match=f"{variable} is not a valid proxy URL") as error:
        builder.catalog.import_release(builder.build_manifest(source), settings=Settings())
    assert error.value.reason == "DownloadFailed"
    output = f"{error.value} {caplog.text} {builder.catalog.runs()}"
    assert "alpha" not in output and "omega" not in output
    assert not proxy.requests and not http_server.requests
