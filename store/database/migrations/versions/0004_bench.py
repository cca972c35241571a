"""The researcher's bench: search, tags, saved filters, the hold-out and model versions."""

import json
import zlib
from typing import Any

import sqlalchemy as sa
from alembic import op
from memedesk.core.domain.meme import normalize_entity_name  # type: ignore  # Alembic loads this file outside the package.

revision, down_revision = "0004", "0003"

NEWEST = "(SELECT max(id) FROM predictions WHERE meme_id = memes.id)"
INDEX_MEMES = f"""
INSERT INTO search (rowid, text, caption, notes)
SELECT memes.id, coalesce(text, json_extract(result, '$.text')),
    coalesce(caption, json_extract(result, '$.caption')),
    (SELECT group_concat(note, ' ') FROM (
        SELECT note FROM annotations WHERE meme_id = memes.id
        UNION ALL SELECT note FROM decisions made WHERE meme_id = memes.id
            AND NOT EXISTS (SELECT 1 FROM decisions WHERE undoes_id = made.id)))
FROM memes LEFT JOIN predictions ON predictions.id = {NEWEST} WHERE review != 'purged'"""
# What changes a meme's words, and how the trigger names that meme.
CHANGES = {
    "words": ("UPDATE OF text, caption ON memes", "NEW.id"),
    "prediction": ("INSERT ON predictions", "NEW.meme_id"),
    "decision": ("INSERT ON decisions WHEN NEW.note IS NOT NULL OR NEW.kind = 'undo'", "NEW.meme_id"),
    "new_note": ("INSERT ON annotations WHEN NEW.note IS NOT NULL", "NEW.meme_id"),
    "removed_note": ("DELETE ON annotations WHEN OLD.note IS NOT NULL", "OLD.meme_id"),
}


def _columns(kind: Any, names: str) -> list[sa.Column]:
    return [sa.Column(name, kind, nullable=False) for name in names.split()]


def _meme(**options: Any) -> sa.Column:
    return sa.Column("meme_id", sa.Integer, sa.ForeignKey("memes.id"), **options)


def _version(**options: Any) -> sa.Column:
    return sa.Column("version", sa.Text, sa.ForeignKey("versions.id"), **options)


def _key(kind: Any = sa.Integer, name: str = "id") -> sa.Column:
    return sa.Column(name, kind, primary_key=True)


def _create_tables() -> None:
    op.add_column("mentions", sa.Column("role", sa.Text))
    op.create_table("concepts", _meme(primary_key=True), *_columns(sa.JSON, "names"))
    op.create_table(
        "annotations",
        _key(),
        _meme(nullable=False),
        *_columns(sa.Text, "author created_at"),
        sa.Column("tag", sa.Text),
        sa.Column("note", sa.Text),
    )
    op.create_table("saved_filters", _key(sa.Text, "name"), *_columns(sa.JSON, "body"))
    op.create_table("sides", _meme(primary_key=True), *_columns(sa.Boolean, "held_out"))
    op.create_table("versions", _key(sa.Text), *_columns(sa.Text, "created_at"), *_columns(sa.JSON, "record"))
    op.create_table(
        "version_memes",
        _key(),
        _version(nullable=False),
        *_columns(sa.Text, "picture"),
        *_columns(sa.Boolean, "held_out"),
        _meme(),
        sa.Column("labels", sa.JSON),
    )
    op.create_table(
        "version_scores",
        _version(primary_key=True),
        _meme(primary_key=True),
        *_columns(sa.Text, "inputs"),
        *_columns(sa.Float, "probability"),
        *_columns(sa.Text, "verdict"),
        sa.Column("roles", sa.JSON),
    )
    op.create_table(
        "model_jobs",
        _key(),
        *_columns(sa.Text, "author created_at state message"),
        *_columns(sa.Integer, "done total"),
        *_columns(sa.JSON, "losses"),
    )
    op.create_index("annotations_by_meme", "annotations", ["meme_id"])
    op.create_index("annotations_by_tag", "annotations", ["tag", "meme_id"])
    op.create_index("version_memes_by_version", "version_memes", ["version", "held_out", "picture"])


def _named_concepts(explanation: bytes) -> str:
    nodes = json.loads(zlib.decompress(explanation))["nodes"]
    return json.dumps([node["concept"] for node in nodes if node["kind"] in ("text", "caption")])


def _fill_from_predictions() -> None:
    database = op.get_bind().connection
    database.create_function("entity_key", 1, normalize_entity_name)
    database.create_function("named_concepts", 1, _named_concepts)
    current = f"memes JOIN predictions ON predictions.id = {NEWEST} AND review != 'purged'"
    op.execute(f"INSERT INTO concepts SELECT memes.id, named_concepts(explanation) FROM {current}")
    op.execute(
        "INSERT OR REPLACE INTO mentions SELECT entity_key(json_extract(found.value, '$.name')), memes.id, "
        f"json_extract(found.value, '$.role') FROM {current}, json_each(result, '$.entities') found"
    )


def _create_search() -> None:
    op.execute(
        "CREATE VIRTUAL TABLE search USING fts5"
        "(text, caption, notes, tokenize = 'porter unicode61 remove_diacritics 2', columnsize = 0)"
    )
    op.execute(INDEX_MEMES)
    op.execute(
        "CREATE TRIGGER search_meme AFTER INSERT ON memes WHEN coalesce(NEW.text, NEW.caption) IS NOT NULL "
        "BEGIN INSERT INTO search (rowid, text, caption) VALUES (NEW.id, NEW.text, NEW.caption); END"
    )
    for name, (change, meme) in CHANGES.items():
        op.execute(
            f"CREATE TRIGGER search_{name} AFTER {change} BEGIN "
            f"DELETE FROM search WHERE rowid = {meme}; {INDEX_MEMES} AND memes.id = {meme}; END"
        )


def upgrade() -> None:
    _create_tables()
    _fill_from_predictions()
    _create_search()
