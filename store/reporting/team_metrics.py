"""Team metrics: inter-rater agreement, throughput, and how often reviewers overrule the model."""

from collections import Counter, defaultdict
from dataclasses import dataclass
from datetime import UTC, datetime, timedelta
from statistics import median
from typing import Any

from memedesk.core.domain.enums import DecisionKind, FieldStatus
from memedesk.store.database.schema import decision_fields, decisions, memes, predictions
from memedesk.store.review.conditions import VERDICT_KINDS, is_active_decision
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, exists, func, select

AGREEMENT_FIELDS = ("harm", "intensity", "target", "role")


@dataclass(frozen=True)
class Agreement:
    """Inter-rater agreement on one label field."""

    field: str
    units: int  # memes, or for roles entities, with two or more reviewers
    alike: int  # the units on which all reviewers agree
    alpha: float | None  # None where it is undefined: no units, or one value throughout


@dataclass(frozen=True)
class Throughput:
    """`copies` counts covered duplicates, and `model_seen` the decisions made on a full prediction."""

    reviewer: str | None  # None for the whole team
    decisions: int
    copies: int
    median_seconds: float | None
    model_seen: int
    verdict_overruled: int
    anything_overruled: int


def _build_period_conditions(days: int | None, demo: bool) -> list[ColumnElement[bool]]:
    since = (datetime.now(UTC) - timedelta(days)).isoformat(timespec="milliseconds") if days else ""
    is_in_scope = exists().where(memes.c.id == decisions.c.meme_id, memes.c.demo == demo)
    return [decisions.c.created_at >= since, is_active_decision(), is_in_scope]


def compute_nominal_alpha(units: list[list[str]]) -> float | None:
    """Return Krippendorff's alpha for `units` of two or more values each, or None if all values are equal."""

    def compute_disagreement(values: list[str]) -> float:
        differing_pairs = len(values) ** 2 - sum(count**2 for count in Counter(values).values())
        return differing_pairs / (len(values) - 1)

    expected = compute_disagreement([value for unit in units for value in unit])
    return 1 - sum(map(compute_disagreement, units)) / expected if expected else None


def _summarize_agreement(field: str, units: list[list[str]]) -> Agreement:
    return Agreement(
        field, len(units), sum(len(set(unit)) == 1 for unit in units), compute_nominal_alpha(units)
    )


def compute_agreement(workspace: Workspace, days: int | None = None, demo: bool = False) -> list[Agreement]:
    """Compute Krippendorff's alpha over each reviewer's last independent verdict in the last `days`."""
    conditions = [
        decisions.c.kind == DecisionKind.DECIDE,
        decisions.c.independent,
        *_build_period_conditions(days, demo),
    ]
    multiply_reviewed_ids = select(decisions.c.meme_id).where(*conditions).group_by(decisions.c.meme_id)
    multiply_reviewed_ids = multiply_reviewed_ids.having(func.count(decisions.c.reviewer.distinct()) > 1)
    latest_ids = select(func.max(decisions.c.id)).where(
        *conditions, decisions.c.meme_id.in_(multiply_reviewed_ids)
    )
    query = (
        select(decisions.c.meme_id, decision_fields.c.field, decision_fields.c.value)
        .join(decision_fields)
        .where(decisions.c.id.in_(latest_ids.group_by(decisions.c.meme_id, decisions.c.reviewer)))
        .where(decision_fields.c.value.is_not(None))
    )
    values_by_unit: dict[tuple[int, str], list[str]] = defaultdict(list)
    with workspace.begin_read() as connection:
        for meme_id, field, value in connection.execute(query):
            values_by_unit[meme_id, field].append(value)
    return [
        _summarize_agreement(
            field_prefix,
            [
                unit
                for (_, field), unit in values_by_unit.items()
                if field.startswith(field_prefix) and unit[1:]
            ],
        )
        for field_prefix in AGREEMENT_FIELDS
    ]


def _summarize_throughput(reviewer: str | None, rows: list[Any]) -> Throughput:
    direct_rows = [row for row in rows if row.leader_id is None]
    assisted_rows = [row for row in direct_rows if row.has_full_prediction]
    durations_seconds = [row.duration_ms / 1000 for row in direct_rows if row.duration_ms is not None]
    return Throughput(
        reviewer,
        len(direct_rows),
        len(rows) - len(direct_rows),
        median(durations_seconds) if durations_seconds else None,
        len(assisted_rows),
        sum(row.is_verdict_changed for row in assisted_rows),
        sum(row.is_changed for row in assisted_rows),
    )


def compute_throughput(workspace: Workspace, days: int | None = None, demo: bool = False) -> list[Throughput]:
    """Return the throughput in the last `days`: of the team, and then of each reviewer by name."""
    has_changed_field = exists().where(
        decision_fields.c.decision_id == decisions.c.id, decision_fields.c.status == FieldStatus.CHANGED
    )
    has_full_prediction = exists().where(
        predictions.c.id == decisions.c.prediction_id, ~predictions.c.is_provisional
    )
    query = select(
        *decisions.c["reviewer", "leader_id", "duration_ms"],
        has_full_prediction.label("has_full_prediction"),
        has_changed_field.where(decision_fields.c.field == "harm").label("is_verdict_changed"),
        has_changed_field.label("is_changed"),
    ).where(decisions.c.kind.in_(VERDICT_KINDS), *_build_period_conditions(days, demo))
    with workspace.begin_read() as connection:
        rows = list(connection.execute(query))
    rows_by_reviewer = defaultdict(list)
    for row in rows:
        rows_by_reviewer[row.reviewer].append(row)
    return [
        _summarize_throughput(None, rows),
        *(_summarize_throughput(name, rows_by_reviewer[name]) for name in sorted(rows_by_reviewer)),
    ]
