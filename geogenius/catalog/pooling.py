"""Detection of connection poolers, and of those that share a server session between clients."""

from typing import Any

import psycopg

_PROBE_ROUND_COUNT = 10


def is_proxied(connection: psycopg.Connection[Any]) -> bool:
    """Return True behind a pooler in any mode, which reports its own process id at login instead of the server's."""
    return _fetch_backend_pid(connection) != connection.info.backend_pid


def is_session_shared(connection: psycopg.Connection[Any], other_connection: psycopg.Connection[Any]) -> bool:
    """Return True if the pooler moves `connection` between server processes, or gives its process to another client.

    No query returns a pooler's mode. Two consecutive statements detect a pool that rotates its processes, and the
    statement of `other_connection` detects one that reuses the most recently released process.
    """
    backend_pid = _fetch_backend_pid(connection)
    return any(
        _fetch_backend_pid(connection) != backend_pid or _fetch_backend_pid(other_connection) == backend_pid
        for _ in range(_PROBE_ROUND_COUNT)
    )


def _fetch_backend_pid(connection: psycopg.Connection[Any]) -> int:
    [(backend_pid,)] = connection.execute("SELECT pg_backend_pid()", prepare=False)
    return int(backend_pid)
