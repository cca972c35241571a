"""Researchers' tags and notes on memes. They do not affect labels."""

from collections import defaultdict
from collections.abc import Collection
from typing import Any

from memedesk.core.errors import MemeDeskError
from memedesk.core.text.words import collapse_whitespace
from memedesk.store.database.schema import IS_VISIBLE, annotations, get_utc_timestamp, match_ids, memes
from memedesk.store.review.decisions import MAX_NOTE_LENGTH
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, delete, exists, insert, literal, select

MAX_TAG_LENGTH = 60


def add_annotations(
    workspace: Workspace, author: str, meme_ids: Collection[int], tag: str = "", note: str = ""
) -> int:
    """Annotate the visible memes that lack this `tag` and `note`, and return their number.

    Raises:
        MemeDeskError: Both are empty, or one is too long.
    """
    tag, note = collapse_whitespace(tag), note.strip()
    if not (tag or note):
        raise MemeDeskError("Write a tag, a note or both.")
    if len(tag) > MAX_TAG_LENGTH or len(note) > MAX_NOTE_LENGTH:
        raise MemeDeskError(f"A tag has up to {MAX_TAG_LENGTH} characters, and a note {MAX_NOTE_LENGTH:,}.")
    values = {"author": author, "created_at": get_utc_timestamp(), "tag": tag or None, "note": note or None}
    has_annotation = exists().where(
        annotations.c.meme_id == memes.c.id,
        *(annotations.c[name] == values[name] for name in ("tag", "note")),
    )
    rows = select(memes.c.id, *map(literal, values.values())).where(
        match_ids(meme_ids), IS_VISIBLE, ~has_annotation
    )
    with workspace.begin_write() as connection:
        return connection.execute(insert(annotations).from_select(["meme_id", *values], rows)).rowcount


def remove_annotation(workspace: Workspace, meme_id: int, annotation_id: int) -> None:
    """Do nothing unless `annotation_id` belongs to `meme_id`."""
    conditions = annotations.c.meme_id == meme_id, annotations.c.id == annotation_id
    with workspace.begin_write() as connection:
        connection.execute(delete(annotations).where(*conditions))


def list_annotations(
    workspace: Workspace, visibility: VisibilityPolicy, meme_id: int | None = None
) -> list[dict[str, Any]]:
    """Return the annotations that `visibility` may see, of one meme or of all, oldest first."""
    query = (
        select(annotations).join(memes).where(IS_VISIBLE, visibility.can_see_all).order_by(annotations.c.id)
    )
    with workspace.begin_read() as connection:
        rows = connection.execute(query.where(memes.c.id == meme_id) if meme_id else query)
        return [row._asdict() for row in rows]


def find_tags(connection: Connection, meme_ids: Collection[int]) -> dict[int, list[str]]:
    """Return each meme's sorted tags, as a `defaultdict`. No visibility rule is applied."""
    query = select(annotations.c.meme_id, annotations.c.tag).distinct().order_by(annotations.c.tag)
    tags_by_meme: dict[int, list[str]] = defaultdict(list)
    for meme_id, tag in connection.execute(query.where(match_ids(meme_ids, annotations.c.meme_id))):
        tags_by_meme[meme_id] += [tag] if tag else []
    return tags_by_meme


def list_tags(workspace: Workspace) -> list[str]:
    """Return the sorted, distinct tags of the visible memes."""
    query = select(annotations.c.tag).join(memes).where(annotations.c.tag.is_not(None), IS_VISIBLE)
    with workspace.begin_read() as connection:
        return list(connection.scalars(query.distinct().order_by(annotations.c.tag)))
