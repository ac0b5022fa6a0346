"""Progress bars, one for each phase, on a terminal."""

import sys
from collections.abc import Callable, Iterator, Mapping
from contextlib import contextmanager
from typing import Any

ProgressObserver = Callable[[str, Mapping[str, Any]], None]


@contextmanager
def show_progress_bars() -> Iterator[ProgressObserver | None]:
    """Yield an observer that draws progress bars, or None if standard error is not a terminal."""
    if not sys.stderr.isatty():
        yield None
        return
    from rich.console import Console
    from rich.progress import BarColumn, Progress, TaskID, TextColumn, TimeElapsedColumn

    columns = (
        TextColumn("{task.description:<12}"),
        BarColumn(),
        TimeElapsedColumn(),
        TextColumn("{task.fields[count]}"),
    )
    tasks: dict[str, TaskID] = {}
    with Progress(*columns, console=Console(stderr=True), refresh_per_second=5) as bars:

        def complete_tasks() -> None:
            for task in tasks.values():
                bars.update(task, total=1, completed=1)

        def update_progress(phase: str, progress: Mapping[str, Any]) -> None:
            if phase in ("completed", "failed"):
                return
            if phase not in tasks:
                complete_tasks()
                tasks[phase] = bars.add_task(phase, total=None, count="")
            if "waiting_for" in progress:
                bars.update(tasks[phase], count=f"waiting for {progress['waiting_for']}")
            elif "unit" in progress:
                count_label = f"{progress['done']:,} {progress['unit']}"
                bars.update(tasks[phase], total=progress["total"], completed=progress["done"], count=count_label)

        yield update_progress
        complete_tasks()
