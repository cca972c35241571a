"""A meme's imported split: its `split` column, or else the prefix of its manifest's name."""

import re

from memedesk.core.domain.enums import Split
from memedesk.store.database.schema import batches, memes
from sqlalchemy import ColumnElement, Connection, case, func, null, select

SPELLINGS_BY_SPLIT = {
    Split.TRAIN: ("train", "training"),
    Split.VALIDATION: ("val", "valid", "validation", "dev"),
    Split.TEST: ("test",),
}
SPLITS_BY_SPELLING = {
    spelling: split for split, spellings in SPELLINGS_BY_SPLIT.items() for spelling in spellings
}


def _infer_batch_split(name: str) -> Split | None:
    """Return the split that all manifests in the batch's `name` share, or None."""
    splits = {
        SPLITS_BY_SPELLING.get(re.split(r"[_.-]", manifest)[0]) for manifest in name.lower().split(", ")
    }
    return splits.pop() if len(splits) == 1 else None


def select_imported_split(connection: Connection) -> ColumnElement[str]:
    """Select the `Split` value or NULL, in a query on `memes`."""
    splits_by_batch = {
        row.id: split
        for row in connection.execute(select(batches))
        if (split := _infer_batch_split(row.name))
    }
    row_split = case(SPLITS_BY_SPELLING, value=func.lower(memes.c.extra["split"].as_string()))
    return func.coalesce(
        row_split, case(splits_by_batch, value=memes.c.batch_id) if splits_by_batch else null()
    )
