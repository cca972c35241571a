"""The labelled memes for retraining, and the fixed holdout on which no model is trained."""

import hashlib
from collections import defaultdict
from dataclasses import dataclass
from itertools import batched
from typing import Any

from memedesk.core.domain.enums import Split
from memedesk.core.domain.meme import Labels
from memedesk.core.media.fingerprints import compute_text_key
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.store.analysis.predictions import select_latest_prediction_id
from memedesk.store.database.dialect import insert_or_ignore, match_boolean_unindexed
from memedesk.store.database.schema import (
    IS_VISIBLE,
    decisions,
    holdout_assignments,
    imported_labels,
    memes,
    predictions,
)
from memedesk.store.memes.splits import select_imported_split
from memedesk.store.review.conditions import VERDICT_KINDS
from memedesk.store.review.history import load_final_labels
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, Connection, exists, func, select

HOLDOUT_FRACTION, PREFIX_WORD_COUNT = 0.2, 8


@dataclass(frozen=True)
class LabelledMeme:
    """A meme with its final labels. `image_file` is the stored image's name."""

    id: int
    image_file: str
    text: str
    caption: str
    labels: Labels
    held_out: bool
    split: str | None
    captioner: str | None
    duplicate_group: int  # negative for an ungrouped meme

    @property
    def input_hash(self) -> str:
        """A hash of the model's text inputs, which invalidates a stored score."""
        return compute_cache_key(self.text, self.caption, *sorted(self.labels.roles))


def may_have_label() -> ColumnElement[bool]:
    """Build the condition on `memes` that it has an imported label or any verdict."""
    has_verdict = exists().where(decisions.c.meme_id == memes.c.id, decisions.c.kind.in_(VERDICT_KINDS))
    return exists().where(imported_labels.c.meme_id == memes.c.id) | has_verdict


def count_labelled_memes(workspace: Workspace) -> int:
    """Return an upper bound: undone and disputed labels are counted too."""
    query = select(func.count()).where(
        IS_VISIBLE, match_boolean_unindexed(memes.c.demo, False), may_have_label()
    )
    with workspace.begin_read() as connection:
        return connection.execute(query.select_from(memes)).scalar_one()


def _get_text_field(row: Any, field: str) -> str | None:
    value = getattr(row, field)
    return getattr(row, f"predicted_{field}") if value is None else value


def _is_sampled_for_holdout(row: Any) -> bool:
    """Hash the text's prefix, so that near-duplicates get the same assignment, also in other workspaces."""
    prefix = " ".join((_get_text_field(row, "text") or "").split()[:PREFIX_WORD_COUNT])
    key = compute_text_key(prefix) if prefix else hashlib.sha256(row.picture.encode()).digest()
    return int.from_bytes(key[:4]) < HOLDOUT_FRACTION * 2**32


def _list_candidates(connection: Connection) -> list[Any]:
    predicted_columns = (
        predictions.c.result[name].as_string().label(f"predicted_{name}")
        for name in ("text", "caption", "captioner")
    )
    query = (
        select(
            memes.c.id, memes.c.picture, memes.c.text, memes.c.caption, memes.c.copy_group, *predicted_columns
        )
        .add_columns(holdout_assignments.c.held_out, select_imported_split(connection).label("split"))
        .select_from(
            memes.outerjoin(holdout_assignments).outerjoin(
                predictions, predictions.c.id == select_latest_prediction_id()
            )
        )
        .where(IS_VISIBLE, ~memes.c.demo, may_have_label())
        .order_by(memes.c.id)
    )
    return [row for row in connection.execute(query) if _get_text_field(row, "text") is not None]


def _assign_group(rows: list[Any]) -> tuple[bool, bool]:
    """Return whether a duplicate group is held out, and whether its members' assignments conflict."""
    assignments = {row.held_out for row in rows} - {None}
    if any(row.split == Split.TEST for row in rows):
        assignments.add(True)
    return any(assignments) if assignments else _is_sampled_for_holdout(rows[0]), len(assignments) > 1


def _build_labelled_meme(row: Any, labels: Labels, is_held_out: bool, group_id: int) -> LabelledMeme:
    text, caption = (_get_text_field(row, field) or "" for field in ("text", "caption"))
    return LabelledMeme(
        row.id, row.picture, text, caption, labels, is_held_out, row.split, row.predicted_captioner, group_id
    )


def load_labelled_memes(workspace: Workspace) -> list[LabelledMeme]:
    """Return the labelled memes whose text is known. New ones get their permanent holdout assignment."""
    with workspace.begin_read() as connection:
        rows = _list_candidates(connection)
        final_labels = load_final_labels(connection, [row.id for row in rows])
    groups = defaultdict(list)
    for row in rows:
        groups[row.copy_group or -row.id].append(row)
    labelled_memes, new_assignments = [], []
    for group_id, group in groups.items():
        is_held_out, has_conflict = _assign_group(group)
        new_assignments += [
            {"meme_id": row.id, "held_out": is_held_out} for row in group if row.held_out is None
        ]
        if has_conflict:  # A corrected text can merge a training group with a holdout group.
            continue
        for row in group:
            if (labels := final_labels[row.id].labels).harm or labels.roles:
                labelled_memes.append(_build_labelled_meme(row, labels, is_held_out, group_id))
    for batch in batched(new_assignments, 2000, strict=False):
        with workspace.begin_write() as connection:
            connection.execute(insert_or_ignore(holdout_assignments), batch)
    return labelled_memes
