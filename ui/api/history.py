"""Earlier decisions and duplicates. They are requested after the next meme, so as not to delay it."""

from dataclasses import dataclass

from memedesk.ui.api.routing import PrincipalDep, RowId, ServicesDep, create_router
from memedesk.ui.presenters.history import (
    CorrectionEntry,
    DecisionEntry,
    MemeTile,
    PrecedentTile,
    build_decision_entry,
    build_precedent_tile,
    build_tile,
    build_timeline,
)

router = create_router()


@dataclass(frozen=True)
class HistoryResponse:
    history: list[DecisionEntry | CorrectionEntry]
    precedents: list[PrecedentTile]
    duplicate_count: int


@dataclass(frozen=True)
class DuplicatesResponse:
    duplicates: list[MemeTile]
    unlisted_ids: list[int]


@dataclass(frozen=True)
class OwnDecision:
    meme: MemeTile
    decision: DecisionEntry


@dataclass(frozen=True)
class OwnDecisionsResponse:
    decisions: list[OwnDecision]
    has_more: bool


@router.get("/memes/{meme_id}/history")
def get_history(principal: PrincipalDep, services: ServicesDep, meme_id: RowId) -> HistoryResponse:
    """Return the timeline, precedents and duplicate count. Requires the moderator role."""
    history = services.history.get_history(principal, meme_id)
    precedents = [*map(build_precedent_tile, history.precedents)]
    return HistoryResponse(build_timeline(history), precedents, history.duplicate_count)


@router.get("/memes/{meme_id}/duplicates")
def list_duplicates(principal: PrincipalDep, services: ServicesDep, meme_id: RowId) -> DuplicatesResponse:
    """Return those that the principal's decision may cover. Requires the moderator role."""
    result = services.history.list_duplicates(principal, meme_id)
    return DuplicatesResponse([*map(build_tile, result.duplicates)], result.unlisted_ids)


@router.get("/decisions")
def list_own_decisions(
    principal: PrincipalDep, services: ServicesDep, is_demo: bool = False, query: str = "", offset: RowId = 0
) -> OwnDecisionsResponse:
    """Return one page of matches for `query`, newest first. Requires the moderator role."""
    page = services.history.list_own_decisions(principal, is_demo, query, offset)
    decisions = [
        OwnDecision(build_tile(meme), build_decision_entry(decision)) for meme, decision in page.decisions
    ]
    return OwnDecisionsResponse(decisions, page.has_more)
