"""Timing of single SQL queries."""

import time
from collections.abc import Callable, Sequence
from typing import Any

import psycopg

from benchmarks.harness import Measurement

PASS_COUNT = 10


def open_connection(url: str) -> psycopg.Connection[Any]:
    # JIT compilation slows these queries down, so a tuned baseline would disable it.
    return psycopg.connect(url, autocommit=True, prepare_threshold=0, options="-c jit=off")


def build_query_workload(
    connection: psycopg.Connection[Any], query: str, arguments: Sequence[Any]
) -> Callable[[], Measurement]:
    """Warm the plan and page caches, and return a workload that measures the mean duration of one `query`."""

    def time_calls() -> Measurement:
        start_time = time.perf_counter()
        for values in [*arguments] * PASS_COUNT:
            connection.execute(query, values).fetchall()
        return Measurement((time.perf_counter() - start_time) / (len(arguments) * PASS_COUNT))

    time_calls()
    return time_calls
