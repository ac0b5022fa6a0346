"""Detection of a forked process in which an import would deadlock."""

import os
import sys
import threading
from functools import cache

from geogenius.errors import GeoGeniusError

PROBE_TIMEOUT_SECONDS = 10.0


def check_thread_pool() -> None:
    """Raise if polars cannot run here, because this process inherited its thread pool without the threads."""
    if "polars" in sys.modules and not _probe_thread_pool(os.getpid()):
        raise GeoGeniusError(
            "This process was forked after its parent had used polars or run an import, so an import here would "
            'deadlock. Start it with multiprocessing.get_context("spawn"), or pass wait=False.',
            "ForkedProcess",
        )


@cache
def _probe_thread_pool(process_id: int) -> bool:
    """Return whether a query that needs the pool finishes. polars has no other way to tell. Runs once per process."""
    import polars as pl

    query = pl.LazyFrame({"key": [1, 1, 2]}).group_by("key").len().sort("key")
    thread = threading.Thread(target=query.collect, name=f"polars probe {process_id}", daemon=True)
    thread.start()
    thread.join(PROBE_TIMEOUT_SECONDS)
    return not thread.is_alive()
