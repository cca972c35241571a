"""The messages between the web process and the worker: JSON, with `kind` as the discriminator.

A message identifies an image by its content-hash file name, so it is valid on any host.
"""

from dataclasses import dataclass
from typing import Annotated, Literal, Self

from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import EntityPrediction, Prediction
from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.explain.change import Change
from memedesk.explain.methods import DEFAULT_METHOD
from memedesk.jobs.inference.errors import ModelMismatchError, WorkerNotReadyError
from pydantic import BaseModel, ConfigDict, Field

type ImageFileName = Annotated[str, Field(pattern=r"^[0-9a-f]{64}\.\w+$")]

# The error types that are preserved between the processes. Any other is sent as its nearest base class.
_ERROR_TYPES: dict[str, type[MemeDeskError]] = {
    error_type.__name__: error_type
    for error_type in (ModelMismatchError, WorkerNotReadyError, UnavailableError, MemeDeskError)
}


@dataclass(frozen=True)
class PredictionContext:
    """The inputs of a stored prediction, with the model version and the graph name that produced it."""

    image_file: ImageFileName
    text: str
    caption: str
    entities: tuple[str, ...]
    model: str
    graph: str

    @classmethod
    def from_prediction(cls, image_file: str, prediction: Prediction) -> Self:
        """Return the context of `prediction`. `image_file` is the image's name in the media store."""
        entities = tuple(entity.name for entity in prediction.entities)
        return cls(
            image_file, prediction.text, prediction.caption, entities, prediction.model, prediction.graph
        )


@dataclass(frozen=True)
class ExplanationRequest:
    """Identifies the explanation of the role of `entity`, or of the verdict if `entity` is None."""

    context: PredictionContext
    entity: str | None = None
    method: str = DEFAULT_METHOD


@dataclass(frozen=True)
class ExplanationProgress:
    """The completed and total steps of a running explanation. `total` is 0 if it is unknown."""

    done: int = 0
    total: int = 0


class Message(BaseModel):
    """Nested dataclasses are validated on construction too, so that invalid data fails in the sender."""

    model_config = ConfigDict(frozen=True, revalidate_instances="always", ser_json_inf_nan="constants")


class PredictRolesRequest(Message):
    kind: Literal["predict_roles"] = "predict_roles"
    image_file: ImageFileName
    text: str
    caption: str
    entities: tuple[str, ...]


class PredictRolesResponse(Message):
    kind: Literal["predict_roles"] = "predict_roles"
    entities: list[EntityPrediction]


class EmbedQueryRequest(Message):
    kind: Literal["embed_query"] = "embed_query"
    text: str


class EmbedQueryResponse(Message):
    kind: Literal["embed_query"] = "embed_query"
    encoder: str
    embedding: list[float]


class WhatIfRequest(Message):
    kind: Literal["what_if"] = "what_if"
    context: PredictionContext
    change: Change


class WhatIfResponse(Message):
    kind: Literal["what_if"] = "what_if"
    before: Prediction | None
    after: Prediction


class PollExplanationRequest(Message):
    kind: Literal["poll_explanation"] = "poll_explanation"
    explanation: ExplanationRequest


class PollExplanationResponse(Message):
    """`explanation` is None until the computation completes."""

    kind: Literal["poll_explanation"] = "poll_explanation"
    explanation: Explanation | None = None
    progress: ExplanationProgress = ExplanationProgress()


class ErrorResponse(Message):
    """The response to any request whose handler raised."""

    kind: Literal["error"] = "error"
    error_type: str
    message: str

    @classmethod
    def from_error(cls, error: MemeDeskError) -> Self:
        """Return the serializable form of `error`."""
        name = next(name for name, error_type in _ERROR_TYPES.items() if isinstance(error, error_type))
        return cls(error_type=name, message=str(error))

    def to_error(self) -> MemeDeskError:
        """Return the error to raise in the client."""
        return _ERROR_TYPES[self.error_type](self.message)


class WakeNotification(Message):
    """Makes the worker poll the analysis queue immediately. It has no response."""

    kind: Literal["wake"] = "wake"


type Request = PredictRolesRequest | EmbedQueryRequest | WhatIfRequest | PollExplanationRequest
type Response = (
    PredictRolesResponse | EmbedQueryResponse | WhatIfResponse | PollExplanationResponse | ErrorResponse
)


class RequestEnvelope(Message):
    """A request with the id that its response repeats, since responses arrive in any order."""

    request_id: int
    body: Request | WakeNotification = Field(discriminator="kind")


class ResponseEnvelope(Message):
    request_id: int
    body: Response = Field(discriminator="kind")
