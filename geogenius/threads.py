"""The default thread count, and a parallel map with bounded memory."""

import math
import os
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Executor, Future
from pathlib import Path
from typing import TypeVar

from geogenius.errors import GeoGeniusError

Task = TypeVar("Task")
Result = TypeVar("Result")

MAX_DEFAULT_THREADS = 8


def get_default_thread_count(cgroup_directory: Path = Path("/sys/fs/cgroup")) -> int:
    """Return $GEOGENIUS_THREADS, or else the usable CPU count, capped by the cgroup's quota and the default maximum."""
    if configured_count := os.environ.get("GEOGENIUS_THREADS"):
        if not configured_count.isdecimal() or int(configured_count) < 1:
            raise GeoGeniusError(f"GEOGENIUS_THREADS must be an integer of at least 1, got {configured_count!r}.")
        return int(configured_count)
    cpu_count = len(os.sched_getaffinity(0)) if hasattr(os, "sched_getaffinity") else os.cpu_count() or 1
    for file_names in ["cpu.max"], ["cpu/cpu.cfs_quota_us", "cpu/cpu.cfs_period_us"]:
        if (cgroup_directory / file_names[0]).exists():
            quota, period = " ".join((cgroup_directory / file_name).read_text() for file_name in file_names).split()
            if quota.isdecimal():
                cpu_count = min(cpu_count, math.ceil(int(quota) / int(period)))
    return min(cpu_count, MAX_DEFAULT_THREADS)


def map_lazily(
    workers: Executor, thread_count: int, function: Callable[[Task], Result], tasks: Iterable[Task]
) -> Iterator[Result]:
    """Yield `function(task)` for each task in order. Consume `tasks` on demand, so that memory use is bounded."""
    pending: deque[Future[Result]] = deque()
    for task in tasks:
        pending.append(workers.submit(function, task))
        if len(pending) > 2 * thread_count:
            yield pending.popleft().result()
    while pending:
        yield pending.popleft().result()
