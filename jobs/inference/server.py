"""The worker's end of the connection. It loads no torch, so it responds while the models load."""

import logging
import threading
from collections.abc import Callable
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

from memedesk.core.errors import MemeDeskError
from memedesk.jobs.inference.errors import WorkerNotReadyError
from memedesk.jobs.inference.messages import (
    ErrorResponse,
    Request,
    RequestEnvelope,
    Response,
    ResponseEnvelope,
    WakeNotification,
)
from memedesk.jobs.inference.transport import Transport

MAX_CONCURRENT_REQUESTS = 4


class InferenceServer:
    """Runs `handler` for each request in a thread pool, and sends its response or its error.

    Attributes:
        handler: While it is None, each request fails with `WorkerNotReadyError`.
        wake_event: Set by each `WakeNotification`.
    """

    def __init__(self, transport: Transport) -> None:
        self.handler: Callable[[Request], Response] | None = None
        self.wake_event = threading.Event()
        self._transport = transport
        self._executor = ThreadPoolExecutor(MAX_CONCURRENT_REQUESTS)

    def serve_requests(self) -> None:
        """Receive requests until the client disconnects."""
        while (payload := self._transport.receive()) is not None:
            envelope = RequestEnvelope.model_validate_json(payload)
            if isinstance(envelope.body, WakeNotification):
                self.wake_event.set()
                continue
            try:
                self._executor.submit(self._send_response, envelope.request_id, envelope.body)
            except RuntimeError:  # The interpreter is shutting down.
                return

    def _send_response(self, request_id: int, request: Request) -> None:
        try:
            if (handler := self.handler) is None:
                raise WorkerNotReadyError
            payload = _serialize_response(request_id, handler(request))
        except MemeDeskError as error:
            payload = _serialize_response(request_id, ErrorResponse.from_error(error))
        except Exception:
            logging.getLogger(__name__).exception("The handler of a %s request failed.", request.kind)
            error = MemeDeskError("The worker could not answer. See the terminal that runs MemeDesk.")
            payload = _serialize_response(request_id, ErrorResponse.from_error(error))
        with suppress(OSError):  # The client has disconnected.
            self._transport.send(payload)


def _serialize_response(request_id: int, body: Response) -> bytes:
    return ResponseEnvelope(request_id=request_id, body=body).model_dump_json().encode()
