"""Converting field values that are Python objects to text and to JSON, without loss."""

import math
from collections.abc import Sequence
from decimal import Decimal

import msgspec

MAX_EXACT_INTEGER = 2**53
MAX_NESTING_DEPTH = 64
NUMBER_PATTERN = r"[-+]?(?:[0-9]+\.?[0-9]*|\.[0-9]+)(?:[eE][-+]?[0-9]+)?"
_DOUBLE_DIGITS = 15

_encoder = msgspec.json.Encoder(decimal_format="number")


class TypedText(msgspec.Struct, gc=False):
    """A value that a file stores as text with a declared type. Codes and names use `text`, and attributes `value`."""

    text: str
    value: object


def parse_number(text: str) -> int | float | Decimal:
    """Parse text that matches NUMBER_PATTERN. A fraction is a float unless it has more digits than a float holds."""
    number = float(text)
    if "e" in text or "E" in text or math.isinf(number):
        return number
    if "." not in text and abs(number) < MAX_EXACT_INTEGER:
        return int(number)
    whole_digits, _, fraction_digits = text.partition(".")
    fraction_digits = fraction_digits.rstrip("0")
    if abs(number) >= MAX_EXACT_INTEGER and not fraction_digits:
        return int(Decimal(text))
    if len(whole_digits) + len(fraction_digits) <= _DOUBLE_DIGITS or repr(number) == text:
        return number
    # Writers print doubles with excess digits: 0.10000000000000001 is the double 0.1.
    exact = Decimal(text)
    return number if abs(exact - Decimal(number)).scaleb(len(fraction_digits)) < 1 else exact


def format_value(value: object) -> str | None:
    """Return a scalar's text, and None for a null, an object or a list."""
    match value:
        case str() | None:
            return value
        case bool():
            return "true" if value else "false"
        case int():
            return str(value)
        case TypedText():
            return value.text
        case float() if not math.isfinite(value):
            return None
        case float() if value.is_integer() and abs(value) < MAX_EXACT_INTEGER:
            return str(int(value))
        case dict() | list():
            return None
    return str(value)


def encode_value(value: object) -> bytes:
    return _encoder.encode(value.value if isinstance(value, TypedText) else value)


def is_nested_too_deeply(value: object) -> bool:
    level: Sequence[object] = [value]
    for _ in range(MAX_NESTING_DEPTH + 1):
        containers = [
            item.values() if isinstance(item, dict) else item for item in level if isinstance(item, dict | list)
        ]
        if not containers:
            return False
        level = [child for container in containers for child in container]
    return True
