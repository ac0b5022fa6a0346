"""Commands that monitor and cancel import runs, in any process or cluster."""

from __future__ import annotations

from typing import TYPE_CHECKING
from uuid import UUID

import click

from geogenius.cli.options import CatalogTarget, collection_option, json_option, release_option, with_target
from geogenius.cli.output import format_metrics, print_json, print_result, print_table
from geogenius.cli.progress import show_progress_bars
from geogenius.errors import CatalogError

if TYPE_CHECKING:
    from geogenius.catalog.runs import Run
    from geogenius.client import Catalog


@click.command("status", short_help="Show the status of releases and import runs.")
@collection_option(required=False)
@release_option(required=False)
@click.option("--run-id", type=UUID, help="The id of a run, instead of --collection and --release.")
@click.option("--wait", is_flag=True, help="Wait for the run to finish, and exit 1 if it fails.")
@click.option(
    "--timeout",
    "timeout_seconds",
    type=click.FloatRange(0),
    default=1800,
    metavar="SECONDS",
    help="The timeout of --wait.  [default: 1800]",
)
@json_option
@with_target
def show_status(
    target: CatalogTarget,
    collection: str | None,
    release: str | None,
    run_id: UUID | None,
    wait: bool,
    timeout_seconds: float,
    as_json: bool,
) -> None:
    """List releases and every attempt, or show one release's latest run in full."""
    catalog = target.open_catalog()
    if not (run_id or release or wait):
        _print_runs(catalog, collection, as_json)
        return
    run = _select_run(catalog, collection, release, run_id)
    if wait:
        with show_progress_bars() as observer:
            run = catalog.wait(
                run,
                timeout_seconds,
                lambda polled_run: observer(polled_run.status, polled_run.progress) if observer else None,
            )
    progress = run.progress
    fields = {
        "Release": f"{run.collection_key}/{run.release_key}",
        "Run": f"{run.run_id} (attempt {run.attempt}, {run.runner}, by {run.owner})",
        "Status": run.status + (f" while {run.failed_phase}" if run.failed_phase else ""),
        "Progress": "unit" in progress and f"{progress['done']:,} {progress['unit']}",
        "Stale": run.stale and f"if its process has exited, run: geogenius cancel {run.selector}{target.flags}",
        "Contents": format_metrics(run.metrics),
        "Error": run.error and target.qualify_commands(run.error),
    }
    print_result(as_json, run, "\n".join(f"{title + ':':<10}{value}" for title, value in fields.items() if value))


def _print_runs(catalog: Catalog, collection: str | None, as_json: bool) -> None:
    releases, runs = catalog.releases(collection), catalog.runs(collection)
    if collection and not releases:
        raise CatalogError(f"Collection {collection!r} has no releases. Check --collection.", "not_found")
    if as_json:
        print_json({"releases": releases, "runs": runs})
        return
    releases_by_run_id = {release.run_id: release for release in releases}
    rows = []
    for run in sorted(runs, key=lambda run: run.collection_key):
        release = releases_by_run_id.get(run.run_id)
        is_retired = release and release.retired_at and run.status == "completed"
        state = "retired" if is_retired else f"{run.status} (stale)" if run.stale else run.status
        is_published = bool(release and release.published)
        rows.append(
            [
                run.collection_key,
                run.release_key,
                run.attempt,
                state,
                run.metrics.get("areas"),
                is_published,
                run.created_at,
            ]
        )
    print_table(["collection", "release", "attempt", "status", "areas", "published", "started"], rows)


def _select_run(catalog: Catalog, collection: str | None, release: str | None, run_id: UUID | None) -> Run:
    from geogenius.catalog.runs import require_run

    if run_id and not (collection or release):
        return require_run(catalog.db, run_id)
    if collection and release and not run_id:
        return catalog.latest_run(collection, release)
    raise click.UsageError("Specify either --run-id, or both --collection and --release.")


@click.command("cancel", short_help="Cancel an unfinished import.")
@collection_option(required=False)
@release_option(required=False)
@click.option("--run-id", type=UUID, help="The id of a run, instead of --collection and --release.")
@json_option
@with_target
def cancel_run(
    target: CatalogTarget, collection: str | None, release: str | None, run_id: UUID | None, as_json: bool
) -> None:
    """Mark an unfinished import as failed and terminate its connections, so that it can be retried."""
    catalog = target.open_catalog()
    run = _select_run(catalog, collection, release, run_id)
    was_cancelled = catalog.cancel(run)
    if not was_cancelled:
        text = "That import had already finished."
    elif run.runner == "kubernetes":
        text = "Cancelled. To try again, increase spec.attempt of its GeoRelease."
    else:
        text = f"Cancelled. To try again, run: {run.format_retry_command()}{target.flags}"
    print_result(as_json, {"run_id": run.run_id, "cancelled": was_cancelled}, text)


COMMANDS = [show_status, cancel_run]
