"""Multiplexes concurrent requests over one transport, with one future per request."""

import itertools
import threading
from concurrent.futures import Future
from contextlib import suppress
from queue import Queue, ShutDown

from memedesk.jobs.inference.errors import WorkerCrashedError, WorkerNotReadyError, WorkerTimeoutError
from memedesk.jobs.inference.messages import (
    Request,
    RequestEnvelope,
    Response,
    ResponseEnvelope,
    WakeNotification,
)
from memedesk.jobs.inference.transport import Transport

REQUEST_TIMEOUT_SECONDS = 10


class _Session:
    """The connection to one worker process. Only its two threads ever block on the transport."""

    def __init__(self, transport: Transport) -> None:
        self.futures: dict[int, Future[Response]] = {}
        self.outbox: Queue[bytes] = Queue()
        self._transport = transport
        for target in (self._run_send_loop, self._run_receive_loop):
            threading.Thread(target=target, daemon=True).start()

    def _run_send_loop(self) -> None:
        with suppress(ShutDown, OSError):
            while True:
                self._transport.send(self.outbox.get())

    def _run_receive_loop(self) -> None:
        try:
            while (payload := self._transport.receive()) is not None:
                envelope = ResponseEnvelope.model_validate_json(payload)
                # A response that arrives after its request timed out has no future.
                if future := self.futures.pop(envelope.request_id, None):
                    future.set_result(envelope.body)
        finally:
            # In this order, a concurrent request is either rejected by the outbox or failed below.
            self.outbox.shutdown(immediate=True)
            for future in self.futures.copy().values():
                future.set_exception(WorkerCrashedError("The worker stopped before it responded. Try again."))
            self._transport.close()


class RequestChannel:
    """The web process's end of the connection to the worker. It is thread-safe and outlives restarts."""

    def __init__(self, timeout_seconds: float = REQUEST_TIMEOUT_SECONDS) -> None:
        self.timeout_seconds = timeout_seconds
        self._session: _Session | None = None
        self._request_ids = itertools.count()

    def connect(self, transport: Transport) -> None:
        """Send subsequent requests over `transport`, which is closed when its peer disconnects."""
        self._session = _Session(transport)

    def send_request(self, request: Request) -> Response:
        """Send `request` and block until its response arrives.

        Raises:
            WorkerNotReadyError: No worker is connected.
            WorkerTimeoutError: No response arrived within `timeout_seconds`.
            WorkerCrashedError: The worker disconnected before it responded.
        """
        if (session := self._session) is None:
            raise WorkerNotReadyError
        request_id = next(self._request_ids)
        future = session.futures[request_id] = Future[Response]()
        try:
            session.outbox.put(_serialize_request(request_id, request))
            return future.result(self.timeout_seconds)
        except ShutDown:
            raise WorkerNotReadyError from None
        except TimeoutError:
            raise WorkerTimeoutError(
                f"The worker did not respond within {self.timeout_seconds:g} seconds. Try again."
            ) from None
        finally:
            session.futures.pop(request_id, None)

    def send_wake_notification(self) -> None:
        """Make the worker, if one is connected, poll the analysis queue. Never blocks."""
        if session := self._session:
            with suppress(ShutDown):
                session.outbox.put(_serialize_request(next(self._request_ids), WakeNotification()))


def _serialize_request(request_id: int, body: Request | WakeNotification) -> bytes:
    return RequestEnvelope(request_id=request_id, body=body).model_dump_json().encode()
