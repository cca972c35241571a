"""Queries on the decision history."""

from collections import defaultdict
from collections.abc import Collection, Iterator
from datetime import UTC, datetime
from functools import cache
from itertools import batched, groupby
from typing import Any

from memedesk.core.domain.enums import DecisionKind, FieldStatus
from memedesk.core.domain.labels import Decision, FieldValue, FinalLabel, resolve_final_label
from memedesk.store.analysis.predictions import select_meme_text
from memedesk.store.database.dialect import bypass_index, match_boolean_unindexed
from memedesk.store.database.schema import (
    IS_VISIBLE,
    decision_fields,
    decisions,
    imported_labels,
    match_ids,
    memes,
    predictions,
)
from memedesk.store.review.conditions import VERDICT_KINDS, is_active_decision
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, Connection, Select, exists, func, or_, select

_LATER_DECISIONS = decisions.alias("later")


@cache
def select_decision_rows() -> Select[*tuple[Any, ...]]:
    """Select one row for each field of each decision, with the displayed prediction's model."""
    return (
        select(decisions, predictions.c.model, decision_fields)
        .select_from(decisions.outerjoin(predictions, predictions.c.id == decisions.c.prediction_id))
        .outerjoin(decision_fields, decision_fields.c.decision_id == decisions.c.id)
    )


def _read_decisions(
    connection: Connection, *conditions: ColumnElement[bool]
) -> Iterator[tuple[Any, Decision]]:
    query = select_decision_rows().where(*conditions).order_by(decisions.c.id)
    for _, group in groupby(connection.execute(query), key=lambda row: row.id):
        rows = list(group)
        first_row = rows[0]
        yield (
            first_row,
            Decision(
                DecisionKind(first_row.kind),
                first_row.reviewer,
                first_row.created_at,
                first_row.model,
                fields={
                    row.field: FieldValue(row.value, row.entity) for row in rows if row.value is not None
                },
                changed={row.field for row in rows if row.status == FieldStatus.CHANGED},
                note=first_row.note,
                reason=first_row.reason,
                action=first_row.action,
                policy=first_row.policy_id,
                is_propagated=first_row.leader_id is not None,
            ),
        )


def load_histories(connection: Connection, meme_ids: Collection[int]) -> dict[int, list[Decision]]:
    """Return each meme's active verdicts and escalations, oldest first, as a `defaultdict`."""
    histories: dict[int, list[Decision]] = defaultdict(list)
    has_routing_kind = decisions.c.kind.in_([*VERDICT_KINDS, DecisionKind.ESCALATE])
    for row, decision in _read_decisions(
        connection, decisions.c.meme_id.in_(meme_ids), has_routing_kind, is_active_decision()
    ):
        histories[row.meme_id].append(decision)
    return histories


def load_final_labels(connection: Connection, meme_ids: Collection[int]) -> dict[int, FinalLabel]:
    """Return each meme's final label. Undecided memes with equal imported labels share one object."""
    histories: dict[int, list[Decision]] = {}
    decided_ids = select(decisions.c.meme_id).where(match_ids(meme_ids, decisions.c.meme_id)).distinct()
    for id_batch in batched(connection.scalars(decided_ids).all(), 10_000, strict=False):
        histories |= load_histories(connection, id_batch)
    imported = defaultdict(list)
    query = select(imported_labels).where(match_ids(meme_ids, imported_labels.c.meme_id))
    for meme_id, name, entity, value in connection.execute(query).all():
        imported[meme_id].append((name, FieldValue(value, entity)))
    resolve_undecided = cache(lambda fields: resolve_final_label(dict(fields), []))
    return {
        meme_id: resolve_final_label(dict(imported[meme_id]), histories[meme_id])
        if meme_id in histories
        else resolve_undecided(tuple(imported[meme_id]))
        for meme_id in meme_ids
    }


def load_timeline(workspace: Workspace, reviewer: str, meme_id: int) -> list[tuple[Decision, bool]]:
    """Return each decision on the meme that `reviewer` may see, with whether it was undone."""
    with workspace.begin_read() as connection:
        entries = list(_read_decisions(connection, decisions.c.meme_id == meme_id))
        query = select(VisibilityPolicy(reviewer).can_see_decisions).where(memes.c.id == meme_id)
        can_see_others = connection.scalar(query)
    undone_ids = {row.undoes_id for row, _ in entries}
    return [
        (decision, row.id in undone_ids)
        for row, decision in entries
        if row.kind != DecisionKind.UNDO and (can_see_others or row.reviewer == reviewer)
    ]


def list_own_decisions(
    workspace: Workspace, reviewer: str, demo: bool, search: str, offset: int, limit: int
) -> list[tuple[Any, Decision]]:
    """Return the meme's row and the latest verdict of `reviewer` for each meme, newest first.

    Args:
        search: If not empty, a substring of the meme's id, file name or text, or of the note or reason.
    """
    has_later_verdict = exists().where(
        _LATER_DECISIONS.c.meme_id == decisions.c.meme_id,
        _LATER_DECISIONS.c.id > decisions.c.id,
        bypass_index(_LATER_DECISIONS.c.reviewer) == reviewer,
        _LATER_DECISIONS.c.kind.in_(VERDICT_KINDS),
        is_active_decision(_LATER_DECISIONS),
    )
    text = select_meme_text()
    query = (
        select(memes.c.id, memes.c.external_id, memes.c.image_name, memes.c.picture, text)
        .add_columns(decisions.c.id.label("decision_id"))
        .select_from(decisions.join(memes))
        .where(
            decisions.c.reviewer == reviewer,
            decisions.c.kind.in_(VERDICT_KINDS),
            is_active_decision(),
            ~has_later_verdict,
        )
        .where(match_boolean_unindexed(memes.c.demo, demo), IS_VISIBLE)
        .order_by(decisions.c.created_at.desc(), decisions.c.id.desc())
    )
    if search:
        searched_columns = (
            memes.c.external_id,
            memes.c.image_name,
            decisions.c.note,
            decisions.c.reason,
            text,
        )
        query = query.where(or_(*(column.icontains(search, autoescape=True) for column in searched_columns)))
    with workspace.begin_read() as connection:
        meme_rows = connection.execute(query.offset(offset).limit(limit)).all()
        is_listed = decisions.c.id.in_([meme.decision_id for meme in meme_rows])
        decisions_by_id = {row.id: decision for row, decision in _read_decisions(connection, is_listed)}
    return [(meme, decisions_by_id[meme.decision_id]) for meme in meme_rows]


def count_decided_today(workspace: Workspace, reviewer: str) -> int:
    """Count the memes on which `reviewer` has given a verdict since local midnight."""
    midnight = datetime.now().replace(hour=0, minute=0, second=0, microsecond=0).astimezone(UTC)
    query = select(func.count(decisions.c.meme_id.distinct())).where(
        decisions.c.reviewer == reviewer,
        decisions.c.created_at >= midnight.isoformat(timespec="milliseconds"),
        decisions.c.kind.in_(VERDICT_KINDS),
        is_active_decision(),
    )
    with workspace.begin_read() as connection:
        return connection.execute(query).scalar_one()
