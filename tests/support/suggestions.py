"""Execution of the command that a message suggests."""

import re
import shlex

from tests.support.processes import invoke_cli


def run_suggested_command(message, expected_exit_code=0):
    """Run the one `geogenius ...` command in `message` exactly as printed, and return its output."""
    [arguments] = re.findall(r": geogenius (.+)", str(message))
    return invoke_cli(*shlex.split(arguments), expected_exit_code=expected_exit_code)
