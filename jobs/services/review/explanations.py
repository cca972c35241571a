"""Requests to the worker about a stored prediction: explanations, what-ifs and roles of added entities."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import EntityPrediction, Prediction
from memedesk.core.domain.principal import Principal
from memedesk.core.errors import MemeDeskError
from memedesk.explain.change import Change
from memedesk.explain.methods import DEFAULT_METHOD, METHODS
from memedesk.jobs.inference.errors import ModelMismatchError, WorkerUnavailableError
from memedesk.jobs.inference.messages import ExplanationProgress, ExplanationRequest, PredictionContext
from memedesk.jobs.services.visibility import load_visible_prediction
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.analysis.predictions import StoredPrediction
from memedesk.store.review.items import ReviewItem
from memedesk.store.workspace import Workspace

WORKER_LOADING_MESSAGE = "Waiting for the models…"


@dataclass(frozen=True)
class Pending:
    """The result is not ready. Repeat the call, or the worker abandons the work."""

    message: str = WORKER_LOADING_MESSAGE


@dataclass(frozen=True)
class ExplainedPrediction:
    prediction: Prediction
    explanation: Explanation


@dataclass(frozen=True)
class FullExplanation:
    meme_name: str
    image_path: Path
    prediction: Prediction
    explanations: dict[str | None, Explanation]  # by entity name; None is the verdict


@dataclass(frozen=True)
class WhatIfResult:
    before: Prediction
    after: Prediction
    is_recomputed: bool  # `before` is from the active model, which is not the stored prediction's


class ExplanationService:
    """Each method raises `NotFoundError` for an unknown prediction, and `ForbiddenError` in blind mode."""

    def __init__(self, workspace: Workspace, supervisor: ProcessSupervisor) -> None:
        self._workspace, self._supervisor = workspace, supervisor

    def explain(
        self, principal: Principal, prediction_id: int, entity: str | None, method: str
    ) -> ExplainedPrediction | Pending:
        """Explain the role of `entity`, or the verdict. Only `DEFAULT_METHOD` is open to moderators."""
        principal.require_role(AccountRole.MODERATOR if method == DEFAULT_METHOD else AccountRole.RESEARCHER)
        stored_prediction, _, context = self._load(principal, prediction_id)
        if method not in METHODS:
            raise MemeDeskError(f"The method {method!r} is unknown. The methods are {', '.join(METHODS)}.")
        if entity not in (None, *stored_prediction.prediction.labels.roles):
            raise MemeDeskError(f"This prediction has no entity named {entity!r}.")
        try:
            result = self._request_explanation(stored_prediction, ExplanationRequest(context, entity, method))
        except WorkerUnavailableError:
            return Pending()
        if isinstance(result, ExplanationProgress):
            return Pending(f"Explaining… {result.done / result.total:.0%}" if result.total else "Explaining…")
        return ExplainedPrediction(stored_prediction.prediction, result)

    def explain_all(self, principal: Principal, prediction_id: int) -> FullExplanation | Pending:
        """Explain the verdict and, unless another model made the prediction, every role."""
        principal.require_role(AccountRole.MODERATOR)
        stored_prediction, item, context = self._load(principal, prediction_id)
        entities = stored_prediction.prediction.labels.roles
        explanations: dict[str | None, Explanation] = {}
        for index, entity in enumerate((None, *entities)):
            try:
                result = self._request_explanation(stored_prediction, ExplanationRequest(context, entity))
            except ModelMismatchError:
                break
            except WorkerUnavailableError:
                return Pending()
            if isinstance(result, ExplanationProgress):
                return Pending(f"Explaining role {index} of {len(entities)}…")
            explanations[entity] = result
        image_path = self._workspace.media.get_display_file(item.image)
        return FullExplanation(item.name, image_path, stored_prediction.prediction, explanations)

    def run_what_if(self, principal: Principal, prediction_id: int, change: Change) -> WhatIfResult | Pending:
        """Predict again with `change` applied to the inputs, storing nothing."""
        principal.require_role(AccountRole.MODERATOR)
        stored_prediction, _, context = self._load(principal, prediction_id)
        try:
            before, after = self._supervisor.inference.run_what_if(context, change)
        except WorkerUnavailableError:
            return Pending()
        return WhatIfResult(before or stored_prediction.prediction, after, before is not None)

    def predict_role(
        self, principal: Principal, prediction_id: int, entity: str, other_entities: Sequence[str]
    ) -> EntityPrediction | None:
        """Predict the role of an entity that a reviewer added. Returns None if the worker is unavailable."""
        principal.require_role(AccountRole.MODERATOR)
        stored_prediction, item = load_visible_prediction(self._workspace, principal, prediction_id)
        prediction = stored_prediction.prediction
        try:
            entities = self._supervisor.inference.predict_roles(
                item.image.name, prediction.text, prediction.caption, [entity, *other_entities]
            )
        except WorkerUnavailableError:
            return None
        return next(iter(entities), None)

    def _load(
        self, principal: Principal, prediction_id: int
    ) -> tuple[StoredPrediction, ReviewItem, PredictionContext]:
        stored_prediction, item = load_visible_prediction(self._workspace, principal, prediction_id)
        if stored_prediction.prediction.provisional:
            raise MemeDeskError("A provisional verdict has no explanation. The full analysis follows.")
        context = PredictionContext.from_prediction(item.image.name, stored_prediction.prediction)
        return stored_prediction, item, context

    def _request_explanation(
        self, stored_prediction: StoredPrediction, request: ExplanationRequest
    ) -> Explanation | ExplanationProgress:
        if request.entity is None and request.method == DEFAULT_METHOD:
            return stored_prediction.explanation
        return self._supervisor.inference.request_explanation(request)
