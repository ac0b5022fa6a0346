"""The operator's connections to PostgreSQL."""

import base64
import copy
import socket
import threading
from contextlib import ExitStack, suppress

from geogenius.catalog import Database
from geogenius.catalog.connection import DEFAULT_STATEMENT_TIMEOUT_SECONDS
from geogenius.errors import DatabaseReadOnlyError, DatabaseUnavailableError, GeoGeniusError
from geogenius_operator.kube.client import KubernetesClient, KubernetesError
from geogenius_operator.kube.objects import SECRET
from geogenius_operator.runtime import metrics
from geogenius_operator.settings import Settings

WORKER_TIMEOUT_SECONDS = 60
# Releases the locks of a frozen or unreachable operator, before a worker that waits for them times out.
IDLE_TRANSACTION_TIMEOUT_SECONDS = 20


class ConnectionManager:
    """Keeps one connection for each worker thread, on the same database as that of the notification listener.

    The listener connects first, and reports the database's health. Each report aborts the workers' connections, so
    that none stays on a former primary or waits for its own timeout.
    """

    def __init__(self, kube: KubernetesClient, settings: Settings) -> None:
        self._kube = kube
        self._settings = settings
        self._condition = threading.Condition()
        self._epoch = 0
        self._url = ""
        self._database_identity: object = None
        self._listener_socket: socket.socket | None = None
        # Both by thread id and statement timeout. A connection is stored with the epoch in which it was opened.
        self._worker_connections: dict[tuple[int, float], tuple[Database, int]] = {}
        self._worker_sockets: dict[tuple[int, float], socket.socket] = {}
        self._is_healthy = False
        self.health_error: GeoGeniusError | None = None
        self.is_reconnect_requested = False

    def open_listener_connection(self) -> Database:
        """Connect with the Secret's current URL, which the other threads use after `report_health(None)`."""
        with self._condition:
            self._abort_connections()
            self.is_reconnect_requested = False
        self._url = self._read_url()
        db, self._database_identity, self._listener_socket = self._open_database(
            self._url, DEFAULT_STATEMENT_TIMEOUT_SECONDS
        )
        return db

    def has_url_changed(self) -> bool:
        """Return True if the Secret no longer has the listener's URL, and False if the API server does not answer."""
        with suppress(KubernetesError):
            return self._read_url() != self._url
        return False

    def report_health(self, error: GeoGeniusError | None) -> bool:
        """Record why the catalog is unusable, or None if it is usable, and abort every worker's connection.

        Return True if `error` differs from the previous report.
        """
        with self._condition:
            has_changed = str(error) != str(self.health_error)
            self._abort_worker_connections()
            self.health_error, self._is_healthy = error, error is None
            metrics.DATABASE_UP.set(self._is_healthy)
            self._condition.notify_all()
            return has_changed

    def request_reconnect(self) -> None:
        """Abort every connection, including the listener's, which then opens a new one."""
        with self._condition:
            self.is_reconnect_requested = True
            self._abort_connections()

    def get_thread_connection(self) -> Database:
        """Return this thread's connection, or raise `health_error`. Block while the listener is connecting."""
        return self._get_connection(WORKER_TIMEOUT_SECONDS)

    def open_connection(self) -> Database:
        """Like `get_thread_connection`, but with the statement timeout of an import. The caller closes it."""
        return self._get_connection(DEFAULT_STATEMENT_TIMEOUT_SECONDS)

    def _get_connection(self, timeout_seconds: float) -> Database:
        while True:
            with self._condition:
                self._condition.wait_for(lambda: self._is_healthy or self.health_error)
                if self.health_error:
                    raise copy.copy(self.health_error)  # raising one instance repeatedly would accumulate tracebacks
                epoch = self._epoch
            # The Secret is read for every reconciliation, so that none that follows a change uses the old database.
            db = self._ensure_connection(epoch, timeout_seconds) if self._read_url() == self._url else None
            with self._condition:
                if epoch == self._epoch:
                    if db:
                        return db
                    self.request_reconnect()

    def _ensure_connection(self, epoch: int, timeout_seconds: float) -> Database | None:
        """Return None if the URL now leads to another database than the listener's, as after a change in DNS."""
        key = threading.get_ident(), timeout_seconds
        db, connection_epoch = self._worker_connections.get(key, (None, None))
        if db and not db.connection.closed and connection_epoch == epoch:
            return db
        if db:
            db.close()
        db, identity, connection_socket = self._open_database(self._url, timeout_seconds)
        with self._condition:
            _abort_socket(self._worker_sockets.get(key))
            self._worker_connections[key], self._worker_sockets[key] = (db, epoch), connection_socket
        return db if identity == self._database_identity else None

    def _read_url(self) -> str:
        secret_name, secret_key = self._settings.database_secret, self._settings.database_secret_key
        secret = self._kube.get_object(SECRET, self._settings.namespace, secret_name) or {}
        if secret_key not in secret.get("data", {}):
            raise DatabaseUnavailableError(
                f"The Secret {self._settings.namespace}/{secret_name} is missing, "
                f"or has no key `{secret_key}` with a PostgreSQL URL."
            )
        return base64.b64decode(secret["data"][secret_key]).decode(errors="replace")

    def _open_database(self, url: str, timeout_seconds: float) -> tuple[Database, object, socket.socket]:
        """Return a connection, a value that identifies its server and database, and a duplicate of its socket.

        Another thread can shut the duplicate down while libpq blocks on the connection, or after libpq has closed it.
        """
        with ExitStack() as cleanup:
            db = Database(url, self._settings.database_schema, timeout=timeout_seconds, name="geogenius operator")
            cleanup.push(db)
            db.require_session()
            check_writable(db)
            db.execute(f"SET idle_in_transaction_session_timeout = '{IDLE_TRANSACTION_TIMEOUT_SECONDS}s'".encode())
            identity = db.execute("SELECT pg_postmaster_start_time(), current_database()").fetchone()
            connection_socket = socket.socket(fileno=socket.dup(db.connection.fileno()))
            cleanup.pop_all()
        return db, identity, connection_socket

    def _abort_connections(self) -> None:
        self._is_healthy = False
        self._abort_worker_connections()
        _abort_socket(self._listener_socket)

    def _abort_worker_connections(self) -> None:
        self._epoch += 1
        while self._worker_sockets:
            _abort_socket(self._worker_sockets.popitem()[1])


def check_writable(db: Database) -> None:
    """Raise `DatabaseReadOnlyError` for a standby, or for a server that has been made read-only."""
    if db.fetch_value("SHOW transaction_read_only") == "on":
        raise DatabaseReadOnlyError("transaction_read_only is on")


def _abort_socket(connection_socket: socket.socket | None) -> None:
    if connection_socket:
        with connection_socket, suppress(OSError):  # it may be disconnected already
            connection_socket.shutdown(socket.SHUT_RDWR)
