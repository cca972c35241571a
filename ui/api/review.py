"""The review loop. One request saves a decision and returns the next meme."""

from dataclasses import dataclass

from memedesk.core.domain.meme import HarmPrediction
from memedesk.explain.change import Text
from memedesk.jobs.services.review.decisions import QueueHead
from memedesk.store.review.decisions import DecisionRequest
from memedesk.store.review.queue import ReviewQueue
from memedesk.ui.api.routing import GraphSize, PrincipalDep, RowId, ServicesDep, create_router
from memedesk.ui.presenters.review_card import ReviewCard, build_card, get_image_url
from pydantic import BaseModel

router = create_router()


class ClaimMemeRequest(BaseModel):
    graph_size: GraphSize


class ClaimNextRequest(ClaimMemeRequest):
    queue: ReviewQueue


class SubmitDecisionRequest(ClaimNextRequest):
    decision: DecisionRequest


class UndoRequest(ClaimMemeRequest):
    token: str
    is_demo: bool = False


class CorrectionRequest(BaseModel):
    text: Text | None = None
    caption: Text | None = None


@dataclass(frozen=True)
class UpcomingMeme:
    id: int
    image_url: str


@dataclass(frozen=True)
class CardResponse:
    card: ReviewCard | None  # None if the queue is empty


@dataclass(frozen=True)
class NextCardResponse(CardResponse):
    upcoming: list[UpcomingMeme]


@dataclass(frozen=True)
class RevealedPrediction:
    harm: HarmPrediction
    is_provisional: bool


@dataclass(frozen=True)
class DecisionResponse(NextCardResponse):
    duplicate_count: int
    conflict: str | None  # why nothing was saved; the response still has the next card
    revealed_prediction: RevealedPrediction | None


def _present_head(head: QueueHead, graph_size: int) -> tuple[ReviewCard | None, list[UpcomingMeme]]:
    upcoming = [UpcomingMeme(meme_id, get_image_url(image_name)) for meme_id, image_name in head.upcoming]
    return head.case and build_card(head.case, graph_size), upcoming


@router.post("/decisions")
def submit_decision(
    principal: PrincipalDep, services: ServicesDep, body: SubmitDecisionRequest
) -> DecisionResponse:
    """Record the decision once per token, and claim the next meme. Adjudication requires the lead role."""
    outcome = services.review.submit_decision(principal, body.decision, body.queue)
    prediction = outcome.revealed_prediction
    return DecisionResponse(
        *_present_head(outcome.head, body.graph_size),
        duplicate_count=outcome.duplicate_count,
        conflict=outcome.conflict,
        revealed_prediction=prediction and RevealedPrediction(prediction.harm, prediction.provisional),
    )


@router.post("/decisions/undo")
def undo_decision(principal: PrincipalDep, services: ServicesDep, body: UndoRequest) -> CardResponse:
    """Undo the principal's last action once per `body.token`, and claim its meme."""
    case = services.review.undo_decision(principal, body.token, body.is_demo)
    return CardResponse(build_card(case, body.graph_size))


@router.post("/queue/claim")
def claim_next(principal: PrincipalDep, services: ServicesDep, body: ClaimNextRequest) -> NextCardResponse:
    """Claim the first meme of `body.queue` that no other reviewer holds. Requires the moderator role."""
    head = services.review.claim_next(principal, body.queue)
    return NextCardResponse(*_present_head(head, body.graph_size))


@router.get("/memes/{meme_id}")
def get_meme(
    principal: PrincipalDep, services: ServicesDep, meme_id: RowId, graph_size: GraphSize = 1
) -> CardResponse:
    """Return the card without claiming the meme. Requires the moderator role."""
    return CardResponse(build_card(services.review.get_meme(principal, meme_id), graph_size))


@router.post("/memes/{meme_id}/claim")
def claim_meme(
    principal: PrincipalDep, services: ServicesDep, meme_id: RowId, body: ClaimMemeRequest
) -> CardResponse:
    """Return the card even if another reviewer holds the claim. Requires the moderator role."""
    return CardResponse(build_card(services.review.claim_meme(principal, meme_id), body.graph_size))


@router.post("/memes/{meme_id}/claim/renew", status_code=204)
def renew_claim(principal: PrincipalDep, services: ServicesDep, meme_id: RowId) -> None:
    """Do nothing if the meme was quarantined. Requires the moderator role."""
    services.review.renew_claim(principal, meme_id)


@router.post("/memes/{meme_id}/corrections", status_code=204)
def correct_meme(
    principal: PrincipalDep, services: ServicesDep, meme_id: RowId, body: CorrectionRequest
) -> None:
    """Record each value that is not null, and queue a new analysis. Requires the moderator role."""
    services.review.correct_meme(principal, meme_id, body.text, body.caption)
