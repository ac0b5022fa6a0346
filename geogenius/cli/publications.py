"""Commands that publish, roll back, retire and discard releases."""

from __future__ import annotations

from typing import TYPE_CHECKING

import click

from geogenius.cli.options import (
    DRY_RUN_HINT,
    CatalogTarget,
    Command,
    collection_option,
    json_option,
    release_option,
    with_target,
    yes_option,
)
from geogenius.cli.output import print_json, print_result, print_table
from geogenius.errors import CatalogError

if TYPE_CHECKING:
    from geogenius.catalog import Database

_LIMIT_OPTIONS = {
    "--max-removed": "The largest share of a type's live areas that may be removed.",
    "--max-lost": "The largest share that may lose their boundary, point, name, parents or an attribute.",
    "--max-moved": "The largest share that may move by more than 1 km.",
    "--max-reshaped": "The largest share that may be reshaped.",
    "--tolerance": "The largest changed share of a boundary that does not count as reshaped.",
}


def _add_limit_options(command: Command) -> Command:
    for name, description in reversed(_LIMIT_OPTIONS.items()):
        command = click.option(name, type=click.FloatRange(0, 1), metavar="SHARE", help=description)(command)
    return command


@click.command("publish", short_help="Publish a completed release.")
@collection_option()
@release_option()
@_add_limit_options
@json_option
@with_target
def publish_release(
    target: CatalogTarget, collection: str, release: str, as_json: bool, **checks: float | None
) -> None:
    """Make a completed release the live release. Publishing the live release again has no effect.

    A release's first publication must be within the change limits of its manifest, which the options override.
    """
    change = target.open_catalog().publish(collection, release, checks=checks)
    outcome = {"published": "is now live", "rolled_back": "is live again", "unchanged": "was already live"}[change]
    print_result(
        as_json, {"collection": collection, "release": release, "change": change}, f"{collection}/{release} {outcome}."
    )


@click.command("rollback", short_help="Roll back to the previous release.")
@collection_option()
@yes_option
@json_option
@with_target
def roll_back_release(target: CatalogTarget, collection: str, is_confirmed: bool, as_json: bool) -> None:
    """Swap the live release with the previous one. A second rollback undoes the first."""
    catalog = target.open_catalog()
    if is_confirmed:
        release = catalog.rollback(collection)
        text = f"{collection}/{release} is live again."
    else:
        release = _call_and_roll_back(catalog.db, "rollback_release", collection)
        text = f"This would make {collection}/{release} live again. {DRY_RUN_HINT}"
    print_result(as_json, {"collection": collection, "release": release, "done": is_confirmed}, text)


@click.command("history", short_help="Show a collection's publications and rollbacks.")
@collection_option()
@json_option
@with_target
def show_history(target: CatalogTarget, collection: str, as_json: bool) -> None:
    """List every change of a collection's live release, oldest first."""
    from geogenius.catalog import publications

    catalog = target.open_catalog()
    # A read-only role may query the history, but not the runs that `catalog.releases` reads.
    if not publications.get_collection(catalog.db, collection):
        raise CatalogError(f"Collection {collection!r} has no releases. Check --collection.", "not_found")
    events = catalog.history(collection)
    if as_json:
        print_json(events)
    else:
        rows = [
            [event.occurred_at, event.kind, event.release_key, event.previous_release_key, event.actor]
            for event in events
        ]
        print_table(["time", "change", "release", "previous", "by"], rows)


@click.command("retire", short_help="Delete the contents of old releases.")
@collection_option()
@click.option("--keep", type=click.IntRange(1), required=True, help="Number of published releases to keep.")
@yes_option
@json_option
@with_target
def retire_releases(target: CatalogTarget, collection: str, keep: int, is_confirmed: bool, as_json: bool) -> None:
    """Delete the contents of all but the most recently published releases. Their records are kept.

    The live release, the rollback target, the release that a GeoPublication specifies and unpublished candidates
    are never retired.
    """
    from geogenius.catalog import retention

    catalog = target.open_catalog()
    catalog.db.call_function("lock_collection", collection)
    releases = (
        catalog.retire(collection, keep)
        if is_confirmed
        else retention.list_retirable_releases(catalog.db, collection, keep)
    )
    release_list = ", ".join(releases)
    text = f"Retired {release_list}." if is_confirmed else f"This would retire {release_list}. {DRY_RUN_HINT}"
    print_result(
        as_json,
        {"collection": collection, "releases": releases, "done": is_confirmed},
        text if releases else "Nothing to retire.",
    )


@click.command("discard", short_help="Delete an unpublished release.")
@collection_option()
@release_option()
@yes_option
@json_option
@with_target
def discard_release(target: CatalogTarget, collection: str, release: str, is_confirmed: bool, as_json: bool) -> None:
    """Delete an unpublished release and all its attempts, so that its key can be reused.

    A retired release that was rebuilt, and not published since, is retired again. Its record is kept.
    """
    catalog = target.open_catalog()
    if is_confirmed:
        catalog.discard(collection, release)
    else:
        _call_and_roll_back(catalog.db, "discard_release", collection, release)
    text = (
        f"Discarded {collection}/{release}."
        if is_confirmed
        else f"This would discard {collection}/{release}. {DRY_RUN_HINT}"
    )
    print_result(as_json, {"collection": collection, "release": release, "done": is_confirmed}, text)


@click.command("disown", short_help="Detach a collection from a deleted GeoPublication.")
@collection_option()
@yes_option
@json_option
@with_target
def disown_collection(target: CatalogTarget, collection: str, is_confirmed: bool, as_json: bool) -> None:
    """Clear a collection's manager, so that other clients can publish it.

    A GeoPublication that is still active becomes the manager again.
    """
    from geogenius.catalog import publications

    db = target.open_catalog().db
    manager = (
        publications.disown_collection(db, collection)
        if is_confirmed
        else _call_and_roll_back(db, "disown_collection", collection)
    )
    text = (
        f"{manager} no longer manages {collection}."
        if is_confirmed
        else f"This would take {collection} from {manager}. {DRY_RUN_HINT}"
    )
    print_result(
        as_json,
        {"collection": collection, "manager": manager, "done": is_confirmed},
        text if manager else f"Nothing manages {collection}.",
    )


def _call_and_roll_back(db: Database, function_name: str, *arguments: str) -> str:
    """Call an SQL function and roll back, so that a dry run fails exactly when the real call would."""
    with db.transaction(force_rollback=True):
        result: str = db.call_function(function_name, *arguments)
    return result


COMMANDS = [publish_release, roll_back_release, show_history, retire_releases, discard_release, disown_collection]
