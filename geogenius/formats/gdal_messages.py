"""Capturing GDAL's warnings and errors for the calling thread.

pyogrio 0.13 installs its error handler only on the thread that imports it, so on other threads GDAL prints to stderr.
That handler raises warnings through the process-wide `warnings` module, and discards errors after which GDAL continues
with a null value. This module installs its own handler through GDAL's C API.
"""

import ctypes
import logging
import re
import warnings
from collections.abc import Iterator
from contextlib import contextmanager
from contextvars import ContextVar
from typing import Any, NamedTuple

import pyogrio._err
import pyogrio._geometry

log = logging.getLogger(__name__)

_CE_WARNING, _CE_FAILURE = 2, 3
# Rings are closed and classified later, only two dimensions are stored, and the shapefile reader reads empty rings.
_IGNORED_MESSAGE_PATTERN = re.compile(r"winding order|organizePolygons|Non closed ring|Measured \(M\)|panPartStart")
_DATA_LOSS_PATTERN = re.compile(
    r"invalid (content|value|geometry)|parsed incompletely|overflow|truncat|corrupt|lossy|out of range|skipp"
    r"|(unable to|cannot|could not|failed to) (read|decode|convert|be )|(unsupported|unhandled|unknown) geometry",
    re.IGNORECASE,
)
# GDAL's optimized GeoPackage reader runs on worker threads, whose messages no thread-local handler receives.
_SINGLE_THREAD_OPTION = b"OGR_GPKG_STREAM_BASE_IMPL"


class Message(NamedTuple):
    text: str
    is_error: bool

    @property
    def indicates_data_loss(self) -> bool:
        return self.is_error or bool(_DATA_LOSS_PATTERN.search(self.text))


_captured_messages: ContextVar[list[Message] | None] = ContextVar("captured_messages", default=None)
# Symbol lookup in the extension module continues in the GDAL library that it links.
_gdal = ctypes.CDLL(pyogrio._err.__file__)


def _record_message(text: str, is_error: bool) -> None:
    if (messages := _captured_messages.get()) is not None and not _IGNORED_MESSAGE_PATTERN.search(text):
        messages.append(Message(text, is_error))


def _handle_error(level: int, code: int, text: bytes) -> None:
    if level >= _CE_WARNING:
        _record_message(text.decode(errors="replace"), level >= _CE_FAILURE)


_error_handler = ctypes.CFUNCTYPE(None, ctypes.c_int, ctypes.c_int, ctypes.c_char_p)(_handle_error)


class _WarningsProxy:
    """Replaces `warnings` inside pyogrio, whose handler takes precedence while it opens a dataset.

    `warnings.catch_warnings` is not thread-safe. Outside `capture_messages`, the proxy only delegates.
    """

    def warn(self, message: object, category: type[Warning] | None = None, stacklevel: int = 1) -> None:
        if _captured_messages.get() is None:
            warnings.warn(str(message), category, stacklevel + 1)
        else:
            _record_message(str(message), is_error=False)

    def __getattr__(self, name: str) -> Any:
        return getattr(warnings, name)


pyogrio._err.warnings = pyogrio._geometry.warnings = _WarningsProxy()


@contextmanager
def capture_messages() -> Iterator[list[Message]]:
    """Collect the messages of the GDAL calls in the block, which must not yield to other code."""
    messages: list[Message] = []
    token = _captured_messages.set(messages)
    _gdal.CPLPushErrorHandler(_error_handler)
    _gdal.CPLSetThreadLocalConfigOption(_SINGLE_THREAD_OPTION, b"YES")
    try:
        yield messages
    finally:
        _gdal.CPLSetThreadLocalConfigOption(_SINGLE_THREAD_OPTION, None)
        _gdal.CPLPopErrorHandler()
        _captured_messages.reset(token)


class MessageLog:
    """Logs each kind of message once. Messages that differ only in their numbers are of one kind."""

    def __init__(self) -> None:
        self._logged_kinds: set[str] = set()

    def write(self, messages: list[Message], layer_name: str) -> None:
        for message in messages:
            if (kind := re.sub(r"\d+", "", message.text)) not in self._logged_kinds:
                self._logged_kinds.add(kind)
                log.warning("GDAL reports about the layer %r: %r", layer_name, message.text[:500])
