"""Commands that run imports."""

from __future__ import annotations

import logging
import os
import sys
from collections.abc import Callable
from pathlib import Path
from typing import TYPE_CHECKING, Any
from uuid import UUID

import click

from geogenius.cli.options import (
    EXISTING_FILE,
    CatalogTarget,
    Command,
    artifacts_option,
    collection_option,
    json_option,
    release_option,
    with_target,
)
from geogenius.cli.output import format_metrics, print_result
from geogenius.cli.process import prepare_process
from geogenius.cli.progress import show_progress_bars
from geogenius.errors import DatabaseUnavailableError, GeoGeniusError, ImportFailedError, TerminatedError

if TYPE_CHECKING:
    from geogenius.catalog.runs import Run
    from geogenius.client import Catalog

log = logging.getLogger(__name__)

EXIT_DATABASE_UNAVAILABLE = os.EX_TEMPFAIL
EXIT_RUN_NOT_FOUND = os.EX_CONFIG


def _add_attempt_options(command: Command) -> Command:
    for option in reversed(
        [
            click.argument("file", type=EXISTING_FILE, required=False),
            collection_option(required=False),
            release_option(required=False),
            artifacts_option,
            click.option("--publish", is_flag=True, help="Publish the release after it is verified."),
            click.option("--wait/--no-wait", default=True, help="Run in this process, or in a detached process."),
            json_option,
            with_target,
        ]
    ):
        command = option(command)
    return command


@click.command("import", short_help="Import a release from its manifest.")
@click.option("--retry-failed", is_flag=True, help="If the latest attempt failed, start a new one.")
@_add_attempt_options
def import_release(
    target: CatalogTarget, file: Path | None, collection: str | None, release: str | None, **options: Any
) -> None:
    """Import the release in FILE: a manifest in JSON or YAML, or a file of resources.

    Without FILE, COLLECTION/RELEASE.json or .yaml is searched for in $GEOGENIUS_MANIFEST_PATH.
    """
    prepare_process()
    from geogenius.catalog.runs import RETRY_HINT
    from geogenius.manifest.loading import find_release, load_release

    release_file = (
        load_release(file, collection, release) if file else find_release(*_require_keys(collection, release))
    )
    catalog = target.open_catalog()
    try:
        _run_attempt(target, catalog, lambda **arguments: catalog.import_release(release_file, **arguments), **options)
    except ImportFailedError as error:
        remedy = "To start a new attempt, repeat this command." if options["retry_failed"] else RETRY_HINT
        error.args = (f"{error}\n{remedy}",)
        raise


@click.command("retry", short_help="Retry a failed import as a new attempt.")
@_add_attempt_options
def retry_import(
    target: CatalogTarget, file: Path | None, collection: str | None, release: str | None, **options: Any
) -> None:
    """Retry a failed import with the corrected manifest in FILE or, without FILE, with the same manifest.

    The record of the failed attempt is kept. This command also rebuilds a retired release.
    """
    prepare_process()
    from geogenius.manifest.loading import load_release

    release_file = load_release(file, collection, release) if file else None
    keys = (
        (release_file.manifest.collection, release_file.manifest.release)
        if release_file
        else _require_keys(collection, release)
    )
    catalog = target.open_catalog()
    previous_run = catalog.latest_run(*keys)
    _run_attempt(target, catalog, lambda **arguments: catalog.retry(previous_run, release_file, **arguments), **options)


def _require_keys(collection: str | None, release: str | None) -> tuple[str, str]:
    if not (collection and release):
        raise click.UsageError("Specify FILE, or both --collection and --release.")
    return collection, release


def _run_attempt(
    target: CatalogTarget, catalog: Catalog, start_run: Callable[..., Run], as_json: bool, **options: Any
) -> None:
    from geogenius.pipeline.settings import Settings

    with show_progress_bars() as observer:
        run = start_run(settings=Settings(on_progress=observer), **options)
    release_name = f"{run.collection_key}/{run.release_key}"
    if run.finished:
        publication_state = _describe_publication(target, catalog, run)
        print_result(as_json, run, f"{release_name} is complete: {format_metrics(run.metrics)}.\n{publication_state}")
    else:
        status_command = f"geogenius status {run.selector}{target.flags} --wait"
        print_result(
            as_json, run, f"{release_name} is importing as run {run.run_id}. To follow it, run: {status_command}"
        )


def _describe_publication(target: CatalogTarget, catalog: Catalog, run: Run) -> str:
    """Return a message that says whether the run's release is published and, if not, how to publish it."""
    from geogenius.catalog import publications

    collection = publications.get_collection(catalog.db, run.collection_key)
    if collection and collection.published_release_key == run.release_key:
        return "It is live."
    if collection and collection.manager:
        messages = [breach.message for breach in publications.find_limit_breaches(catalog.db, run.run_id)]
        fields = "spec.release and spec.checks" if messages else "spec.release"
        return "\n".join([*messages, f"To make it live, set {fields} of the GeoPublication {collection.manager}."])
    breaches = publications.describe_limit_breaches(catalog.db, run.run_id)
    return (breaches or f"To make it live, run: geogenius publish {run.selector}") + target.flags


@click.command("execute", hidden=True)
@click.argument("run_id", type=UUID)
@click.option("--artifacts", multiple=True, type=click.Path(path_type=Path))
@with_target
def execute_run(target: CatalogTarget, run_id: UUID, artifacts: tuple[Path, ...]) -> None:
    """Execute a registered run. This is the entry point of Jobs and detached processes."""
    prepare_process()
    from geogenius.adapters import create_default_cache
    from geogenius.pipeline import executor
    from geogenius.pipeline.settings import Settings

    # A pod's home directory is ephemeral, so use a cache only if one is configured.
    configured_cache = os.environ.get("GEOGENIUS_CACHE_DIR") or os.environ.get("GEOGENIUS_CACHE")
    try:
        if not _has_run(target, run_id):
            log.error("The database has no run %s. Check GEOGENIUS_DATABASE_URL.", run_id, extra={"run_id": run_id})
            sys.exit(EXIT_RUN_NOT_FOUND)
        run = executor.execute_run(
            target.open_catalog().db,
            run_id,
            Settings(artifacts, cache=create_default_cache() if configured_cache else None),
        )
    except GeoGeniusError as error:
        log.error("%s", error, extra={"run_id": run_id, "reason": error.reason})
        sys.exit(EXIT_DATABASE_UNAVAILABLE if isinstance(error, DatabaseUnavailableError) else 1)
    except TerminatedError:
        log.error("Received SIGTERM before the import started.", extra={"run_id": run_id})
        sys.exit(1)
    if run and run.status == "failed":
        log.error("%s", run.error, extra={"run_id": run_id, "reason": run.error_reason})
        sys.exit(1)
    if run:
        log.info(
            "%s/%s is complete: %s",
            run.collection_key,
            run.release_key,
            format_metrics(run.metrics),
            extra={"run_id": run_id},
        )


def _has_run(target: CatalogTarget, run_id: UUID) -> bool:
    """Return False if the database has no catalog, or its catalog does not have the run."""
    from geogenius.catalog import migrations

    with target.open_database() as db:
        query = "SELECT EXISTS (SELECT FROM import_run_status WHERE run_id = %s)"
        return bool(migrations.get_schema_version(db) and db.fetch_value(query, [run_id]))


COMMANDS = [import_release, retry_import, execute_run]
