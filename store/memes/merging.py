"""Merges an imported row into a stored meme, which gains the values that it lacks and keeps all others."""

from collections.abc import Callable
from typing import Any

from memedesk.core.domain.enums import AnalysisState, Verdict
from memedesk.core.domain.labels import DETAIL_FIELDS, Fields, FieldValue, convert_to_fields
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.core.text.words import collapse_whitespace
from memedesk.store.analysis.predictions import add_mentions
from memedesk.store.database.schema import imported_labels, memes
from memedesk.store.formats.rows import ManifestRow
from sqlalchemy import Connection, insert, select, update

WarningCallback = Callable[[ManifestRow, str], None]


def get_flag_reason(extra: dict[str, Any]) -> str | None:
    """Return `extra["flag_reason"]` as a string, or None if it is missing or empty."""
    return None if extra.get("flag_reason") in (None, "") else str(extra["flag_reason"])


def build_label_rows(
    row: ManifestRow, meme_id: int, stored_fields: Fields, on_warning: WarningCallback
) -> list[dict[str, Any]]:
    """Return the `imported_labels` rows for the labels of `row` that `stored_fields` lacks and permits."""
    label_rows = []
    for name, new in convert_to_fields(row.labels).items():
        if old := stored_fields.get(name):
            if old.value != new.value:
                on_warning(row, f"{name} is {new.value!r} here, but the stored {old.value!r} was kept")
        elif not (name in DETAIL_FIELDS and stored_fields.get("harm") == FieldValue(Verdict.NOT_HARMFUL)):
            label_rows.append({"meme_id": meme_id, "field": name, "entity": new.entity, "value": new.value})
    return label_rows


def _merge_model_inputs(
    connection: Connection, row: ManifestRow, meme: Any, on_warning: WarningCallback
) -> dict[str, Any]:
    """Return the changes to the meme's columns. A new text, caption or entity requeues its analysis."""
    changes: dict[str, Any] = {}
    for column, old, new in (("text", meme.text, row.text), ("caption", meme.caption, row.caption)):
        if new and old is None:
            changes[column] = new
        elif new and collapse_whitespace(new) != collapse_whitespace(old):
            on_warning(row, f"its {column} differs from the stored one, which was kept")
    entity_keys = set(map(normalize_entity_name, meme.entities or []))
    if new_names := [name for name in row.entities or [] if normalize_entity_name(name) not in entity_keys]:
        changes["entities"] = [*(meme.entities or []), *new_names]
        add_mentions(connection, meme.id, new_names)
    if "text" in changes:
        changes |= {"to_group": True, "copy_group": None}
    return changes and changes | {"analysis": AnalysisState.PENDING, "attempts": 0}


def merge_row(connection: Connection, row: ManifestRow, meme: Any, on_warning: WarningCallback) -> None:
    """Merge `row` into `meme`, a row of `memes`. Call `on_warning` for each value that conflicts."""
    changes = _merge_model_inputs(connection, row, meme, on_warning)
    if conflicts := [name for name, value in row.extra.items() if meme.extra.get(name, value) != value]:
        on_warning(row, f"its {', '.join(conflicts)} differs from the stored one, which was kept")
    extra = row.extra | meme.extra
    changes |= {"external_id": meme.external_id or row.id, "extra": extra, "flag": get_flag_reason(extra)}
    connection.execute(update(memes).where(memes.c.id == meme.id).values(changes))
    stored_labels = connection.execute(select(imported_labels).where(imported_labels.c.meme_id == meme.id))
    stored_fields = {label.field: FieldValue(label.value, label.entity) for label in stored_labels}
    if label_rows := build_label_rows(row, meme.id, stored_fields, on_warning):
        connection.execute(insert(imported_labels), label_rows)
