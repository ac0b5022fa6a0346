"""Creation of each run's temporary directory, and detection of those that a killed executor left."""

import tempfile
from collections.abc import Iterator
from pathlib import Path
from uuid import UUID

from geogenius.catalog import Database, runs

_NAME_PREFIX = "geogenius-run-"


def make_work_dir(parent: Path, run_id: UUID) -> Path:
    parent.mkdir(parents=True, exist_ok=True)
    return Path(tempfile.mkdtemp(prefix=f"{_NAME_PREFIX}{run_id}-", dir=parent.absolute()))


def iter_abandoned_work_dirs(db: Database, parent: Path) -> Iterator[Path]:
    """Return the work directories in `parent` whose runs have finished in this catalog."""
    finished_run_ids = {str(run.run_id) for run in runs.list_runs(db) if run.finished}
    return (
        path
        for path in sorted(parent.glob(f"{_NAME_PREFIX}*"))
        if path.name.removeprefix(_NAME_PREFIX)[:36] in finished_run_ids
    )
