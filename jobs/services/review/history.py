"""Earlier decisions, corrections, precedents and duplicates."""

from dataclasses import dataclass
from typing import Any

from memedesk.core.domain.enums import AccountRole, Verdict
from memedesk.core.domain.labels import Decision
from memedesk.core.domain.principal import Principal
from memedesk.jobs.services.visibility import redact_decision, require_visible_meme
from memedesk.store.memes.corrections import list_corrections
from memedesk.store.memes.duplicates import count_duplicates, list_duplicates
from memedesk.store.review.history import list_own_decisions, load_timeline
from memedesk.store.review.items import get_display_name
from memedesk.store.review.precedents import Precedent, PrecedentFinder
from memedesk.store.workspace import Workspace

MAX_PRECEDENTS, DECISION_PAGE_SIZE, MAX_LISTED_DUPLICATES = 3, 30, 500


@dataclass(frozen=True)
class MemeReference:
    id: int
    name: str
    image_name: str
    text: str | None


@dataclass(frozen=True)
class PrecedentSummary:
    meme: MemeReference
    similarity: float | None  # None for a duplicate
    harm: Verdict | None
    action: str | None
    reasons: list[str]
    notes: list[str]


@dataclass(frozen=True)
class Correction:
    reviewer: str
    created_at: str
    field: str
    old_value: str | None


@dataclass(frozen=True)
class MemeHistory:
    decisions: list[tuple[Decision, bool]]  # each with whether it was undone
    corrections: list[Correction]
    precedents: list[PrecedentSummary]
    duplicate_count: int


@dataclass(frozen=True)
class DuplicateList:
    duplicates: list[MemeReference]
    unlisted_ids: list[int]  # those after the first `MAX_LISTED_DUPLICATES`


@dataclass(frozen=True)
class DecisionPage:
    decisions: list[tuple[MemeReference, Decision]]
    has_more: bool


def _build_reference(row: Any) -> MemeReference:
    return MemeReference(row.id, get_display_name(row), row.picture, row.text)


def _summarize_precedent(precedent: Precedent) -> PrecedentSummary:
    final = precedent.final_label
    meme = _build_reference(precedent.meme)
    return PrecedentSummary(
        meme, precedent.similarity, final.labels.harm, final.action, final.reasons, final.notes
    )


class HistoryService:
    """A method that takes a `meme_id` raises `NotFoundError` if that meme is absent or quarantined."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._precedent_finder = workspace, PrecedentFinder(workspace)

    def get_history(self, principal: Principal, meme_id: int) -> MemeHistory:
        """Return a meme's history. A possible second reviewer gets only their own decisions."""
        principal.require_role(AccountRole.MODERATOR)
        require_visible_meme(self._workspace, meme_id)
        timeline = load_timeline(self._workspace, principal.name, meme_id)
        corrections = list_corrections(self._workspace, meme_id)
        precedents = self._precedent_finder.find_precedents(meme_id, MAX_PRECEDENTS)
        return MemeHistory(
            decisions=[(redact_decision(decision), is_undone) for decision, is_undone in timeline],
            corrections=[Correction(row.reviewer, row.created_at, row.field, row.old) for row in corrections],
            precedents=[*map(_summarize_precedent, precedents)],
            duplicate_count=count_duplicates(self._workspace, principal.name, meme_id),
        )

    def list_duplicates(self, principal: Principal, meme_id: int) -> DuplicateList:
        """Return the duplicates that the principal's decision on this meme may cover."""
        principal.require_role(AccountRole.MODERATOR)
        require_visible_meme(self._workspace, meme_id)
        rows = list_duplicates(self._workspace, principal.name, meme_id)
        return DuplicateList(
            [*map(_build_reference, rows[:MAX_LISTED_DUPLICATES])],
            [row.id for row in rows[MAX_LISTED_DUPLICATES:]],
        )

    def list_own_decisions(
        self, principal: Principal, is_demo: bool, query: str, offset: int
    ) -> DecisionPage:
        """Return one page of the principal's current decisions that match `query`, newest first."""
        principal.require_role(AccountRole.MODERATOR)
        rows = list_own_decisions(
            self._workspace, principal.name, is_demo, query.strip(), offset, DECISION_PAGE_SIZE + 1
        )
        decisions = [(_build_reference(row), redact_decision(decision)) for row, decision in rows]
        return DecisionPage(decisions[:DECISION_PAGE_SIZE], len(rows) > DECISION_PAGE_SIZE)
