"""Text with control characters, for tests of output escaping."""

from tests.support.processes import invoke_cli

CONTROL_CHARACTERS = "\x1b\x07\r\x7f\x9b\u202e\u2066"
UNESCAPED_TEXT = f"A\x1b[2J{CONTROL_CHARACTERS}Z"
ESCAPED_TEXT = r"A\u001b[2J\u001b\u0007\u000d\u007f\u009b\u202e\u2066Z"


def invoke_and_assert_escaped(*arguments, expected_exit_code=0):
    """Invoke the command, assert that its output has none of CONTROL_CHARACTERS, and return the output."""
    output = invoke_cli(*arguments, expected_exit_code=expected_exit_code)
    assert not set(output) & set(CONTROL_CHARACTERS), output
    return output
