from contextlib import ExitStack

import pytest
from geogenius_operator.runtime import connections, notification_listener

from geogenius.catalog import Database
from tests.support.operator_runtime import OperatorRuntime


@pytest.fixture
def runtime(monkeypatch):
    """An operator that has not been started. Its listener pings and reconnects with short intervals."""
    monkeypatch.setattr(notification_listener, "PING_INTERVAL_SECONDS", 0.1)
    monkeypatch.setattr(notification_listener, "RECONNECT_DELAY_SECONDS", 0.1)
    with ExitStack() as cleanup:
        # The operator leaves its connections to the end of its process.
        monkeypatch.setattr(
            connections,
            "Database",
            lambda *arguments, **options: cleanup.enter_context(Database(*arguments, **options)),
        )
        runtime = OperatorRuntime()
        yield runtime
        runtime.stop()
