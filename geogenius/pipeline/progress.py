"""Progress reporting, and the heartbeat that stores the progress and detects a cancelled run."""

import threading
import time
from collections.abc import Callable, Mapping
from typing import Any

from psycopg.types.json import Jsonb

from geogenius.catalog.execution import Execution
from geogenius.errors import GeoGeniusError

_REPORT_INTERVAL_SECONDS = 0.5
_HEARTBEAT_INTERVAL_SECONDS = 2.0


class Progress:
    def __init__(self, execution: Execution, on_progress: Callable[[str, Mapping[str, Any]], None] | None) -> None:
        self._on_progress = on_progress
        self._phase = "pending"
        self._state: dict[str, Any] = {}
        self._lock = threading.Lock()
        self._stop_event = threading.Event()
        self._failure: BaseException | None = None
        self._heartbeat_thread = threading.Thread(
            target=self._send_heartbeats, args=[execution], name="heartbeat", daemon=True
        )
        self._heartbeat_thread.start()

    def start_phase(self, phase: str) -> None:
        self._phase = phase
        self._state = {}
        self._report_state()

    def set_total(self, total: int | None, unit: str) -> None:
        self._state = {"done": 0, "total": total, "unit": unit}
        self._report_state()

    def advance_by(self, amount: int) -> None:
        """Add `amount` to the completed work. Raise the error given to `abort`, if any, to stop the calling thread."""
        with self._lock:
            self._state = self._state | {"done": self._state.get("done", 0) + amount}
        self._report_state()

    def abort(self, failure: BaseException) -> None:
        """Make every later progress update raise `failure`. Only the first call has an effect."""
        self._failure = self._failure or failure

    def stop(self) -> None:
        self._stop_event.set()

    def _report_state(self) -> None:
        if self._failure:
            raise self._failure
        if self._on_progress:
            self._on_progress(self._phase, self._state)

    def _send_heartbeats(self, execution: Execution) -> None:
        connection: Execution | None = None
        last_sent_state, last_sent_time = self._state, time.monotonic()
        try:
            while not self._stop_event.wait(_REPORT_INTERVAL_SECONDS):
                if self._state != last_sent_state or time.monotonic() - last_sent_time > _HEARTBEAT_INTERVAL_SECONDS:
                    last_sent_state, last_sent_time = self._state, time.monotonic()
                    connection = connection or execution.open_connection()
                    connection.call_function("heartbeat_import", Jsonb(last_sent_state))
        except GeoGeniusError as error:
            self.abort(error)
        finally:
            if connection:
                connection.close()
