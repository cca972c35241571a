"""Final labels and the decision history as plain records, read in pages from one snapshot."""

from collections.abc import Iterator
from dataclasses import dataclass
from itertools import groupby
from typing import Any, Literal, NamedTuple

import pyarrow as pa
from memedesk.core.domain.enums import ReviewState
from memedesk.core.domain.labels import FinalLabel, get_role_field
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.store.analysis.predictions import select_latest_prediction_id
from memedesk.store.database.dialect import match_boolean_unindexed
from memedesk.store.database.schema import IS_VISIBLE, batches, decisions, match_ids, memes, predictions
from memedesk.store.media import SHORT_HASH_LENGTH, get_relative_image_path
from memedesk.store.review.history import load_final_labels, select_decision_rows
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, func, select

Record = dict[str, Any]
Selection = Literal["final", "corrected", "all", "history"]


def _declare_string_columns(names: str) -> dict[str, pa.DataType]:
    return dict.fromkeys(names.split(), pa.string())


EXPORT_COLUMNS = {
    **_declare_string_columns("id image text caption label intensity target"),
    "entities": pa.list_(pa.struct(_declare_string_columns("name role source"))),
    **_declare_string_columns("label_source corrected"),
    "reviewers": pa.list_(pa.string()),
    **_declare_string_columns("decided_at model_seen predicted_label"),
    "predicted_probability": pa.float64(),
    **_declare_string_columns("model captioner graph stored_image extra action"),
    "reasons": pa.list_(pa.string()),
    "notes": pa.list_(pa.string()),
    "guidelines_version": pa.int64(),
    "copy_group": pa.int64(),
    "provisional": pa.bool_(),
}
HISTORY_COLUMNS = {
    "decision": pa.int64(),
    **_declare_string_columns("id image kind reviewer decided_at model_seen"),
    "duration_ms": pa.int64(),
    "undoes": pa.int64(),
    "fields": pa.list_(pa.struct(_declare_string_columns("field entity status value"))),
    **_declare_string_columns("action reason note"),
    "guidelines_version": pa.int64(),
    "covered_by": pa.int64(),
}


class _MemeRow(NamedTuple):
    """A meme with its current prediction. Field access is faster than on an SQLAlchemy row."""

    id: int
    external_id: str | None
    picture: str
    image_name: str
    copy_group: int | None
    extra: Record
    verdict: str | None
    text: str | None
    caption: str | None
    probability: float | None
    model: str | None
    captioner: str | None
    graph: str | None
    is_provisional: bool | None


@dataclass(frozen=True)
class ExportScope:
    """What to export. `label` and `entity` filter on the final label."""

    selection: Selection = "final"
    demo: bool = False
    batch: int | None = None
    label: str | None = None
    entity: str | None = None
    meme_ids: tuple[int, ...] | None = None  # memes, by row id

    @property
    def columns(self) -> dict[str, pa.DataType]:
        return HISTORY_COLUMNS if self.selection == "history" else EXPORT_COLUMNS

    def includes(self, final: FinalLabel) -> bool:
        """Return whether a meme with the label `final` is exported."""
        labels = final.labels
        return bool(
            {"final": labels.harm or labels.roles, "corrected": final.corrected}.get(self.selection, True)
            and self.label in (None, labels.harm)
            and (
                not self.entity
                or normalize_entity_name(self.entity) in map(normalize_entity_name, labels.roles)
            )
        )


def list_batches(workspace: Workspace) -> list[tuple[int, str, str]]:
    """Return the id, name and timestamp of each import, newest first."""
    query = (
        select(batches)
        .where(batches.c.id.in_(select(memes.c.batch_id).where(~memes.c.demo)))
        .order_by(batches.c.id.desc())
    )
    with workspace.begin_read() as connection:
        return [(row.id, row.name, row.created_at) for row in connection.execute(query)]


def export_records(workspace: Workspace, scope: ExportScope = ExportScope()) -> Iterator[Record]:
    """Yield records with the keys of `scope.columns`, by meme id. The snapshot is open until the end."""
    meme_columns = memes.c["id", "external_id", "picture", "image_name", "copy_group", "extra", "verdict"]
    text_columns = (
        func.coalesce(memes.c[name], predictions.c.result[name].as_string()) for name in ("text", "caption")
    )
    query = (
        select(
            *meme_columns,
            *text_columns,
            *predictions.c["probability", "model", "captioner", "graph", "is_provisional"],
        )
        .select_from(memes)
        .outerjoin(predictions, predictions.c.id == select_latest_prediction_id())
        # A scan of the primary key needs no sort.
        .where(match_boolean_unindexed(memes.c.demo, scope.demo))
        .order_by(memes.c.id)
    )
    if scope.batch is not None:
        query = query.where(memes.c.batch_id == scope.batch)
    if scope.meme_ids is not None:
        query = query.where(match_ids(scope.meme_ids))
    # The history keeps a purged meme's stub.
    query = query.where(
        memes.c.review != ReviewState.QUARANTINED if scope.selection == "history" else IS_VISIBLE
    )
    with workspace.begin_read() as connection:
        for page in connection.execute(query).partitions(500):
            meme_rows = [*map(_MemeRow._make, page)]
            final_labels = load_final_labels(connection, [meme.id for meme in meme_rows])
            # Most memes share their final label with others.
            distinct_labels = {id(final): final for final in final_labels.values()}
            label_records = {
                label_id: _build_label_columns(final)
                for label_id, final in distinct_labels.items()
                if scope.includes(final)
            }
            selected_memes = {
                meme.id: meme for meme in meme_rows if id(final_labels[meme.id]) in label_records
            }
            if scope.selection == "history":
                yield from _iterate_history_records(connection, selected_memes)
            else:
                yield from (
                    label_records[id(final_labels[meme_id])] | _build_meme_columns(meme)
                    for meme_id, meme in selected_memes.items()
                )


def _build_identity_columns(meme: _MemeRow) -> Record:
    return {"id": meme.external_id or meme.picture[:SHORT_HASH_LENGTH], "image": meme.image_name}


def _build_meme_columns(meme: _MemeRow) -> Record:
    return _build_identity_columns(meme) | {
        "text": meme.text,
        "caption": meme.caption,
        "predicted_label": meme.verdict,
        "predicted_probability": meme.probability,
        "provisional": meme.is_provisional,
        "model": meme.model,
        "captioner": meme.captioner,
        "graph": meme.graph,
        "stored_image": get_relative_image_path(meme.picture),
        "extra": meme.extra,
        "copy_group": meme.copy_group,
    }


def _build_label_columns(final: FinalLabel) -> Record:
    labels = final.labels
    last_decision = max(final.effective_decisions, key=lambda decision: decision.created_at, default=None)
    return dict.fromkeys(EXPORT_COLUMNS) | {
        "label": labels.harm,
        "intensity": labels.intensity,
        "target": labels.target,
        "entities": [
            {"name": name, "role": role, "source": final.sources[get_role_field(name)]}
            for name, role in labels.roles.items()
        ],
        "label_source": final.sources.get("harm"),
        "corrected": final.corrected,
        "reviewers": sorted({decision.reviewer for decision in final.effective_decisions}),
        "decided_at": last_decision and last_decision.created_at,
        "model_seen": last_decision and last_decision.model,
        "action": final.action,
        "reasons": final.reasons,
        "notes": final.notes,
        "guidelines_version": last_decision and last_decision.policy,
    }


def _iterate_history_records(connection: Connection, selected_memes: dict[int, _MemeRow]) -> Iterator[Record]:
    query = (
        select_decision_rows()
        .where(decisions.c.meme_id.in_(selected_memes))
        .order_by(decisions.c.meme_id, decisions.c.id)
    )
    for _, group in groupby(connection.execute(query), key=lambda row: row.id):
        rows = list(group)
        first_row = rows[0]
        yield {
            "decision": first_row.id,
            **_build_identity_columns(selected_memes[first_row.meme_id]),
            "kind": first_row.kind,
            "reviewer": first_row.reviewer,
            "decided_at": first_row.created_at,
            "model_seen": first_row.model,
            "duration_ms": first_row.duration_ms,
            "undoes": first_row.undoes_id,
            "fields": [
                {"field": row.field, "entity": row.entity, "status": row.status, "value": row.value}
                for row in rows
                if row.field
            ],
            "action": first_row.action,
            "reason": first_row.reason,
            "note": first_row.note,
            "guidelines_version": first_row.policy_id,
            "covered_by": first_row.leader_id,
        }
