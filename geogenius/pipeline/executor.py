"""Execution of one run: claim it, run its phases, and record the outcome, including any failure."""

import logging
import shutil
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, closing
from typing import Any
from uuid import UUID

from psycopg.types.json import Jsonb

from geogenius.adapters import Event, Notifiers
from geogenius.catalog import Database, retention, runs
from geogenius.catalog.execution import Execution
from geogenius.catalog.runs import Run
from geogenius.errors import DatabaseUnavailableError, SessionRequiredError, TerminatedError
from geogenius.manifest.validation import validate_manifest
from geogenius.pipeline.context import Context
from geogenius.pipeline.failures import classify_failure
from geogenius.pipeline.progress import Progress
from geogenius.pipeline.settings import Settings
from geogenius.pipeline.work_directories import make_work_dir

log = logging.getLogger(__name__)

RECONNECT_TIMEOUT_SECONDS = 20
MAX_ERROR_CHARACTERS = 8000


def execute_run(db: Database, run_id: UUID, settings: Settings) -> Run | None:
    """Execute the run, and return it as completed or failed. Return None if it could not be claimed.

    Raise `DatabaseUnavailableError` only if the outcome could not be recorded or read back.
    """
    try:
        db.require_session()
    except SessionRequiredError as error:
        # Otherwise the run would stay pending, and the error of a Job or a detached process would not be reported.
        if runs.require_run(db, run_id).started_at or not runs.cancel_run(db, run_id, error.reason, str(error)):
            raise
        return runs.require_run(db, run_id)
    with closing(Execution(db, run_id)) as execution:
        claim_outcome = execution.call_function("claim_import")
        if claim_outcome != "claimed":
            log.info("Run %s is %s and cannot be claimed", run_id, claim_outcome)
            return None
        return _Attempt(execution, settings).run()


class _Attempt:
    def __init__(self, execution: Execution, settings: Settings) -> None:
        self._execution = execution
        self._settings = settings
        self._notifiers = Notifiers(settings.notifiers)
        self._metrics: dict[str, Any] = {"seconds": {}}
        self._is_interrupted = False

    def run(self) -> Run:
        cleanup = ExitStack()
        progress = Progress(self._execution, self._settings.on_progress)
        try:
            run = self._import_release(progress, cleanup)
        except BaseException as error:
            progress.abort(error)
            self._is_interrupted = isinstance(error, KeyboardInterrupt | SystemExit)
            run = self._record_failure(error)
            if self._is_interrupted and not isinstance(error, TerminatedError):
                raise
        finally:
            progress.stop()
            self._clean_up(cleanup)
        self._notify_outcome(run)
        return run

    def _import_release(self, progress: Progress, cleanup: ExitStack) -> Run:
        # Imported after the claim, so that a failure to load the heavy libraries is recorded on the run.
        from geogenius.pipeline.phases import PHASES
        from geogenius.pipeline.phases.outputs import PhaseOutputs

        execution = self._execution
        run = runs.require_run(execution.db, execution.run_id)
        self._notify_event("import_started", run)
        work_dir = make_work_dir(self._settings.work_dir, run.run_id)
        cleanup.callback(shutil.rmtree, work_dir)
        workers = ThreadPoolExecutor(self._settings.threads, "worker")
        # A task may be in a long call to GEOS or GDAL, which a signal does not interrupt.
        cleanup.callback(lambda: workers.shutdown(wait=not self._is_interrupted, cancel_futures=True))
        manifest = validate_manifest(run.manifest)
        context = Context(
            manifest, run.release_id, self._settings, execution, progress, work_dir, workers, cleanup, self._metrics
        )

        outputs = PhaseOutputs()
        for phase in PHASES:
            if phase.requires_publish and not run.publish:
                continue
            self._start_phase(phase.name, run, progress)
            start_time = time.monotonic()
            if phase.step:
                phase.step(context, outputs)
            elapsed_seconds = round(time.monotonic() - start_time, 3)
            self._metrics["seconds"] = self._metrics["seconds"] | {phase.name: elapsed_seconds}
        # Free the frames before the publication, which may wait for a lock.
        del outputs
        execution.call_function("complete_import", Jsonb(self._metrics))
        return runs.require_run(execution.db, run.run_id)

    def _start_phase(self, phase: str, run: Run, progress: Progress) -> None:
        self._execution.call_function("advance_import", phase, Jsonb(self._metrics))
        log.info("%s/%s: %s", run.collection_key, run.release_key, phase, extra={"run_id": run.run_id, "phase": phase})
        self._notify_event("phase_advanced", run, phase=phase, metrics=dict(self._metrics))
        progress.start_phase(phase)

    def _record_failure(self, failure: BaseException) -> Run:
        """Fail the run on a new connection, because the old one may be broken. A finished run keeps its outcome.

        The first outcome stands, so the statement is safe to repeat while PostgreSQL is unreachable or read-only.
        """
        reason, message = classify_failure(failure)
        stored_message = message[:MAX_ERROR_CHARACTERS].replace("\0", "").encode(errors="replace").decode()
        deadline = time.monotonic() + RECONNECT_TIMEOUT_SECONDS
        while True:
            try:
                with closing(self._execution.open_connection()) as execution:
                    execution.call_function("fail_import", reason, stored_message, Jsonb(self._metrics))
                    return runs.require_run(execution.db, execution.run_id)
            except DatabaseUnavailableError as error:
                if time.monotonic() > deadline:
                    raise DatabaseUnavailableError(
                        f"The import failed ({message}), and the failure could not be recorded. {error} "
                        f"When PostgreSQL is available again, run: geogenius cancel --run-id {self._execution.run_id}"
                    ) from error
                time.sleep(0.25)

    def _clean_up(self, cleanup: ExitStack) -> None:
        """Log errors instead of raising them, so that they cannot replace the run's outcome."""
        try:
            cleanup.close()
            with self._execution.db.open_connection() as db:
                if runs.require_run(db, self._execution.run_id).status == "failed":
                    retention.delete_orphaned_rows(db)
        except Exception as error:
            log.warning("Cleanup failed, and the next `geogenius sweep` will finish it: %s", error)

    def _notify_outcome(self, run: Run) -> None:
        if run.status == "failed":
            self._notify_event("import_failed", run, phase=run.failed_phase, reason=run.error_reason, error=run.error)
            return
        self._notify_event("import_completed", run, metrics=run.metrics)
        if run.publish and not run.publication_refusal:
            self._notify_event("release_published", run)

    def _notify_event(self, event: Event, run: Run, **details: Any) -> None:
        self._notifiers.notify(
            event, collection=run.collection_key, release=run.release_key, run_id=run.run_id, **details
        )
