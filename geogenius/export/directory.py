"""All-or-nothing creation of an export's files, with recovery after the process is killed."""

import fcntl
import json
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

from geogenius.errors import GeoGeniusError

_STAGING_DIRECTORY_NAME = ".geogenius-partial-export"
_JOURNAL_NAME = ".journal.json"
"""Exists in the staging directory while files move out of it, and identifies each of them."""


@contextmanager
def stage_files(output_directory: Path) -> Iterator[Path]:
    """Yield a staging directory, whose files move into the new or empty `output_directory` on success."""
    if output_directory.exists() and not output_directory.is_dir():
        raise GeoGeniusError(f"{output_directory} is a file. Specify a new or empty directory.")
    output_directory.mkdir(parents=True, exist_ok=True)
    staging_directory = output_directory / _STAGING_DIRECTORY_NAME
    with _lock_directory(output_directory):
        _remove_partial_export(staging_directory)
        if entry := min(output_directory.iterdir(), default=None):
            raise GeoGeniusError(
                f"{output_directory} already contains {entry.name!r}. Specify a new or empty directory."
            )
        try:
            staging_directory.mkdir()
            yield staging_directory
            _move_files(staging_directory)
        finally:
            _remove_partial_export(staging_directory)


@contextmanager
def _lock_directory(directory: Path) -> Iterator[None]:
    """Hold an exclusive lock on `directory`. The kernel releases it on process exit, so it is never stale."""
    descriptor = os.open(directory, os.O_RDONLY)
    try:
        try:
            fcntl.flock(descriptor, fcntl.LOCK_EX | fcntl.LOCK_NB)
        except BlockingIOError:
            raise GeoGeniusError(f"Another export is writing to {directory}. Specify a different directory.") from None
        yield
    finally:
        os.close(descriptor)


def _move_files(staging_directory: Path) -> None:
    fingerprints = {path.name: _get_fingerprint(path) for path in staging_directory.iterdir()}
    (journal_path := staging_directory / _JOURNAL_NAME).write_text(json.dumps(fingerprints))
    for name in fingerprints:
        (staging_directory / name).rename(staging_directory.parent / name)
    journal_path.unlink()


def _remove_partial_export(staging_directory: Path) -> None:
    """Remove the staging directory, and the files of an interrupted move that have not been modified since."""
    if staging_directory.is_symlink() or not staging_directory.is_dir():
        return
    # No file has moved unless the journal is complete.
    with suppress(FileNotFoundError, json.JSONDecodeError):
        fingerprints = json.loads((staging_directory / _JOURNAL_NAME).read_text())
        for path in staging_directory.parent.iterdir():
            if path.name in fingerprints and fingerprints[path.name] == _get_fingerprint(path):
                path.unlink()
    shutil.rmtree(staging_directory)


def _get_fingerprint(path: Path) -> list[int]:
    file_stat = path.lstat()
    return [file_stat.st_size, file_stat.st_mtime_ns]
