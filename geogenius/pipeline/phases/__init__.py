"""The eight phases of an import, in order. Only the executor imports this package."""

from collections.abc import Callable
from dataclasses import dataclass

from geogenius.pipeline.context import Context
from geogenius.pipeline.phases.download import download_artifacts
from geogenius.pipeline.phases.index import index_tables
from geogenius.pipeline.phases.normalize import normalize_rows
from geogenius.pipeline.phases.outputs import PhaseOutputs
from geogenius.pipeline.phases.relate import relate_areas
from geogenius.pipeline.phases.stage import stage_files
from geogenius.pipeline.phases.validate import validate_artifacts
from geogenius.pipeline.phases.verify import verify_release


@dataclass(frozen=True)
class Phase:
    name: str
    """The status of the run during this phase."""
    step: Callable[[Context, PhaseOutputs], None] | None
    requires_publish: bool = False
    """Whether to skip the phase in a run that was registered without `publish`."""


PHASES = [
    Phase("downloading", download_artifacts),
    Phase("validating", validate_artifacts),
    Phase("staging", stage_files),
    Phase("normalizing", normalize_rows),
    Phase("relating", relate_areas),
    Phase("indexing", index_tables),
    Phase("verifying", verify_release),
    # The SQL function complete_import publishes the release in the transaction that completes the run.
    Phase("publishing", step=None, requires_publish=True),
]
