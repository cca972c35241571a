"""Reads queries and final labels into DataFrames, fast enough for an interactive page."""

from collections.abc import Collection
from typing import Any

import pandas as pd
from memedesk.core.domain.enums import DecisionKind, LabelSource, Verdict
from memedesk.core.domain.labels import DETAIL_FIELDS, ROLE_PREFIX
from memedesk.store.database.schema import decision_fields, decisions, imported_labels
from memedesk.store.review.conditions import VERDICT_KINDS, is_active_decision
from memedesk.store.review.history import load_final_labels
from sqlalchemy import ColumnElement, Connection, Select, case, func, literal, select

LABEL_COLUMNS = ["id", "field", "value", "source"]


def read_dataframe(connection: Connection, query: Select[*tuple[Any, ...]]) -> pd.DataFrame:
    """Return the driver's raw values: building SQLAlchemy rows would take longer than the query."""
    with connection.execute(query) as result:
        return pd.DataFrame(result.cursor.fetchall(), columns=[*result.keys()])  # type: ignore


def _match_field(column: ColumnElement[str], field: str) -> ColumnElement[bool]:
    return column.startswith(field) if field == ROLE_PREFIX else column == field


def _is_active_verdict() -> ColumnElement[bool]:
    return decisions.c.kind.in_(VERDICT_KINDS) & is_active_decision()


def _load_candidate_values(connection: Connection, field: str) -> pd.DataFrame:
    """Return the decided values of `field`, followed by the imported values."""
    source = case(
        (decisions.c.kind == DecisionKind.DECIDE, LabelSource.DECIDED.value),
        else_=LabelSource.ADJUDICATED.value,
    )
    decided = (
        select(decisions.c.meme_id, decision_fields.c.field, decision_fields.c.value, source)
        .join_from(decisions, decision_fields)
        .where(_is_active_verdict(), _match_field(decision_fields.c.field, field))
        .where(decision_fields.c.value.is_not(None))
    )
    imported = select(*imported_labels.c["meme_id", "field", "value"], literal(LabelSource.IMPORTED.value))
    queries = decided, imported.where(_match_field(imported_labels.c.field, field))
    return pd.concat([read_dataframe(connection, query).set_axis(LABEL_COLUMNS, axis=1) for query in queries])


def _resolve_values(connection: Connection, meme_ids: Collection[int], field: str) -> pd.DataFrame:
    rows = [
        (meme_id, name, field_value.value, final_label.sources[name])
        for meme_id, final_label in load_final_labels(connection, meme_ids).items()
        for name, field_value in final_label.fields.items()
        if name.startswith(field)
    ]
    return pd.DataFrame(rows, columns=LABEL_COLUMNS)


def load_final_values(connection: Connection, field: str) -> pd.DataFrame:
    """Load one field of every meme's final label.

    The result equals that of `resolve_final_label`, which takes seconds on a large workspace. That function
    runs only for memes with several active decisions; for the others, a decision overrides an import.

    Args:
        field: `harm`, one of `DETAIL_FIELDS`, or `ROLE_PREFIX` for all roles.

    Returns:
        `LABEL_COLUMNS`. A disputed field has no row, and a removed entity has the value `REMOVED`.
    """
    multi_decision_ids = connection.scalars(
        select(decisions.c.meme_id)
        .where(_is_active_verdict())
        .group_by(decisions.c.meme_id)
        .having(func.count() > 1)
    ).all()
    candidates = _load_candidate_values(connection, field)
    simple_values = candidates.loc[~candidates.id.isin(multi_decision_ids)].drop_duplicates(["id", "field"])
    values = pd.concat([simple_values, _resolve_values(connection, multi_decision_ids, field)])
    if field in DETAIL_FIELDS:
        verdicts = load_final_values(connection, "harm")
        values = values.loc[values.id.isin(verdicts.id[verdicts.value == Verdict.HARMFUL])]
    return values.astype({"id": int, "field": str, "value": str, "source": str}).reset_index(drop=True)
