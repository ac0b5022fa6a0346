"""A real PgBouncer on a Unix socket, in front of one test database."""

import os
import shutil
import subprocess
import tempfile
from contextlib import contextmanager
from pathlib import Path

import psycopg
from psycopg.conninfo import conninfo_to_dict

from tests.support.docs import ROOT
from tests.support.waiting import wait_until

_SEARCH_PATH = os.pathsep.join([os.environ["PATH"], "/usr/sbin", str(ROOT / ".tools/pgbouncer/usr/sbin")])


@contextmanager
def start_pgbouncer(database_url, **settings):
    """Yield the URL of a pool for `database_url`. `settings` are those of pgbouncer.ini, such as `pool_mode`."""
    program = shutil.which("pgbouncer", path=_SEARCH_PATH)
    assert program, "PgBouncer is not installed: run `scripts/setup --tests`"
    target = " ".join(f"{key}={value}" for key, value in conninfo_to_dict(database_url).items())
    with tempfile.TemporaryDirectory(prefix="geogenius-pool-") as directory:
        settings = {"unix_socket_dir": directory, "listen_port": 6432, "auth_type": "any"} | settings
        if os.geteuid() == 0:
            # PgBouncer refuses to run as root, and only the server's account can reach the server's socket.
            settings["user"] = Path(conninfo_to_dict(database_url)["host"]).owner()
            shutil.chown(directory, settings["user"])
        lines = ["[databases]", f"pool = {target}", "[pgbouncer]", *(f"{key} = {settings[key]}" for key in settings)]
        (config_path := Path(directory, "pgbouncer.ini")).write_text("\n".join([*lines, ""]))
        with subprocess.Popen([program, "--quiet", config_path]) as process:
            try:
                url = f"postgresql://postgres@/pool?host={directory}&port=6432"
                wait_until(lambda: psycopg.connect(url), timeout=30).close()
                yield url
            finally:
                process.kill()
