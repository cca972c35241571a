"""Predictions are append-only. A meme's newest prediction is its current one."""

import zlib
from collections.abc import Iterable
from dataclasses import dataclass, field
from functools import cache
from typing import Any

from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import Prediction, normalize_entity_name
from memedesk.store.database.dialect import insert_or_ignore, insert_or_replace
from memedesk.store.database.schema import concepts, memes, mentions, predictions
from pydantic import TypeAdapter
from sqlalchemy import (
    ColumnElement,
    Connection,
    Label,
    ScalarSelect,
    delete,
    exists,
    func,
    insert,
    select,
    update,
)

_PREDICTION_ADAPTER, _EXPLANATION_ADAPTER = TypeAdapter(Prediction), TypeAdapter(Explanation)


@dataclass(frozen=True)
class StoredPrediction:
    """A row of `predictions`. The explanation is decompressed on access."""

    id: int
    meme_id: int
    prediction: Prediction = field(hash=False)
    packed_explanation: bytes

    @property
    def explanation(self) -> Explanation:
        return _EXPLANATION_ADAPTER.validate_json(zlib.decompress(self.packed_explanation))


@cache
def select_latest_prediction_id() -> ScalarSelect[Any]:
    """Select the id of the current prediction, in a query on `memes`."""
    meme_predictions = predictions.alias()
    return (
        select(func.max(meme_predictions.c.id))
        .where(meme_predictions.c.meme_id == memes.c.id)
        .correlate(memes)
        .scalar_subquery()
    )


@cache
def is_provisional() -> ColumnElement[bool]:
    """Build the condition on `memes` that the current prediction is provisional."""
    current = predictions.alias()
    return exists().where(current.c.id == select_latest_prediction_id(), current.c.is_provisional)


def select_scoring_version() -> ScalarSelect[Any]:
    """Select the model version of the current prediction, in a query on `memes`."""
    return (
        select(predictions.c.model).where(predictions.c.id == select_latest_prediction_id()).scalar_subquery()
    )


def select_meme_text() -> Label[Any]:
    """Select the imported or corrected text, or else the latest OCR text, in a query on `memes`."""
    meme_predictions = predictions.alias()
    predicted_text = (
        select(meme_predictions.c.result["text"].as_string())
        .where(meme_predictions.c.meme_id == memes.c.id)
        .correlate(memes)
    )
    return func.coalesce(
        memes.c.text, predicted_text.order_by(meme_predictions.c.id.desc()).limit(1).scalar_subquery(), ""
    ).label("text")


def add_mentions(connection: Connection, meme_id: int, names: Iterable[str]) -> None:
    """Index the meme under these entity names, for the entity filters."""
    if rows := [{"entity_key": normalize_entity_name(name), "meme_id": meme_id} for name in names]:
        connection.execute(insert_or_ignore(mentions), rows)


def add_prediction(
    connection: Connection, meme_id: int, prediction: Prediction, explanation: Explanation
) -> None:
    """Append the prediction, and update the meme's verdict, mentions and concepts from it."""
    connection.execute(
        insert(predictions).values(
            meme_id=meme_id,
            model=prediction.model,
            is_provisional=prediction.provisional,
            captioner=prediction.captioner,
            graph=prediction.graph,
            probability=prediction.harm.probability,
            result=_PREDICTION_ADAPTER.dump_python(prediction),
            explanation=zlib.compress(_EXPLANATION_ADAPTER.dump_json(explanation)),
        )
    )
    verdict_values = {"verdict": prediction.harm.label, "probability": prediction.harm.probability}
    needs_grouping = memes.c.text.is_(None) | memes.c.copy_group.is_(None)
    connection.execute(
        update(memes).where(memes.c.id == meme_id).values(**verdict_values, to_group=needs_grouping)
    )
    if prediction.provisional:  # It has no entities, and the imported mentions must stay.
        return
    connection.execute(delete(mentions).where(mentions.c.meme_id == meme_id))
    if mention_rows := [
        {"entity_key": normalize_entity_name(entity.name), "meme_id": meme_id, "role": entity.role}
        for entity in prediction.entities
    ]:
        connection.execute(insert_or_ignore(mentions), mention_rows)
    concept_names = [node.concept for node in explanation.nodes if node.kind in ("text", "caption")]
    connection.execute(insert_or_replace(concepts), {"meme_id": meme_id, "names": concept_names})


def find_prediction(connection: Connection, prediction_id: int | None) -> StoredPrediction | None:
    """Return the prediction, or None if it does not exist or was purged."""
    if prediction_id is None:  # `id IS NULL` would scan the whole table.
        return None
    row = connection.execute(select(predictions).where(predictions.c.id == prediction_id)).first()
    if row is None or not row.result:
        return None
    return StoredPrediction(
        row.id, row.meme_id, _PREDICTION_ADAPTER.validate_python(row.result), row.explanation
    )
