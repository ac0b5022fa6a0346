"""Checks that restrict downloads to HTTP and HTTPS, and block cloud metadata addresses."""

import socket
from ipaddress import IPv6Address, ip_address
from typing import Any

import httpx

from geogenius.errors import ArtifactError

# Amazon serves instance credentials here as well as at 169.254.169.254.
_METADATA_V6 = ip_address("fd00:ec2::254")


def is_forbidden_address(address: str) -> bool:
    """Return whether `address` is link-local or a metadata address, where clouds serve instance credentials."""
    parsed_address = ip_address(address.partition("%")[0])
    if isinstance(parsed_address, IPv6Address):
        parsed_address = parsed_address.ipv4_mapped or parsed_address
    return parsed_address.is_link_local or parsed_address == _METADATA_V6


def check_destination(url: httpx.URL) -> None:
    """Raise `ArtifactError` unless `url` uses http or https and its host resolves only to allowed addresses."""
    if url.scheme not in ("http", "https"):
        raise ArtifactError(f"its url redirects to the scheme {url.scheme!r}, and only http and https are followed.")
    try:
        records = socket.getaddrinfo(url.raw_host, None, type=socket.SOCK_STREAM)
    except OSError:
        return  # A proxy may resolve the name. Otherwise the connection attempt reports the error.
    for *_, address in records:
        _check_address(str(address[0]))


def check_peer(event: str, info: dict[str, Any]) -> None:
    """Check the address of a new connection, as an httpcore trace callback.

    The connection resolves the host name again, and can get a different address than `check_destination` did.
    """
    if event == "connection.connect_tcp.complete":
        _check_address(info["return_value"].get_extra_info("server_addr")[0])


def _check_address(address: str) -> None:
    if is_forbidden_address(address):
        raise ArtifactError(
            f"its url resolves to the link-local address {address}, which is blocked. Use another host."
        )
