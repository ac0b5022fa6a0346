"""Building the status fields of a GeoRelease, other than its conditions."""

from geogenius.catalog.runs import Run
from geogenius_operator.api.conditions import MAX_MESSAGE_LENGTH, Reason, ReconcileResult, State
from geogenius_operator.api.resources import Changes, ReleaseStatus
from geogenius_operator.controllers import job_spec
from geogenius_operator.controllers.release_decision import (
    START_FAILURE_REASONS,
    ReleaseObservation,
    list_limit_breaches,
)
from geogenius_operator.kube.objects import Object, ResourceKey, truncate_message


def build_release_status(
    key: ResourceKey, observation: ReleaseObservation, result: ReconcileResult, owned_job_name: str | None
) -> ReleaseStatus:
    """Return the status. `owned_job_name` is the Job that this reconciliation created or found to be its own."""
    last_handled_attempt = observation.last_handled_attempt
    if result.state is State.READY:
        # A completed release satisfies spec.attempt without a new run.
        last_handled_attempt = max(last_handled_attempt, observation.spec.attempt)
    status = ReleaseStatus(release=observation.spec.release_name, last_handled_attempt=last_handled_attempt or None)
    if observation.runs and (release := observation.release):
        run = observation.runs[0]
        job_name = job_spec.build_job_name(key, run.run_id)
        is_retired = release.retired_at is not None
        status.phase = "Retired" if is_retired and run.status == "completed" else run.status.capitalize()
        status.progress = _format_progress(run)
        status.run_id = str(run.run_id)
        if run.error_reason in START_FAILURE_REASONS:
            previous_status = observation.previous_status
            failed_hash = previous_status.job_options_hash if previous_status.run_id == status.run_id else None
            status.job_options_hash = failed_hash or observation.options_hash
        status.attempts = run.attempt
        status.job_name = job_name if job_name in (owned_job_name, observation.previous_status.job_name) else None
        status.areas = release.area_count if run.status == "completed" and not is_retired else None
        status.published = release.published
        if observation.changes and observation.changes.summary:
            status.changes = _build_changes(observation.changes.summary)
        status.limit_breaches = list_limit_breaches(run, release) or None
        status.metrics = run.metrics or None
        status.error = run.error and truncate_message(run.error, MAX_MESSAGE_LENGTH)
    if result.reason in (Reason.QUEUED, Reason.SUSPENDED):
        status.phase = result.reason
    return status


def _build_changes(counts: Object) -> Changes:
    changes = Changes.model_validate(counts)
    phrases = [f"{count:,} {kind.replace('_', ' ')}" for kind, count in changes if isinstance(count, int) and count]
    if changes.reshaped is None:
        phrases.append("shapes not compared")
    changes.summary = f"from {changes.compared_with}: {', '.join(phrases) or 'none'}"
    return changes


def _format_progress(run: Run) -> str | None:
    """Round down to 10% if the total is known, because each new value is a status write that every watcher receives."""
    done_count, total_count = run.progress.get("done", 0), run.progress.get("total")
    if total_count:
        return f"{tenths}0%" if (tenths := 10 * done_count // total_count) else None
    return f"{done_count:,} {run.progress['unit']}" if done_count and "unit" in run.progress else None
