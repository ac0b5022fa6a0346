"""A queue of keys to reconcile, shared by worker threads."""

import threading
import time
from collections.abc import Hashable
from typing import Generic, TypeVar

K = TypeVar("K", bound=Hashable)


class WorkQueue(Generic[K]):
    """A delaying queue that deduplicates its keys, and gives each key to one worker at a time.

    A key that is added while it is acquired is returned again after `release_key`, so no change is missed.
    """

    def __init__(self) -> None:
        self._condition = threading.Condition()
        self._due_at: dict[K, float] = {}
        self._acquired_at: dict[K, float] = {}
        self._is_closed = False
        self._is_paused = False

    def add_key(self, key: K, delay_seconds: float = 0) -> None:
        """Schedule `key`. If it is already scheduled, keep the earlier time."""
        due_at = time.monotonic() + delay_seconds
        with self._condition:
            self._due_at[key] = min(due_at, self._due_at.get(key, due_at))
            self._condition.notify_all()

    def acquire_key(self) -> K | None:
        """Block until a key is due, and return the earliest. Return None once the queue is closed."""
        with self._condition:
            while not self._is_closed:
                if self._is_paused:
                    self._condition.wait()
                    continue
                now = time.monotonic()
                key = min(self._due_at.keys() - self._acquired_at.keys(), key=self._due_at.__getitem__, default=None)
                if key is not None and self._due_at[key] <= now:
                    del self._due_at[key]
                    self._acquired_at[key] = now
                    return key
                self._condition.wait(None if key is None else self._due_at[key] - now)
        return None

    def release_key(self, key: K) -> None:
        with self._condition:
            del self._acquired_at[key]
            self._condition.notify_all()

    def set_paused(self, is_paused: bool) -> None:
        """While paused, the queue accepts keys and `acquire_key` blocks."""
        with self._condition:
            if is_paused != self._is_paused:
                self._is_paused = is_paused
                self._condition.notify_all()

    def close(self) -> None:
        with self._condition:
            self._is_closed = True
            self._condition.notify_all()

    def get_max_processing_seconds(self) -> float:
        """Return the time since the oldest unreleased key was acquired, or 0 if there is none."""
        with self._condition:
            now = time.monotonic()
            return now - min(self._acquired_at.values(), default=now)
