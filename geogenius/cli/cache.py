"""Commands for the artifact cache."""

from datetime import UTC, datetime, timedelta
from pathlib import Path

import click

from geogenius.cli.options import DRY_RUN_HINT, EXISTING_FILE, json_option, yes_option
from geogenius.cli.output import print_json, print_result, print_table


@click.group(short_help="Manage the artifact cache.")
def cache() -> None:
    """Manage the files cached between imports, in $GEOGENIUS_CACHE_DIR or else the user's cache directory."""


@cache.command("put")
@click.argument("file", type=EXISTING_FILE)
@click.option("--key", metavar="KEY", help="The artifact's cache_key.  [default: the file's digest]")
@json_option
def put_file(file: Path, key: str | None, as_json: bool) -> None:
    """Copy FILE into the cache.

    Any manifest that declares its sha256 can use it. It is removed only by passing its key to prune.
    """
    from geogenius.adapters import create_default_cache
    from geogenius.artifacts.cache import build_content_key
    from geogenius.artifacts.digest import compute_digest

    digest = compute_digest(file)
    key = key or build_content_key(digest.sha256)
    create_default_cache().put(key, file)
    result = {"key": key, "sha256": digest.sha256, "bytes": digest.bytes}
    print_result(as_json, result, "\n".join(f"{name}: {value}" for name, value in result.items()))


@cache.command("list")
@json_option
def list_entries(as_json: bool) -> None:
    """List the cached files."""
    from geogenius.artifacts.cache import DirectoryCache

    entries = list(DirectoryCache().list_entries())
    if as_json:
        print_json(entries)
    else:
        rows = [[entry.key, entry.bytes, entry.used_at, entry.downloaded] for entry in entries]
        print_table(["key", "bytes", "last used", "downloaded"], rows)


@cache.command("prune", short_help="Remove downloads that have not been used recently.")
@click.argument("keys", nargs=-1)
@click.option(
    "--unused-for", "unused_days", type=click.IntRange(0, 100_000), default=30, metavar="DAYS", help="[default: 30]"
)
@yes_option
@json_option
def prune_cache(keys: tuple[str, ...], unused_days: int, is_confirmed: bool, as_json: bool) -> None:
    """Remove the files with these KEYS or, by default, the downloads that have not been used recently.

    Other files, such as those added with put, may be the only copy, so they are removed only by key.
    """
    from geogenius.artifacts.cache import DirectoryCache

    directory_cache = DirectoryCache()
    entries = {entry.key: entry for entry in directory_cache.list_entries()}
    if unknown_keys := [key for key in keys if key not in entries]:
        raise click.ClickException(
            f"The cache has no entry with key {', '.join(unknown_keys)}. See: geogenius cache list"
        )
    cutoff = datetime.now(UTC) - timedelta(days=unused_days)
    unused_keys = [key for key, entry in entries.items() if entry.downloaded and entry.used_at <= cutoff]
    selected_keys = list(keys) or unused_keys
    for key in selected_keys if is_confirmed else ():
        directory_cache.remove(key)
    lines = [
        f"{'Removed' if is_confirmed else 'Would remove'} {key} ({entries[key].bytes:,} bytes)" for key in selected_keys
    ]
    text = "\n".join(lines if is_confirmed else [*lines, DRY_RUN_HINT]) if selected_keys else "Nothing to prune."
    print_result(as_json, {"keys": selected_keys, "done": is_confirmed}, text)


COMMANDS = [cache]
