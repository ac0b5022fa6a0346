"""The cache that stores artifacts between runs."""

import hashlib
import os
import re
import shutil
import tempfile
from collections.abc import Iterator
from contextlib import suppress
from dataclasses import dataclass
from datetime import UTC, datetime
from pathlib import Path
from typing import Protocol

from geogenius.errors import ArtifactError, Failure
from geogenius.manifest import Artifact, Manifest, Source
from geogenius.manifest.fields import CACHE_KEY


class Cache(Protocol):
    """A store of files by key. Callers verify the digest of each file that it returns, so it need not be trusted."""

    def get(self, key: str) -> Path | None:
        """Return the path of a local file with the content stored under `key`, or None if there is no such entry."""

    def put(self, key: str, path: Path) -> None:
        """Store a copy of the file at `path` under `key`, atomically replacing any existing entry."""


def build_content_key(sha256: str) -> str:
    return f"sha256/{sha256}"


def build_supplied_key(manifest: Manifest, source: Source, artifact: Artifact) -> str | None:
    """Return the cache key of an operator-supplied artifact, or None if it would not be a safe path."""
    parts = manifest.collection, source.source_key, source.release_key, artifact.logical_name
    key = artifact.cache_key or "/".join(parts)
    return key if re.fullmatch(CACHE_KEY, key) else None


@dataclass(frozen=True)
class CacheEntry:
    key: str
    bytes: int
    used_at: datetime
    downloaded: bool
    """True if the entry came only from a download. Any other entry may be the only copy of its file."""


class DirectoryCache:
    """A `Cache` in a local directory, in which each key is a relative path."""

    def __init__(self, directory: str | Path | None = None) -> None:
        """`directory` defaults to $GEOGENIUS_CACHE_DIR, and then to geogenius in the user's cache directory."""
        user_cache_directory = Path(os.environ.get("XDG_CACHE_HOME") or Path.home() / ".cache")
        self.directory = Path(directory or os.environ.get("GEOGENIUS_CACHE_DIR") or user_cache_directory / "geogenius")

    def get(self, key: str) -> Path | None:
        path = self._get_path(key)
        if not path.is_file():
            return None
        # Pruning uses the mtime as the time of last use. The update fails in a read-only cache, which is never pruned.
        with suppress(OSError):
            os.utime(path)
        return path

    def put(self, key: str, path: Path) -> None:
        entry_path = self._get_path(key)
        entry_path.parent.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=entry_path.parent, prefix=".") as temporary_directory:
            partial_path = Path(shutil.copyfile(path, Path(temporary_directory, ".partial")))
            self._get_marker_path(key).unlink(missing_ok=True)
            partial_path.replace(entry_path)

    def put_download(self, key: str, path: Path) -> None:
        """Call `put`, and mark the entry as downloaded unless it replaces an unmarked entry."""
        marker_path = self._get_marker_path(key)
        is_download = marker_path.exists() or not self._get_path(key).exists()
        self.put(key, path)
        if is_download:
            marker_path.touch()

    def list_entries(self) -> Iterator[CacheEntry]:
        for path in sorted(self.directory.rglob("*")):
            key = path.relative_to(self.directory).as_posix()
            if path.is_file() and re.fullmatch(CACHE_KEY, key):
                stat = path.stat()
                used_at = datetime.fromtimestamp(stat.st_mtime, UTC)
                yield CacheEntry(key, stat.st_size, used_at, self._get_marker_path(key).exists())

    def remove(self, key: str) -> None:
        self._get_marker_path(key).unlink(missing_ok=True)
        self._get_path(key).unlink(missing_ok=True)

    def _get_marker_path(self, key: str) -> Path:
        """Return the path of the empty file that marks `key` as downloaded.

        The leading dot prevents a collision with a key, and hashing keeps the name within the length limit.
        """
        return self._get_path(key).with_name(f".{hashlib.sha256(key.encode()).hexdigest()}.downloaded")

    def _get_path(self, key: str) -> Path:
        if not re.fullmatch(CACHE_KEY, key):
            raise ArtifactError(
                f"Invalid cache key {key!r}. Use names of letters, digits, '_', ':', '.' and '-', joined by '/'.",
                Failure.ARTIFACT_MISSING,
            )
        return self.directory / key


def store_download(cache: Cache, sha256: str, path: Path) -> None:
    """Cache a downloaded file. A `DirectoryCache` also records that `cache prune` may remove it."""
    put = cache.put_download if isinstance(cache, DirectoryCache) else cache.put
    put(build_content_key(sha256), path)
