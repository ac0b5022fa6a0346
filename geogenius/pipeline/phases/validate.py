"""The validating phase: check that the catalog has accepted the digest of every required artifact."""

from geogenius.errors import ArtifactError, Failure
from geogenius.pipeline.context import Context
from geogenius.pipeline.phases.outputs import PhaseOutputs


def validate_artifacts(context: Context, outputs: PhaseOutputs) -> None:
    """Query the catalog instead of `outputs`, so that the check is independent of the downloading phase."""
    query = "SELECT logical_name, required FROM artifact WHERE run_id = %s AND validated_at IS NULL ORDER BY 1"
    missing_artifacts = context.execution.db.execute(query, [context.execution.run_id]).fetchall()
    if required_names := [name for name, is_required in missing_artifacts if is_required]:
        raise ArtifactError(
            f"These required artifacts were not validated: {', '.join(required_names)}.", Failure.ARTIFACT_MISSING
        )
    context.metrics["optional_missing"] = len(missing_artifacts)
