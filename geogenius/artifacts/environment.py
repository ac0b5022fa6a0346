"""The proxies, certificate authorities and credentials that the environment configures for downloads.

Errors name a variable but never quote its value or a library's message about it, because it may contain a password.
"""

import netrc
import os
import re
import ssl
import urllib.request
from pathlib import Path

import httpx

from geogenius.errors import ArtifactError

# One of / ? # before the last @ ends the URL's authority early, so part of the password would be parsed as the host.
_UNENCODED_PASSWORD = re.compile(r"://.*[/?#].*@", re.DOTALL)


def create_client(timeout: float) -> httpx.Client:
    """Return an HTTP client, or raise `ArtifactError` if a proxy or certificate variable is invalid."""
    ssl_context = _create_ssl_context()
    proxies = urllib.request.getproxies()
    if "*" not in map(str.strip, proxies.get("no", "").split(",")):
        for scheme in "http", "https", "all":
            if scheme in proxies:
                _validate_proxy(_get_proxy_variable(scheme), proxies[scheme], ssl_context)
    headers = {"Accept-Encoding": "identity", "User-Agent": "geogenius"}
    try:
        return httpx.Client(timeout=timeout, headers=headers, verify=ssl_context)
    except (httpx.InvalidURL, ValueError):
        raise ArtifactError(
            f"the variable {_get_proxy_variable('no')} is invalid. Set it to a comma-separated list of host names "
            "and IP addresses."
        ) from None


def find_proxy_variable(url: httpx.URL) -> str | None:
    """Return the name of the variable whose proxy a request for `url` uses, if any."""
    proxies = urllib.request.getproxies()
    scheme = next((scheme for scheme in (url.scheme, "all") if scheme in proxies), None)
    return _get_proxy_variable(scheme) if scheme and not urllib.request.proxy_bypass(url.netloc.decode()) else None


def find_certificate_variable() -> str | None:
    """Return the name of the variable from which httpx loads certificate authorities, if any."""
    return next(filter(os.environ.get, ("SSL_CERT_FILE", "SSL_CERT_DIR")), None)


def read_credentials(host: str) -> tuple[str, str] | None:
    """Return the login and password of `host` from the netrc file, or None if it has no entry."""
    path = Path(os.environ.get("NETRC") or Path.home() / ".netrc")
    try:
        # A `default` entry is ignored: its credentials would be sent to any host that a manifest names.
        entry = netrc.netrc(path).hosts.get(host) if host != "default" else None
    except FileNotFoundError:
        return None
    except (OSError, netrc.NetrcParseError, UnicodeDecodeError):
        raise ArtifactError(
            f"{path} is unreadable or malformed. Write: machine HOST login USER password SECRET"
        ) from None
    return (entry[0], entry[2]) if entry else None


def _get_proxy_variable(scheme: str) -> str:
    """Return the name of the proxy variable for `scheme`. The lower-case name takes precedence, as in urllib."""
    name = f"{scheme}_proxy"
    return name if name in os.environ else name.upper()


def _create_ssl_context() -> ssl.SSLContext:
    try:
        return httpx.create_ssl_context()
    except OSError as error:
        if not (variable := find_certificate_variable()):
            raise
        cause = "no valid certificate" if isinstance(error, ssl.SSLError) else error.strerror
        raise ArtifactError(
            f"the certificate authorities in the variable {variable} cannot be loaded ({cause}). Set it to the path "
            "of readable PEM certificates, or unset it."
        ) from None


def _validate_proxy(variable: str, value: str, ssl_context: ssl.SSLContext) -> None:
    url = value if "://" in value else f"http://{value}"
    try:
        proxy = httpx.Proxy(url)
        httpx.HTTPTransport(proxy=proxy, verify=ssl_context).close()
        is_valid = proxy.url.host and 0 <= (proxy.url.port or 0) < 2**16 and not _UNENCODED_PASSWORD.search(url)
    except (httpx.InvalidURL, ValueError):
        is_valid = False
    except ImportError:
        raise ArtifactError(
            f"the variable {variable} names a SOCKS proxy. Install the package socksio, or use an HTTP proxy."
        ) from None
    if not is_valid:
        raise ArtifactError(
            f"the variable {variable} is not a valid proxy URL. Write it as http://USER:PASSWORD@HOST:PORT, and "
            "percent-encode the password: %2F for /, %23 for #, %3F for ? and %40 for @."
        )
