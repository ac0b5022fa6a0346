"""Escaping of CSV cells that a spreadsheet would evaluate as formulas."""

import re

from geogenius.providers.csv import FORMULA_START_PATTERN

_SIGNED_NUMBER = r"[-+][0-9.]+([eE][-+]?[0-9]+)?"
_NEEDS_ESCAPE = re.compile(rf"(?!{_SIGNED_NUMBER}\Z)'*{FORMULA_START_PATTERN}")


def escape_formula(text: str) -> str:
    """Prefix an apostrophe to text that a spreadsheet would evaluate, and to text that already looks escaped.

    The csv provider's option escaped_formulas reverses this.
    """
    return f"'{text}" if _NEEDS_ESCAPE.match(text) else text
