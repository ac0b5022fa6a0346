"""The inputs and resources that all phases of one run share."""

from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from typing import Any

from geogenius.catalog.execution import Execution
from geogenius.manifest import Manifest
from geogenius.pipeline.progress import Progress
from geogenius.pipeline.settings import Settings
from geogenius.threads import Result, Task, map_lazily


@dataclass(frozen=True)
class Context:
    manifest: Manifest
    release_id: int
    settings: Settings
    execution: Execution
    progress: Progress
    work_dir: Path
    workers: ThreadPoolExecutor
    cleanup: ExitStack
    """Closed after the run's outcome has been recorded."""
    metrics: dict[str, Any] = field(default_factory=dict)

    def map_tasks(self, function: Callable[[Task], Result], tasks: Iterable[Task]) -> Iterator[Result]:
        """Yield the result of each task in order, computed in the worker threads."""
        return map_lazily(self.workers, self.settings.threads, function, tasks)
