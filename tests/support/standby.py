"""A streaming standby of a test server."""

import shutil
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg

from geogenius.catalog.local_server import LocalServer
from tests.support.waiting import wait_until


class Standby(LocalServer):
    def __init__(self, primary, directory):
        super().__init__(directory)
        self._primary = primary

    def copy_primary(self, settings):
        """Create the data directory from a base backup of the primary, and append `settings` to its configuration."""
        primary_directory = self._primary._data_directory
        for directory in {self._server_directory, self._socket_directory}:
            directory.mkdir(mode=0o700)
            shutil.chown(directory, primary_directory.stat().st_uid)
        options = ["--checkpoint=fast", "--no-sync", "--no-manifest", "--write-recovery-conf"]
        self._run_program("pg_basebackup", "-d", self._primary.get_url(), "-D", self._data_directory, *options)
        settings = {"unix_socket_directories": self._socket_directory, **settings}
        with (self._data_directory / "postgresql.auto.conf").open("a") as config_file:
            config_file.writelines(f"{name} = '{value}'\n" for name, value in settings.items())

    def wait_for_replay(self):
        """Wait until the standby has replayed every transaction that the primary has committed."""
        with psycopg.connect(self._primary.get_url(), autocommit=True) as primary:
            (position,) = primary.execute("SELECT pg_current_wal_flush_lsn()").fetchone()
        with psycopg.connect(self.get_url(), autocommit=True) as standby:
            wait_until(lambda: standby.execute("SELECT pg_last_wal_replay_lsn() >= %s", [position]).fetchone()[0])


@contextmanager
def start_standby(server, **settings):
    """Yield a hot standby of `server`. Keyword arguments are PostgreSQL settings, such as hot_standby_feedback="on"."""
    with tempfile.TemporaryDirectory(prefix="geogenius-standby-") as directory:
        # If the tests run as root, PostgreSQL runs as another user.
        Path(directory).chmod(0o755)
        standby = Standby(server, Path(directory))
        try:
            standby.copy_primary(settings)
            standby.start()
            standby.wait_for_replay()
            yield standby
        finally:
            standby.stop("immediate")
