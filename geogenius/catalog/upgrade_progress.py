"""An upgrade's progress as occasional messages, for logs and statuses."""

import logging
import time
from collections.abc import Callable, Mapping
from typing import Any

log = logging.getLogger(__name__)

ProgressObserver = Callable[[str, Mapping[str, Any]], None]
"""Receives a phase and its progress: `done`, `total` and `unit`, or `waiting_for` with a description."""


class ProgressMessages:
    """A `ProgressObserver` that passes `emit_message` at most one message in `interval_seconds`, and no repetition."""

    def __init__(self, schema: str, emit_message: Callable[[str], None], interval_seconds: float) -> None:
        self._schema = schema
        self._emit_message = emit_message
        self._interval_seconds = interval_seconds
        self._last_message: str | None = None
        self._last_time = time.monotonic()

    def __call__(self, phase: str, progress: Mapping[str, Any]) -> None:
        message = f"Upgrading the schema {self._schema}: {phase}"
        if "unit" in progress:
            message += f", {progress['done']:,} of {progress['total']:,} {progress['unit']} done"
        if "waiting_for" in progress:
            message += f", waiting for {progress['waiting_for']}"
        # Every call of migrate repeats the cleaning while a user's view keeps an obsolete object.
        is_start = self._last_message is None and phase != "cleaning"
        is_due = time.monotonic() - self._last_time >= self._interval_seconds
        if is_start or (is_due and message != self._last_message):
            self._last_message, self._last_time = message, time.monotonic()
            self._emit_message(f"{message}.")


def create_progress_logger(schema: str) -> ProgressObserver:
    """Return an observer that logs warnings, which Python prints even if the program has not configured logging."""
    return ProgressMessages(schema, lambda message: log.warning("%s", message), interval_seconds=2)
