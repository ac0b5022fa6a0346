"""Registering, reading and cancelling import runs."""

from __future__ import annotations

import shlex
import socket
import time
from collections.abc import Callable
from dataclasses import asdict, dataclass, field
from datetime import datetime
from typing import TYPE_CHECKING, Any, TypedDict
from uuid import UUID

from psycopg.types.json import Jsonb

from geogenius.catalog.connection import Database
from geogenius.errors import CatalogError, GeoGeniusError

if TYPE_CHECKING:
    from geogenius.manifest import Manifest

NOTIFICATION_CHANNEL = "geogenius"
RETRY_HINT = "To start a new attempt, add --retry-failed, or use retry in place of import, with the same arguments."


class Inputs(TypedDict, total=False):
    """Where a run finds its supplied files, as absolute paths."""

    artifact_directories: list[str]
    resource_file: str
    """A file of Kubernetes resources whose ConfigMaps supply artifacts."""


@dataclass(frozen=True)
class Run:
    """One attempt at importing a release, as stored in the catalog at the time of the query."""

    run_id: UUID
    collection_key: str
    release_key: str
    release_id: int
    attempt: int
    status: str
    """pending, a phase, completed or failed."""
    progress: dict[str, Any]
    """`done`, `total` and `unit` within the current phase, where known."""
    metrics: dict[str, Any]
    verification: dict[str, Any] | None
    failed_phase: str | None
    error_reason: str | None
    error: str | None
    settled: bool
    """Finished and, if its pod was terminated, with the cause recorded."""
    publish: bool
    owner: str
    runner: str
    request: int | None
    disruptions: int
    created_at: datetime
    started_at: datetime | None
    finished_at: datetime | None
    heartbeat_at: datetime
    stale: bool
    manifest: dict[str, Any] = field(repr=False)
    inputs: Inputs

    @property
    def finished(self) -> bool:
        return self.finished_at is not None

    @property
    def publication_refusal(self) -> str | None:
        """Why the change limits refused the publication that the run was registered with, if they did."""
        return (self.verification or {}).get("publication_refusal")

    @property
    def selector(self) -> str:
        """The command-line options that select the run's release."""
        return f"--collection {self.collection_key} --release {self.release_key}"

    def format_retry_command(self, inputs: Inputs | None = None) -> str:
        """Return the command that starts the next attempt with `inputs`, or else with this run's own."""
        inputs = inputs or self.inputs
        arguments = [inputs["resource_file"]] if "resource_file" in inputs else []
        for directory in inputs.get("artifact_directories", ()):
            arguments += ["--artifacts", directory]
        return f"geogenius retry {self.selector} {shlex.join(arguments)}".rstrip()


@dataclass(frozen=True)
class Launch:
    """The owner and the options with which an attempt is registered."""

    owner: str = field(default_factory=socket.gethostname)
    runner: str = "inline"
    publish: bool = False
    request: int | None = None
    """The GeoRelease's spec.attempt that requested the run."""
    disruptions: int = 0
    """How many automatic retries that request has had."""
    stale_after_seconds: float = 900
    inputs: Inputs = field(default_factory=Inputs)


@dataclass(frozen=True)
class Registration:
    outcome: str
    run: Run

    def get_run_or_raise(self, inputs: Inputs | None = None) -> Run:
        """Return the run, or raise `CatalogError` with the outcome as its reason. A suggested retry uses `inputs`."""
        if template := _REFUSAL_TEMPLATES.get(self.outcome):
            run = self.run
            message = template.format(
                run=run, name=f"{run.collection_key}/{run.release_key}", retry=run.format_retry_command(inputs)
            )
            raise CatalogError(message, self.outcome, run.run_id)
        return self.run


_REFUSAL_TEMPLATES = {
    "protected": "Release {name} is complete and cannot change. Import this manifest under a new release key.",
    "retired": "Release {name} is retired. To rebuild it, run: {retry}",
    "failed": "An earlier attempt at {name} failed: {run.error}\n" + RETRY_HINT,
    "manifest_changed": "An earlier attempt at {name} failed, with another manifest. " + RETRY_HINT,
    "stale_import": "The import of {name} by {run.owner} has sent no heartbeat since "
    "{run.heartbeat_at:%Y-%m-%d %H:%M:%S %Z}. If it has stopped, run: geogenius cancel {run.selector}",
    "live_import": "{name} is being imported by {run.owner}. Wait for it, or run: geogenius cancel {run.selector}",
    "candidate_mismatch": "Run {run.run_id} belongs to {name}, and the manifest describes another release.",
    "not_latest_attempt": "Release {name} has a later attempt, number {run.attempt}, which is {run.status}.",
    "not_failed": "The import of {name} is still {run.status}. Wait for it, or run: geogenius cancel {run.selector}",
}


def register_run(db: Database, manifest: Manifest, launch: Launch) -> Registration:
    """Register a release with its first attempt, or return its existing run.

    The outcome is registered, same_owner or completed, or else a refusal: protected, retired, failed,
    manifest_changed, stale_import or live_import.
    """
    return _register_attempt(db, "SELECT * FROM register_import(%s, %s, %s)", [], manifest, launch)


def retry_run(db: Database, run_id: UUID, manifest: Manifest, launch: Launch) -> Registration:
    """Register a new attempt after a failed one, or for a retired release.

    The outcome is retried, or else a refusal: protected, candidate_mismatch, not_latest_attempt or not_failed.
    """
    return _register_attempt(db, "SELECT * FROM retry_import(%s, %s, %s, %s)", [run_id], manifest, launch)


def _register_attempt(
    db: Database, query: str, leading_arguments: list[UUID], manifest: Manifest, launch: Launch
) -> Registration:
    from geogenius.manifest.validation import is_same_release  # `geogenius status` starts faster without it

    latest_run = get_latest_run(db, manifest.collection, manifest.release)
    equivalent_run_id = latest_run.run_id if latest_run and is_same_release(latest_run.manifest, manifest) else None
    arguments = [*leading_arguments, Jsonb(manifest.to_document()), Jsonb(asdict(launch)), equivalent_run_id]
    [(outcome, run_id)] = db.execute(query, arguments).fetchall()
    return Registration(outcome, require_run(db, run_id or leading_arguments[0]))


def get_run(db: Database, run_id: UUID) -> Run | None:
    return next(iter(db.fetch_rows(Run, "SELECT * FROM import_run_status WHERE run_id = %s", [run_id])), None)


def require_run(db: Database, run_id: UUID) -> Run:
    if run := get_run(db, run_id):
        return run
    raise CatalogError(f"There is no run {run_id}.", "not_found")


def get_latest_run(db: Database, collection: str, release: str) -> Run | None:
    query = (
        "SELECT * FROM import_run_status WHERE collection_key = %s AND release_key = %s ORDER BY attempt DESC LIMIT 1"
    )
    return next(iter(db.fetch_rows(Run, query, [collection, release])), None)


def list_runs(db: Database, collection: str | None = None, release: str | None = None) -> list[Run]:
    """Return the matching runs, newest first."""
    query = """SELECT * FROM import_run_status
               WHERE collection_key = coalesce(%s, collection_key) AND release_key = coalesce(%s, release_key)
               ORDER BY release_id DESC"""
    return db.fetch_rows(Run, query, [collection, release])


def list_unsettled_runs(db: Database, owner: str | None = None) -> list[Run]:
    query = "SELECT * FROM import_run_status WHERE NOT settled AND owner = coalesce(%s, owner)"
    return db.fetch_rows(Run, query, [owner])


def record_termination_reason(db: Database, run_id: UUID, reason: str, error: str) -> None:
    """Fail a run or, if its executor has recorded only a termination, record the cause of that termination."""
    db.call_function("record_termination_reason", run_id, reason, error)


def cancel_run(db: Database, run_id: UUID, reason: str, error: str) -> bool:
    """Fail a run and terminate its executor's connections. Return False if it had already finished."""
    return bool(db.call_function("cancel_import", run_id, reason, error))


def wait_for_run(
    db: Database, run_id: UUID, timeout: float | None, on_change: Callable[[Run], None] | None = None
) -> Run:
    """Block until the run has completed or failed. Raise if it becomes stale, or after `timeout` seconds."""
    deadline = time.monotonic() + (float("inf") if timeout is None else timeout)
    with db.open_connection() as listener:
        listener.require_session()
        listener.execute(f"LISTEN {NOTIFICATION_CHANNEL}")
        while True:
            run = require_run(db, run_id)
            if on_change:
                on_change(run)
            if run.finished:
                return run
            if run.stale:
                Registration("stale_import", run).get_run_or_raise()
            if (remaining_seconds := deadline - time.monotonic()) <= 0:
                raise GeoGeniusError(
                    f"The import is still {run.status} after {timeout:g} s, and continues to run. "
                    f"See: geogenius status {run.selector}",
                    "WaitTimeout",
                )
            with listener.translate_errors():
                list(listener.connection.notifies(timeout=min(remaining_seconds, 1), stop_after=1))
