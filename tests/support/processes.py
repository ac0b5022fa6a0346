"""Running the `geogenius` command and uv."""

import logging
import os
import shutil
import signal
import subprocess
import sys

from click.testing import CliRunner

from geogenius.cli import main
from tests.support.docs import ROOT

COMMAND = [sys.executable, "-P", "-m", "geogenius"]


def run_cli(*arguments, expected_exit_code=0, **options):
    """Run the command in a subprocess and return it. Assert its exit code, and that there is no traceback."""
    process = subprocess.run([*COMMAND, *map(str, arguments)], capture_output=True, text=True, timeout=300, **options)
    assert process.returncode == expected_exit_code and "Traceback" not in process.stderr, (
        process.stdout + process.stderr
    )
    return process


def run_uv(*arguments):
    program = shutil.which("uv") or ROOT / ".tools/uv/bin/uv"
    subprocess.run([program, "--quiet", *arguments], env=os.environ | {"UV_PYTHON": sys.executable}, check=True)


def invoke_cli(*arguments, expected_exit_code=0):
    """Run the command in this process, and assert its exit code. Return stdout, and on failure also stderr."""
    handlers = logging.getLogger().handlers[:]
    sigterm_handler = signal.getsignal(signal.SIGTERM)
    try:
        result = CliRunner().invoke(main, list(map(str, arguments)), catch_exceptions=False)
    finally:
        logging.getLogger().handlers = handlers
        logging.captureWarnings(False)
        signal.signal(signal.SIGTERM, sigterm_handler)
    assert result.exit_code == expected_exit_code, result.output
    return result.output if expected_exit_code else result.stdout
