"""Decisions, corrections and related memes as the review screen lists them."""

from dataclasses import dataclass
from typing import Literal

from memedesk.core.domain.labels import Decision
from memedesk.jobs.services.review.history import MemeHistory, MemeReference, PrecedentSummary


@dataclass(frozen=True)
class MemeTile:
    id: int
    name: str
    thumbnail_url: str
    text: str | None


@dataclass(frozen=True)
class PrecedentTile:
    meme: MemeTile
    similarity: float | None  # None for a duplicate
    harm: str | None
    action: str | None
    reason: str
    note: str


@dataclass(frozen=True)
class DecisionEntry:
    kind: str
    reviewer: str
    created_at: str
    harm: str | None
    intensity: str | None
    target: str | None
    roles: list[tuple[str, str]]  # entity name and role
    action: str | None
    reason: str | None
    note: str | None
    policy_version: int | None
    is_from_duplicate: bool  # A decision on another meme covered this one.
    is_undone: bool


@dataclass(frozen=True)
class CorrectionEntry:
    reviewer: str
    created_at: str
    field: str
    old_value: str | None
    kind: Literal["correct"] = "correct"


def build_tile(meme: MemeReference) -> MemeTile:
    """The thumbnail's URL is relative to the page."""
    return MemeTile(meme.id, meme.name, f"desk/thumbnails/{meme.image_name}", meme.text)


def build_precedent_tile(precedent: PrecedentSummary) -> PrecedentTile:
    """Join the precedent's reasons into one string, and its notes into another."""
    return PrecedentTile(
        meme=build_tile(precedent.meme),
        similarity=precedent.similarity,
        harm=precedent.harm,
        action=precedent.action,
        reason=", ".join(precedent.reasons),
        note=" · ".join(precedent.notes),
    )


def build_decision_entry(decision: Decision, is_undone: bool = False) -> DecisionEntry:
    """`harm`, `intensity` and `target` are None where `decision` has no such field."""
    values = {name: field.value for name, field in decision.fields.items()}
    return DecisionEntry(
        kind=decision.kind,
        reviewer=decision.reviewer,
        created_at=decision.created_at,
        harm=values.get("harm"),
        intensity=values.get("intensity"),
        target=values.get("target"),
        roles=[(field.entity, field.value) for field in decision.fields.values() if field.entity],
        action=decision.action,
        reason=decision.reason,
        note=decision.note,
        policy_version=decision.policy,
        is_from_duplicate=decision.is_propagated,
        is_undone=is_undone,
    )


def build_timeline(history: MemeHistory) -> list[DecisionEntry | CorrectionEntry]:
    """Merge the decisions and corrections, oldest first."""
    decisions = [build_decision_entry(decision, is_undone) for decision, is_undone in history.decisions]
    corrections = [
        CorrectionEntry(correction.reviewer, correction.created_at, correction.field, correction.old_value)
        for correction in history.corrections
    ]
    return sorted([*decisions, *corrections], key=lambda entry: entry.created_at)
