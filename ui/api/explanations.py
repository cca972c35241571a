"""Explanations, what-ifs and roles. They are POSTs because they start work in the worker.

Repeat a request for as long as its response is a `PendingResponse`.
"""

from dataclasses import dataclass
from typing import Annotated

from memedesk.core.domain.meme import MAX_NAME_LENGTH, EntityPrediction
from memedesk.explain.change import Change, Name
from memedesk.explain.methods import DEFAULT_METHOD
from memedesk.jobs.services.review.explanations import Pending, WhatIfResult
from memedesk.ui.api.routing import GraphSize, PrincipalDep, RowId, ServicesDep, create_router
from memedesk.ui.presenters.evidence import Evidence, build_evidence
from memedesk.ui.presenters.explanation_file import render_explanation_page
from pydantic import BaseModel, Field

router = create_router()


class EvidenceRequest(BaseModel):
    graph_size: GraphSize
    entity: Name | None = None  # None explains the verdict
    method: str = DEFAULT_METHOD


class RoleRequest(BaseModel):
    entity: Annotated[str, Field(max_length=MAX_NAME_LENGTH)]
    other_entities: list[str] = []


@dataclass(frozen=True)
class PendingResponse:
    pending_message: str


@dataclass(frozen=True)
class EvidenceResponse:
    evidence: Evidence


@dataclass(frozen=True)
class ExplanationPageResponse:
    html: str


@dataclass(frozen=True)
class RoleResponse:
    entity: EntityPrediction | None  # None while the worker is unavailable


@router.post("/predictions/{prediction_id}/evidence")
def explain_prediction(
    principal: PrincipalDep, services: ServicesDep, prediction_id: RowId, body: EvidenceRequest
) -> EvidenceResponse | PendingResponse:
    """Explain the role of `body.entity`, or the verdict. Moderators may use only the default method."""
    result = services.explanations.explain(principal, prediction_id, body.entity, body.method)
    if isinstance(result, Pending):
        return PendingResponse(result.message)
    return EvidenceResponse(
        build_evidence(result.prediction, result.explanation, body.graph_size, body.entity, body.method)
    )


@router.post("/predictions/{prediction_id}/explanation-page")
def create_explanation_page(
    principal: PrincipalDep, services: ServicesDep, prediction_id: RowId
) -> ExplanationPageResponse | PendingResponse:
    """Return an HTML page with the explanations of the verdict and the roles. Requires the moderator role."""
    result = services.explanations.explain_all(principal, prediction_id)
    if isinstance(result, Pending):
        return PendingResponse(result.message)
    return ExplanationPageResponse(
        render_explanation_page(result.meme_name, result.image_path, result.prediction, result.explanations)
    )


@router.post("/predictions/{prediction_id}/what-if")
def run_what_if(
    principal: PrincipalDep, services: ServicesDep, prediction_id: RowId, body: Change
) -> WhatIfResult | PendingResponse:
    """Predict again with the changed inputs, storing nothing. Requires the moderator role."""
    result = services.explanations.run_what_if(principal, prediction_id, body)
    return PendingResponse(result.message) if isinstance(result, Pending) else result


@router.post("/predictions/{prediction_id}/role")
def predict_role(
    principal: PrincipalDep, services: ServicesDep, prediction_id: RowId, body: RoleRequest
) -> RoleResponse:
    """The role is None if the worker is unavailable. Requires the moderator role."""
    return RoleResponse(
        services.explanations.predict_role(principal, prediction_id, body.entity, body.other_entities)
    )
