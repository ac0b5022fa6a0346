"""Commands that administer the schema and the private PostgreSQL server."""

import click

from geogenius.cli.options import DRY_RUN_HINT, CatalogTarget, json_option, with_target, yes_option
from geogenius.cli.output import print_result
from geogenius.cli.progress import show_progress_bars


@click.command("migrate", short_help="Install or upgrade the schema.")
@json_option
@with_target
def migrate_schema(target: CatalogTarget, as_json: bool) -> None:
    """Install or upgrade the schema. It is safe to run repeatedly and concurrently."""
    from geogenius.catalog import migrations, obsolete_objects

    db = target.open_database()
    with show_progress_bars() as on_progress:
        applied_migrations = migrations.migrate(db, on_progress)
    version = migrations.SCHEMA_VERSION
    text = f"The schema {db.schema} is {'now' if applied_migrations else 'already'} at version {version}."
    if obsolete_names := obsolete_objects.list_obsolete_objects(db):
        text += (
            f"\nObsolete objects remain ({len(obsolete_names)}, starting with {obsolete_names[0]}), because an open "
            "transaction or one of your views uses them. Once nothing does, run: "
            f"geogenius sweep --yes{target.flags}"
        )
    result = {"schema": db.schema, "version": version, "applied": applied_migrations, "obsolete": obsolete_names}
    print_result(as_json, result, text)


@click.command("check-schema", short_help="Exit 1 unless the schema is up to date.")
@json_option
@with_target
def check_schema(target: CatalogTarget, as_json: bool) -> None:
    """Check, without changing it, that the schema has the version that this GeoGenius requires."""
    from geogenius.catalog import migrations

    db = target.open_database()
    migrations.check_schema(db)
    version = migrations.SCHEMA_VERSION
    print_result(
        as_json,
        {"schema": db.schema, "version": version},
        f"The schema {db.schema} is up to date, at version {version}.",
    )


@click.command("uninstall", short_help="Drop the schema and every release.")
@yes_option
@json_option
@with_target
def uninstall_schema(target: CatalogTarget, is_confirmed: bool, as_json: bool) -> None:
    """Drop the schema with every release in it. Extensions, user objects and the schema public are kept."""
    from geogenius.catalog import migrations

    db = target.open_database()
    release_count = migrations.uninstall(db, dry_run=not is_confirmed)
    container = "the catalog in the schema public" if db.schema == "public" else f"the schema {db.schema}"
    description = f"{container} and its {release_count} release{'' if release_count == 1 else 's'}"
    text = f"Dropped {description}." if is_confirmed else f"This would drop {description}. {DRY_RUN_HINT}"
    print_result(as_json, {"schema": db.schema, "releases": release_count, "done": is_confirmed}, text)


@click.command("sweep", short_help="Remove orphaned rows, schemas and work directories.")
@yes_option
@json_option
@with_target
def sweep_orphans(target: CatalogTarget, is_confirmed: bool, as_json: bool) -> None:
    """Delete the rows of failed attempts and retired releases, and the temporary data of killed commands.

    A killed import leaves a work directory, and a killed diff or report leaves a temporary schema.
    """
    catalog = target.open_catalog()
    removed_names = catalog.sweep() if is_confirmed else []
    remaining_names = catalog.sweep(dry_run=True)
    lines = [f"Removed {name}" for name in removed_names] + [
        f"{'Still in use:' if is_confirmed else 'Would remove'} {name}" for name in remaining_names
    ]
    if remaining_names:
        lines.append("Sweep again once its readers have finished." if is_confirmed else DRY_RUN_HINT)
    print_result(as_json, {"removed": removed_names, "left": remaining_names}, "\n".join(lines) or "Nothing to sweep.")


@click.command("grant", short_help="Grant read-only access to a database role.")
@click.argument("role")
@with_target
def grant_reads(target: CatalogTarget, role: str) -> None:
    """Grant an existing ROLE access to all read functions and views, for current and future releases."""
    target.open_catalog().db.call_function("grant_reads", role)
    click.echo(f"{role} can now read the catalog.")


@click.group(short_help="Manage the private PostgreSQL server.")
def local() -> None:
    """Manage the PostgreSQL server that --local uses. Its data is in $GEOGENIUS_LOCAL_DIR, if that is set."""


@local.command("url")
def print_url() -> None:
    """Start the server if necessary, and print its URL."""
    from geogenius.client import connect

    with connect(local=True) as catalog:
        click.echo(catalog.db.get_environment()["GEOGENIUS_DATABASE_URL"])


@local.command("stop")
def stop_server() -> None:
    """Stop the server. Its data is kept."""
    from geogenius.catalog.local_server import LocalServer

    click.echo("Stopped." if LocalServer().stop() else "It was not running.")


@local.command("check")
def check_binaries() -> None:
    """Print the PostgreSQL binary directory, or exit 1 if there is none."""
    from geogenius.catalog.local_server import find_binaries

    click.echo(find_binaries())


COMMANDS = [migrate_schema, check_schema, uninstall_schema, sweep_orphans, grant_reads, local]
