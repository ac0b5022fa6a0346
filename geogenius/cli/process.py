"""Process-wide settings and SIGTERM handling for commands that import or export."""

import gc
import os
import signal
import sys
import threading
from typing import NoReturn

from geogenius.errors import TerminatedError
from geogenius.threads import get_default_thread_count

_sigterm_received = threading.Event()


def prepare_process() -> None:
    """Apply the process-wide settings that the library must not impose on its callers."""
    signal.signal(signal.SIGTERM, _handle_sigterm)
    # An import allocates millions of objects with few reference cycles, so frequent collection wastes time.
    gc.set_threshold(200_000)
    # These libraries read the variables on import. By default they would use the node's CPU count.
    os.environ.setdefault("POLARS_MAX_THREADS", str(get_default_thread_count()))
    os.environ.setdefault("OPENBLAS_NUM_THREADS", "1")


def _handle_sigterm(*_: object) -> NoReturn:
    # A second signal must not interrupt the recording of the first.
    signal.signal(signal.SIGTERM, signal.SIG_IGN)
    _sigterm_received.set()
    raise TerminatedError


def exit_if_terminated() -> None:
    """Exit immediately with status 1 after SIGTERM. A normal exit would wait for the worker threads."""
    if _sigterm_received.is_set():
        sys.stdout.flush()
        sys.stderr.flush()
        os._exit(1)
