"""Import of manifests into a temporary schema, for comparison."""

from collections.abc import Callable, Iterator, Sequence
from contextlib import contextmanager
from dataclasses import replace

from geogenius.catalog import Database
from geogenius.catalog.runs import Run
from geogenius.catalog.temporary_schemas import open_temporary_schema
from geogenius.manifest import Checks
from geogenius.manifest.loading import ReleaseFile
from geogenius.review.diff import Comparison


@contextmanager
def compare_manifests(
    db: Database, releases: Sequence[ReleaseFile], import_file: Callable[[Database, ReleaseFile], Run]
) -> Iterator[Comparison]:
    """Import an old and a new release, or only a new one, into a temporary schema, and yield their comparison.

    The schema is dropped on exit and the catalog is not modified, so an edited manifest can reuse its release key.
    """
    keys = [release.manifest.release for release in releases]
    if len(set(keys)) < len(keys):
        keys = [f"{keys[0]}.old", f"{keys[0]}.new"]
    with open_temporary_schema(db) as temporary_db:
        release_ids = [
            import_file(temporary_db, _defer_checks(*entry)).release_id for entry in zip(releases, keys, strict=True)
        ]
        checks = releases[-1].manifest.checks.model_dump()
        yield Comparison(temporary_db, release_ids[0] if len(release_ids) > 1 else None, release_ids[-1], checks)


def _defer_checks(release: ReleaseFile, key: str) -> ReleaseFile:
    """Return `release` renamed to `key` and with its checks disabled. The comparison applies them after the import."""
    checks = Checks(max_skipped=1, tolerance=release.manifest.checks.tolerance)
    return replace(release, manifest=release.manifest.model_copy(update={"release": key, "checks": checks}))
