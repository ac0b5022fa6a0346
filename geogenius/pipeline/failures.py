"""Classification of the exception that ended a run."""

import errno
import logging
import re

from geogenius.errors import CatalogError, Failure, GeoGeniusError, TerminatedError

log = logging.getLogger(__name__)

# How GEOS, GDAL, libpq, the dynamic loader and threads report a failed allocation.
_ALLOCATION_FAILURE = re.compile(
    r"bad_alloc|out of memory|cannot allocate|memory allocation|failed to map segment|can't start new thread"
    r"|could not spawn threads",
    re.IGNORECASE,
)


def classify_failure(error: BaseException) -> tuple[str, str]:
    """Return the `Failure` reason and the message to record for `error`."""
    match error:
        case TerminatedError():
            return Failure.TERMINATED, "The import received SIGTERM before it finished."
        case KeyboardInterrupt() | SystemExit():
            return Failure.CANCELLED, "The import was interrupted."
        case CatalogError(reason="managed"):
            return Failure.PUBLICATION_REFUSED, str(error)
        case _ if _is_out_of_memory(error):
            return Failure.OUT_OF_RESOURCES, (
                "The import ran out of memory. Raise the memory limit, or lower GEOGENIUS_THREADS."
            )
        case GeoGeniusError():
            return error.reason if error.reason in list(Failure) else Failure.DATABASE_ERROR, str(error)
        case OSError(errno=errno.ENOSPC | errno.EDQUOT | errno.EROFS | errno.EACCES):
            return Failure.OUT_OF_RESOURCES, (
                f"{error}. Set GEOGENIUS_WORK_DIR to a writable directory with more free space."
            )
    log.debug("The import raised an unexpected exception", exc_info=error)
    return Failure.INTERNAL_ERROR, (
        f"{type(error).__name__}: {error}. This is a bug in GeoGenius or in the provider. "
        "Set GEOGENIUS_LOG_LEVEL=debug to log the traceback."
    )


def _is_out_of_memory(error: BaseException | None) -> bool:
    """Examine the chain of causes too, because a reader may report a failed allocation as a corrupt file."""
    while error:
        # The messages of GeoGenius and of the server may quote the user's data.
        is_from_library = not isinstance(error, GeoGeniusError) and not getattr(error, "sqlstate", None)
        if isinstance(error, MemoryError) or (is_from_library and _ALLOCATION_FAILURE.search(str(error))):
            return True
        error = error.__cause__ or error.__context__
    return False
