"""The inference operations that the web process can call. Importing this module loads no torch."""

from collections.abc import Iterator, Sequence
from contextlib import contextmanager

import numpy as np
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import EntityPrediction, Prediction
from memedesk.core.errors import MemeDeskError, format_validation_errors
from memedesk.explain.change import Change
from memedesk.jobs.inference.channel import RequestChannel
from memedesk.jobs.inference.messages import (
    EmbedQueryRequest,
    EmbedQueryResponse,
    ErrorResponse,
    ExplanationProgress,
    ExplanationRequest,
    PollExplanationRequest,
    PollExplanationResponse,
    PredictionContext,
    PredictRolesRequest,
    PredictRolesResponse,
    Request,
    WhatIfRequest,
    WhatIfResponse,
)
from pydantic import ValidationError
from pydantic_core import PydanticSerializationError


@contextmanager
def _convert_validation_errors() -> Iterator[None]:
    try:
        yield
    except ValidationError as error:
        raise MemeDeskError(f"Invalid request: {format_validation_errors(error.errors())}") from error
    except PydanticSerializationError as error:
        raise MemeDeskError("Invalid request: a text is not valid Unicode.") from error


class InferenceClient:
    """Runs inference in the worker. It is thread-safe, and each call blocks only its own thread.

    Every method raises a `WorkerUnavailableError` subclass if the worker does not respond, and a
    `MemeDeskError` if an argument is invalid or the handler fails.
    """

    def __init__(self, channel: RequestChannel) -> None:
        self._channel = channel

    @_convert_validation_errors()
    def predict_roles(
        self, image_file: str, text: str, caption: str, entities: Sequence[str]
    ) -> list[EntityPrediction]:
        """Return the role of each of `entities`, in order. `image_file` is a name in the media store."""
        request = PredictRolesRequest(
            image_file=image_file, text=text, caption=caption, entities=tuple(entities)
        )
        return self._send_request(request, PredictRolesResponse).entities

    @_convert_validation_errors()
    def embed_query(self, text: str) -> tuple[str, np.ndarray]:
        """Return the encoder's name and the float32 embedding of a search query, shape [dimension]."""
        response = self._send_request(EmbedQueryRequest(text=text), EmbedQueryResponse)
        return response.encoder, np.array(response.embedding, dtype=np.float32)

    @_convert_validation_errors()
    def run_what_if(self, context: PredictionContext, change: Change) -> tuple[Prediction | None, Prediction]:
        """Return the predictions before and after `change`.

        The first is None if the worker's model and graph are those of `context`, in which case it
        equals the stored prediction.
        """
        response = self._send_request(WhatIfRequest(context=context, change=change), WhatIfResponse)
        return response.before, response.after

    @_convert_validation_errors()
    def request_explanation(self, request: ExplanationRequest) -> Explanation | ExplanationProgress:
        """Start or poll an explanation. The worker cancels one that is not polled every few seconds.

        Raises:
            ModelMismatchError: Other weights or another graph produced the prediction.
        """
        response = self._send_request(PollExplanationRequest(explanation=request), PollExplanationResponse)
        return response.explanation or response.progress

    def _send_request[ResponseT](self, request: Request, response_type: type[ResponseT]) -> ResponseT:
        response = self._channel.send_request(request)
        if isinstance(response, ErrorResponse):
            raise response.to_error()
        if not isinstance(response, response_type):
            raise TypeError(f"A request of kind {request.kind!r} got a response of kind {response.kind!r}.")
        return response
