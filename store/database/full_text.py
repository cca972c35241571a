"""The FTS5 index of each meme's text, caption and notes. Triggers fill it; only migrations declare it."""

import re
from typing import Any

from memedesk.store.database.schema import memes
from sqlalchemy import ColumnElement, Connection, Select, column, delete, insert, select, table

_INDEX = table("search", column("rowid"), column("search"))  # `rowid` is the meme's id.


def _build_match_expression(query: str) -> str:
    """Quote each word and each phrase, so that no part of `query` is an FTS5 operator."""
    terms = re.findall(r'"([^"]*)"|([^\s"]+)', re.sub("[“”„]", '"', query).replace("\0", " "))
    return " ".join(f'"{phrase or word}"' for phrase, word in terms) or '""'


def filter_by_text(statement: Select[Any], query: str, can_match_notes: ColumnElement[bool]) -> Select[Any]:
    """Restrict `statement`, a SELECT on `memes`, to the memes that match `query`, newest first.

    Args:
        query: Words and quoted phrases, all of which must occur.
        can_match_notes: A condition on `memes`. Where it is false, only the text and the caption count.
    """
    expression, public_index = _build_match_expression(query), _INDEX.alias("public")
    match_without_notes = select(public_index.c.rowid).where(
        public_index.c.rowid == memes.c.id, public_index.c.search.match(f"{{text caption}}: ({expression})")
    )
    return (
        statement.join_from(_INDEX, memes, memes.c.id == _INDEX.c.rowid)
        .where(_INDEX.c.search.match(expression), can_match_notes | match_without_notes.exists())
        .order_by(_INDEX.c.rowid.desc())
    )


def delete_from_text_index(connection: Connection, meme_ids: Select[Any]) -> None:
    """Delete the memes' entries. Their terms stay in the file until `compact_text_index`."""
    connection.execute(delete(_INDEX).where(_INDEX.c.rowid.in_(meme_ids)))


def compact_text_index(connection: Connection) -> None:
    """Merge the index's segments with FTS5's `optimize` command."""
    connection.execute(insert(_INDEX).values(search="optimize"))
