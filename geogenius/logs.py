"""Logging to standard error, as plain text or as one JSON object per line."""

import json
import logging
import os
import re
from datetime import UTC, datetime

_STANDARD_ATTRIBUTES = {*logging.makeLogRecord({}).__dict__, "message", "asctime"}
# C0 controls but tab and newline, DEL, C1 controls, bidirectional embeddings, overrides and isolates, and the
# surrogates that stand for undecodable bytes in a file name.
_CONTROL_CHARACTER = re.compile(r"[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]")


def escape_control_characters(text: str) -> str:
    r"""Replace each character that could control a terminal with a visible escape, such as \u001b.

    In a JSON string or a double-quoted YAML string, that escape stands for the same character.
    """
    return _CONTROL_CHARACTER.sub(lambda match: f"\\u{ord(match[0]):04x}", text)


class TextFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        return escape_control_characters(super().format(record))


class JsonFormatter(logging.Formatter):
    def format(self, record: logging.LogRecord) -> str:
        entry = {
            "time": datetime.fromtimestamp(record.created, UTC).isoformat(timespec="milliseconds"),
            "level": record.levelname.lower(),
            "logger": record.name,
            "message": record.getMessage(),
            **{key: value for key, value in record.__dict__.items() if key not in _STANDARD_ATTRIBUTES},
        }
        if record.exc_info:
            entry["exception"] = self.formatException(record.exc_info)
        return json.dumps(entry, default=str)


def configure_logging(default_level: str = "info") -> None:
    """Apply GEOGENIUS_LOG_FORMAT and GEOGENIUS_LOG_LEVEL.

    Other libraries log only warnings and errors, because httpx would log complete URLs.
    """
    handler = logging.StreamHandler()
    is_json = os.environ.get("GEOGENIUS_LOG_FORMAT") == "json"
    handler.setFormatter(JsonFormatter() if is_json else TextFormatter("%(asctime)s %(message)s", "%H:%M:%S"))
    logging.basicConfig(level=logging.WARNING, handlers=[handler], force=True)
    logging.captureWarnings(True)
    level = os.environ.get("GEOGENIUS_LOG_LEVEL", default_level).upper()
    logging.getLogger("geogenius").setLevel(logging.getLevelNamesMapping().get(level, logging.INFO))
