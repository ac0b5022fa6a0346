"""Proxy and certificate variables. The tests start every proxy and server themselves, on loopback."""

import base64
import socket
import ssl
import subprocess
from contextlib import closing
from urllib.parse import quote

import pytest

from geogenius.artifacts.download import HttpDownloader
from geogenius.errors import ArtifactError
from tests.support.downloads import clear_network_variables
from tests.support.http_server import HttpServer, build_reply

DATA = b"content"


@pytest.fixture(autouse=True)
def clear_variables(monkeypatch):
    clear_network_variables(monkeypatch)


@pytest.fixture
def download_bytes(tmp_path):
    def run_download(url):
        HttpDownloader(attempts=2, backoff=0).download(url, tmp_path / "download", len(DATA), lambda _: None)
        return (tmp_path / "download").read_bytes()

    return run_download


@pytest.fixture
def proxy():
    with closing(HttpServer()) as server:
        yield server


@pytest.fixture
def https_url(tmp_path):
    """The URL of a file on a server whose self-signed certificate is tmp_path/server.pem."""
    certificate, key = tmp_path / "server.pem", tmp_path / "server.key"
    command = "openssl req -x509 -nodes -newkey ec -pkeyopt ec_paramgen_curve:prime256v1 -subj /CN=test"
    options = ["-addext", "subjectAltName=IP:127.0.0.1", "-out", certificate, "-keyout", key]
    subprocess.run([*command.split(), *options], check=True, capture_output=True)
    context = ssl.SSLContext(ssl.PROTOCOL_TLS_SERVER)
    context.load_cert_chain(certificate, key)
    with closing(HttpServer(context)) as server:
        yield server.serve("/z", build_reply(DATA))


@pytest.mark.parametrize(("password", "url_password"), [("a/b#c?d@e", quote("a/b#c?d@e", safe="")), ("a@b", "a@b")])
def test_proxy_receives_decoded_password(download_bytes, http_server, proxy, monkeypatch, password, url_password):
    proxy.serve(url := http_server.serve("/z"), build_reply(DATA))
    monkeypatch.setenv("HTTP_PROXY", f"http://user:{url_password}@127.0.0.1:{proxy.port}/")
    assert download_bytes(url) == DATA
    credentials = base64.b64encode(f"user:{password}".encode()).decode()
    assert proxy.requests[url][0]["Proxy-Authorization"] == f"Basic {credentials}"


@pytest.mark.parametrize("scheme", ["http", "https"])
def test_rejected_proxy_credentials_error_names_variable(download_bytes, http_server, proxy, monkeypatch, scheme):
    url = f"{scheme}://127.0.0.1:{http_server.port}/z"
    proxy.serve(url if scheme == "http" else f"127.0.0.1:{http_server.port}", build_reply(status=407))
    monkeypatch.setenv("ALL_PROXY", f"http://user:alpha@127.0.0.1:{proxy.port}")
    with pytest.raises(ArtifactError, match=r"the proxy returned HTTP 407 .* ALL_PROXY") as error:
        download_bytes(url)
    assert "alpha" not in str(error.value)


def test_unreachable_proxy_error_names_variable(download_bytes, http_server, monkeypatch, caplog):
    with socket.socket() as non_listening_socket:
        non_listening_socket.bind(("127.0.0.1", 0))
        monkeypatch.setenv("HTTP_PROXY", f"http://user:alpha@127.0.0.1:{non_listening_socket.getsockname()[1]}")
        with pytest.raises(ArtifactError, match="the proxy in the variable HTTP_PROXY") as error:
            download_bytes(http_server.serve("/z", build_reply(DATA)))
    assert "alpha" not in f"{error.value} {caplog.text}"


def test_no_proxy_is_validated_and_wildcard_disables_invalid_proxy(download_bytes, http_server, monkeypatch):
    url = http_server.serve("/z", build_reply(DATA))
    monkeypatch.setenv("NO_PROXY", "localhost:port")
    with pytest.raises(ArtifactError, match="NO_PROXY is invalid"):
        download_bytes(url)
    monkeypatch.setenv("NO_PROXY", "*")
    monkeypatch.setenv("HTTP_PROXY", "http://")
    assert download_bytes(url) == DATA


@pytest.mark.parametrize(
    ("variable", "file_name"),
    [("SSL_CERT_FILE", "absent"), ("SSL_CERT_FILE", "server.key"), ("SSL_CERT_DIR", "absent")],
)
def test_unusable_certificate_error_names_variable(
    download_bytes, https_url, tmp_path, monkeypatch, variable, file_name
):
    monkeypatch.setenv(variable, str(tmp_path / file_name))
    with pytest.raises(ArtifactError, match=f"the variable {variable}") as error:
        download_bytes(https_url)
    assert file_name not in str(error.value)


def test_ssl_cert_file_makes_untrusted_certificate_trusted(download_bytes, https_url, tmp_path, monkeypatch):
    with pytest.raises(ArtifactError, match=r"is not trusted .* set SSL_CERT_FILE"):
        download_bytes(https_url)
    monkeypatch.setenv("SSL_CERT_FILE", str(tmp_path / "server.pem"))
    assert download_bytes(https_url) == DATA
