"""Helpers that the unit and integration tests of downloads share."""

import json
import os

from tests.support.processes import invoke_cli

HTML_PAGE = b"<!-- portal -->\n<!DOCTYPE html><html><head><title>\n Sign in &amp; continue</title></head></html>"


def clear_network_variables(monkeypatch):
    """Unset the proxy and certificate variables."""
    for name in list(os.environ):
        if name.lower().endswith("_proxy") or name.startswith("SSL_CERT_"):
            monkeypatch.delenv(name)


def list_ranges(http_server):
    """Return the Range header of each request for /z, or None for a request without one."""
    return [headers["Range"] for headers in http_server.requests["/z"]]


def prune_cache(*keys):
    """Run `cache prune` without a minimum age, and return the keys that it removed."""
    return json.loads(invoke_cli("cache", "prune", *keys, "--unused-for", 0, "--yes", "--json"))["keys"]
