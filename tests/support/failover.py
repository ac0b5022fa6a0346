"""A primary with a streaming standby, behind one TCP address that can drop packets and move to the standby."""

import ctypes
import select
import socket
import struct
import sys
import tempfile
import threading
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

import psycopg
import pytest
from psycopg.conninfo import conninfo_to_dict

from geogenius.catalog.local_server import LocalServer
from tests.support.standby import start_standby

requires_socket_filters = pytest.mark.skipif(sys.platform != "linux", reason="drops packets with a Linux socket filter")

_SO_ATTACH_FILTER, _SO_DETACH_FILTER = 26, 27
# A BPF program of one instruction, `ret #0`, which accepts zero bytes of each packet.
_DROP_INSTRUCTION = ctypes.create_string_buffer(struct.pack("HBBI", 0x06, 0, 0, 0))
_DROP_PROGRAM = struct.pack("HP", 1, ctypes.addressof(_DROP_INSTRUCTION))


class VirtualAddress:
    """Forwards the TCP connections of a free port on `bind_address` to the Unix socket of a `LocalServer`."""

    def __init__(self, server, bind_address="127.0.0.1"):
        self.server = server
        self._listener = socket.create_server((bind_address, 0))
        self._peers = {}
        self._stalled_sockets = []
        self._is_dropping = self._is_closed = False
        self._lock = threading.Lock()
        self._thread = threading.Thread(target=self._forward_connections, daemon=True)
        self._thread.start()

    def get_url(self, database="postgres", host="127.0.0.1"):
        return f"postgresql://postgres@{host}:{self._listener.getsockname()[1]}/{database}"

    def stall_connections(self):
        """Stop forwarding the open connections. The kernel still acknowledges their packets."""
        with self._lock:
            self._stalled_sockets += self._peers
            self._peers = {}

    def drop_packets(self):
        """Make the kernel discard every packet, with no acknowledgment and no reset. Open connections never recover."""
        self._listener.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, _DROP_PROGRAM)
        self._is_dropping = True
        self.stall_connections()
        for stalled_socket in self._stalled_sockets:
            stalled_socket.setsockopt(socket.SOL_SOCKET, _SO_ATTACH_FILTER, _DROP_PROGRAM)

    def move_to(self, server):
        """Forward new connections to `server`."""
        self.server = server
        if self._is_dropping:
            self._listener.setsockopt(socket.SOL_SOCKET, _SO_DETACH_FILTER, 0)
            self._is_dropping = False

    def close(self):
        self._is_closed = True
        self._thread.join()
        for open_socket in self._listener, *self._peers, *self._stalled_sockets:
            open_socket.close()

    def _forward_connections(self):
        while not self._is_closed:
            readable_sockets, _, _ = select.select([self._listener, *self._peers.copy()], [], [], 0.05)
            with self._lock:
                for source in readable_sockets:
                    if source is self._listener:
                        self._accept_connection()
                    elif source in self._peers:
                        self._forward_data(source)

    def _accept_connection(self):
        client_socket, _ = self._listener.accept()
        client_socket.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
        server_socket = socket.socket(socket.AF_UNIX)
        server_socket.connect(f"{_get_socket_directory(self.server)}/.s.PGSQL.5432")
        self._peers |= {client_socket: server_socket, server_socket: client_socket}

    def _forward_data(self, source):
        destination = self._peers[source]
        with suppress(OSError):
            if data := source.recv(65536):
                destination.sendall(data)
                return
        for closed_socket in source, destination:
            del self._peers[closed_socket]
            closed_socket.close()


def _get_socket_directory(server):
    return conninfo_to_dict(server.get_url())["host"]


@contextmanager
def start_replicated_servers():
    """Yield a new primary and its standby."""
    with tempfile.TemporaryDirectory(prefix="geogenius-test-") as directory, ExitStack() as cleanup:
        Path(directory).chmod(0o755)
        primary = LocalServer(Path(directory))
        cleanup.callback(primary.stop, "immediate")
        primary.start()
        yield primary, cleanup.enter_context(start_standby(primary))


def promote_standby(standby):
    """Promote `standby` once it has replayed the commits of its primary, which keeps running."""
    standby.wait_for_replay()
    with psycopg.connect(standby.get_url(), autocommit=True) as connection:
        assert connection.execute("SELECT pg_promote()").fetchone() == (True,)
