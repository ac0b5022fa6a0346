"""Adapts the commands that messages suggest to where the user must run them."""

import os
import re

# `retry` is omitted, because the operator's pod has neither the files nor the resources for an import.
_REMOTE_COMMAND_PATTERN = re.compile(r"(?<=\s)geogenius (cancel|disown|history|migrate|publish|retire|status)\b")


def prefix_commands(message: str) -> str:
    """Put $GEOGENIUS_COMMAND_PREFIX, which the chart sets to a `kubectl exec` command, before each suggestion."""
    prefix = os.environ.get("GEOGENIUS_COMMAND_PREFIX")
    return _REMOTE_COMMAND_PATTERN.sub(lambda match: f"{prefix} {match[0]}", message) if prefix else message
