"""Polling until a condition holds."""

import time

import psycopg
from geogenius_operator.kube.client import KubernetesError

from geogenius.errors import DatabaseUnavailableError

_TRANSIENT_ERRORS = (AssertionError, KubernetesError, DatabaseUnavailableError, psycopg.OperationalError)


def wait_until(condition, timeout=120, interval=0.15):
    """Return the first true result of `condition`, which is polled at least every `interval` seconds.

    Until `timeout` seconds have passed, assertion failures and errors from an unavailable server are retried.
    """
    deadline = time.monotonic() + timeout
    delay = interval / 10
    while True:
        try:
            result = condition()
            assert result, f"the condition still returns {result!r} after {timeout} s"
            return result
        except _TRANSIENT_ERRORS:
            if time.monotonic() > deadline:
                raise
        time.sleep(delay)
        delay = min(2 * delay, interval)
