"""A private PostgreSQL, started from the machine's own binaries and reached on a Unix socket."""

import fcntl
import hashlib
import os
import pwd
import shutil
import subprocess
from collections.abc import Iterator
from pathlib import Path
from typing import Any
from urllib.parse import quote

from geogenius.errors import DatabaseUnavailableError

_BINARY_DIRECTORY_PATTERNS = (
    "usr/lib/postgresql/*/bin",
    "usr/pgsql-*/bin",
    "opt/homebrew/opt/postgresql*/bin",
    "usr/local/opt/postgresql*/bin",
)
_SERVER_SETTINGS = "listen_addresses = ''\nshared_buffers = 256MB\nmax_wal_size = 4GB\n"
_MAX_SOCKET_DIRECTORY_BYTES = 85  # a socket's full path must fit in 104 bytes on macOS


def get_default_directory() -> Path:
    if configured_directory := os.environ.get("GEOGENIUS_LOCAL_DIR"):
        return Path(configured_directory)
    if os.geteuid() == 0:
        # PostgreSQL does not run as root, and another account cannot enter root's home.
        return Path("/var/lib/geogenius")
    return Path(os.environ.get("XDG_DATA_HOME") or Path.home() / ".local/share") / "geogenius"


def find_binaries(major: str | None = None) -> Path:
    """Return the binary directory of a PostgreSQL with PostGIS, of version `major` or by default 15 or newer."""
    for directory in _iter_binary_directories():
        if (directory / "initdb").exists() and (directory / "pg_config").exists():
            pg_config = subprocess.run(
                [directory / "pg_config", "--version", "--sharedir"], capture_output=True, text=True
            )
            version, _, share_directory = pg_config.stdout.strip().partition("\n")
            installed_major = version.removeprefix("PostgreSQL ").split(".")[0]
            is_supported = (
                installed_major == major if major else installed_major.isdigit() and int(installed_major) >= 15
            )
            if is_supported and Path(share_directory, "extension/postgis.control").exists():
                return directory
    raise DatabaseUnavailableError(
        f"--local needs PostgreSQL {major or '15 or newer'} with PostGIS, but none was found. Install it (Debian: "
        "apt install postgresql postgresql-postgis; macOS: brew install postgresql@17 postgis), or set "
        "GEOGENIUS_PG_BIN to the directory that holds initdb."
    )


def _iter_binary_directories() -> Iterator[Path]:
    if configured_directory := os.environ.get("GEOGENIUS_PG_BIN"):
        yield Path(configured_directory).absolute()
        return
    if initdb_path := shutil.which("initdb"):
        yield Path(initdb_path).resolve().parent
    for pattern in _BINARY_DIRECTORY_PATTERNS:
        yield from sorted(Path("/").glob(pattern), reverse=True)


class LocalServer:
    """The server whose files are in `directory`. Only the directory's owner can connect to it."""

    def __init__(self, directory: Path | None = None) -> None:
        self.directory = (directory or get_default_directory()).absolute()
        self._server_directory = self.directory / "postgres"
        self._data_directory = self._server_directory / "data"
        self._socket_directory = self._server_directory
        if len(os.fsencode(self._server_directory)) > _MAX_SOCKET_DIRECTORY_BYTES:
            self._socket_directory = Path(
                "/tmp", f"geogenius-{hashlib.sha256(os.fsencode(self._server_directory)).hexdigest()[:16]}"
            )

    def get_url(self, database: str = "postgres") -> str:
        return f"postgresql://postgres@/{database}?host={quote(str(self._socket_directory))}&port=5432"

    def start(self) -> str:
        """Initialize and start the server if necessary, and return its URL."""
        try:
            self.directory.mkdir(parents=True, exist_ok=True)
            with (self.directory / "postgres.lock").open("w") as lock:
                fcntl.flock(lock, fcntl.LOCK_EX)
                if not self.is_running():
                    self._start_server()
        except OSError as error:
            raise DatabaseUnavailableError(
                f"Cannot use {self.directory} for the local PostgreSQL: {error.strerror}. "
                "Set GEOGENIUS_LOCAL_DIR to another directory."
            ) from error
        return self.get_url()

    def is_running(self) -> bool:
        return (self._data_directory / "postmaster.pid").exists() and self._run_program(
            "pg_ctl", "status", check=False
        ) == 0

    def stop(self, mode: str = "fast") -> bool:
        """Stop the server and keep its data. Return False if it was not running."""
        return self.is_running() and self._run_program("pg_ctl", "stop", "--wait", "--mode", mode) == 0

    def _start_server(self) -> None:
        account = _get_server_account()
        for directory in {self._server_directory, self._socket_directory}:
            directory.mkdir(mode=0o700, exist_ok=True)
            if directory.lstat().st_uid not in (os.geteuid(), account.pw_uid) or directory.is_symlink():
                raise PermissionError(0, f"{directory} is a symbolic link or is owned by another user")
            os.chown(directory, account.pw_uid, -1)
        if not (self._data_directory / "PG_VERSION").exists():
            # Initialized elsewhere and then renamed, so that an interruption leaves no partial data directory.
            new_data_directory = self._server_directory / "new"
            shutil.rmtree(new_data_directory, ignore_errors=True)
            locale = "en_US.UTF-8" if os.uname().sysname == "Darwin" else "C.UTF-8"
            self._run_program(
                "initdb",
                "-D",
                str(new_data_directory),
                "-U",
                "postgres",
                "-A",
                "trust",
                "-E",
                "UTF8",
                "--locale",
                locale,
            )
            socket_directory = str(self._socket_directory).replace("'", "''")
            with (new_data_directory / "postgresql.conf").open("a") as config_file:
                config_file.write(
                    f"{_SERVER_SETTINGS}port = 5432\nunix_socket_directories = '\"{socket_directory}\"'\n"
                )
            new_data_directory.rename(self._data_directory)
        self._run_program("pg_ctl", "start", "--wait", "--log", str(self._server_directory / "log"))

    def _run_program(self, program: str, *arguments: str, check: bool = True) -> int:
        version_file = self._data_directory / "PG_VERSION"
        binary_directory = find_binaries(version_file.read_text().strip() if version_file.exists() else None)
        account = _get_server_account()
        user_options: dict[str, Any] = {}
        if account.pw_uid != os.geteuid():
            user_options = {"user": account.pw_uid, "group": account.pw_gid, "extra_groups": []}
        process = subprocess.run(
            [binary_directory / program, *arguments],
            env={"PGDATA": str(self._data_directory), "PATH": os.defpath, "LC_ALL": "C"},
            cwd="/",
            stdin=subprocess.DEVNULL,
            capture_output=True,
            text=True,
            start_new_session=True,
            **user_options,
        )
        if check and process.returncode:
            raise DatabaseUnavailableError(
                f"The local PostgreSQL's {program} failed, as {account.pw_name}: {process.stderr.strip()} "
                f"(its log is {self._server_directory / 'log'}). Set GEOGENIUS_LOCAL_DIR to use another directory."
            )
        return process.returncode


def _get_server_account() -> pwd.struct_passwd:
    if os.geteuid() != 0:
        return pwd.getpwuid(os.geteuid())
    try:
        return pwd.getpwnam("postgres")
    except KeyError:
        return pwd.getpwnam("nobody")
