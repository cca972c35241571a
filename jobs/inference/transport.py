"""Carries serialized messages between the web process and the worker."""

import threading
from multiprocessing.connection import Connection
from typing import Protocol


class Transport(Protocol):
    """A reliable, bidirectional connection that preserves message boundaries."""

    def send(self, payload: bytes) -> None:
        """Send one message, from any thread. Raises `OSError` if the peer has disconnected."""

    def receive(self) -> bytes | None:
        """Block until the next message and return it, or None once the peer has disconnected."""

    def close(self) -> None:
        """Release the connection."""


class PipeTransport:
    """A `Transport` over one end of a `multiprocessing` pipe."""

    def __init__(self, connection: Connection) -> None:
        self._connection = connection
        self._send_lock = threading.Lock()

    def send(self, payload: bytes) -> None:
        with self._send_lock:
            self._connection.send_bytes(payload)

    def receive(self) -> bytes | None:
        try:
            return self._connection.recv_bytes()
        except EOFError, OSError:
            return None

    def close(self) -> None:
        """Blocks until a concurrent `send` has finished."""
        with self._send_lock:
            self._connection.close()
