"""Escaping of control characters in tracebacks and in all standard output, including that of plugins.

Standard error is not wrapped, because progress bars need control sequences. Errors and log lines are escaped where
they are formatted.
"""

import codecs
import io
import sys
import traceback
from typing import Any, TextIO, cast

from geogenius.logs import escape_control_characters


def install_output_escaping() -> None:
    """Escape standard output and tracebacks for the rest of the process's lifetime."""
    sys.stdout = sys.stdout and cast(TextIO, _EscapingStream(sys.stdout))
    sys.excepthook = _print_traceback


def _print_traceback(_type: object, error: BaseException, _traceback: object) -> None:
    sys.stderr.write(escape_control_characters("".join(traceback.format_exception(error))))


class _EscapingStream:
    def __init__(self, stream: TextIO) -> None:
        self._stream = stream
        if stream.isatty():
            # Binary output is data, such as CSV, so it is escaped only on a terminal.
            self.buffer = _DecodingWriter(self)

    def write(self, text: str) -> int:
        self._stream.write(escape_control_characters(text))
        return len(text)

    def __getattr__(self, name: str) -> Any:
        return getattr(self._stream, name)


class _DecodingWriter(io.RawIOBase):
    """A binary stream that decodes UTF-8 and writes the text to `stream`."""

    def __init__(self, stream: _EscapingStream) -> None:
        self._stream = stream
        self._decoder = io.IncrementalNewlineDecoder(codecs.getincrementaldecoder("utf-8")("replace"), translate=True)

    def writable(self) -> bool:
        return True

    def write(self, data: Any) -> int:
        self._stream.write(self._decoder.decode(data))
        return len(data)
