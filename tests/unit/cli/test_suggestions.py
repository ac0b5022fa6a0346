import re

from tests.support.docs import ROOT

# tests/integration/catalog/test_suggested_commands.py runs `retire`,
# tests/compatibility/test_upgrade_objects.py runs `sweep`, and
# tests/integration/cli/test_suggestions.py runs the others.
TESTED_COMMANDS = {"cache", "cancel", "disown", "history", "migrate", "publish", "retire", "retry", "status", "sweep"}


def test_every_suggested_command_is_tested():
    paths = [
        path for pattern in ("geogenius/**/*.py", "operator/**/*.py", "sql/**/*.sql") for path in ROOT.glob(pattern)
    ]
    text = re.sub(r"""['"]\s+f?['"]""", "", "".join(path.read_text() for path in paths))
    assert set(re.findall(r"(?:[Rr]un|See|with): geogenius (\w+)", text)) <= TESTED_COMMANDS
