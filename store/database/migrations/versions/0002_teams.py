"""Adds accounts, claims, policies, notes, queue orders, groups of copies and vectors."""

import sqlalchemy as sa
from alembic import op
from memedesk.core.domain.meme import normalize_entity_name  # type: ignore  # Alembic loads this file outside the package.

revision = "0002"
down_revision = "0001"

# Columns are added in place: no table is rebuilt, so the first format's triggers stay.
ADDED_COLUMNS = {
    "memes": (
        "flag TEXT",
        "verdict TEXT",
        "probability FLOAT",
        "harm_order FLOAT AS (CASE WHEN rank > 0 THEN rank ELSE coalesce(1 - probability, 2) END)",
        "doubt_order FLOAT AS (CASE WHEN rank > 0 THEN rank ELSE coalesce(abs(probability - 0.5), 2) END)",
        "copy_group INTEGER REFERENCES copy_groups (id)",
        "to_group BOOLEAN NOT NULL DEFAULT 0",
        "quarantine_id INTEGER",
    ),
    "decisions": (
        "note TEXT",
        "reason TEXT",
        "action TEXT",
        "policy_id INTEGER REFERENCES policies (id)",
        "leader_id INTEGER REFERENCES decisions (id)",
        "independent BOOLEAN NOT NULL DEFAULT 1",
    ),
}
FILTERS = ("rank", "id", "batch_id", "flag", "verdict")
INDEXES = {
    "memes_to_review": ("memes", "demo", "review", *FILTERS),
    "memes_by_harm": ("memes", "demo", "review", "harm_order", *FILTERS),
    "memes_by_doubt": ("memes", "demo", "review", "doubt_order", *FILTERS),
    "memes_by_copy_group": ("memes", "copy_group", "review"),
    "memes_to_group": ("memes", "to_group", "rank"),
    "decisions_by_leader": ("decisions", "leader_id"),
    "copy_groups_by_text": ("copy_groups", "text_key"),
    "mentions_by_meme": ("mentions", "meme_id"),
    "vectors_by_encoder": ("vectors", "encoder", "id", "meme_id", "sketch"),
}


def _required(name: str, kind: type = sa.Text) -> sa.Column:
    return sa.Column(name, kind(), nullable=False)


def _create_tables() -> None:
    def number() -> sa.Column:
        return sa.Column("id", sa.Integer(), primary_key=True)

    def key(name: str) -> sa.Column:
        return sa.Column(name, sa.Text(), primary_key=True)

    def meme(**options: bool) -> sa.Column:
        return sa.Column("meme_id", sa.Integer(), sa.ForeignKey("memes.id"), nullable=False, **options)  # type: ignore

    expiry = ("expires_at", sa.Float)
    op.create_table("accounts", key("name"), _required("role"), _required("password_hash"))
    op.create_table(
        "logins",
        key("token_hash"),
        sa.Column("name", sa.Text(), sa.ForeignKey("accounts.name"), nullable=False),
        _required(*expiry),
    )
    op.create_table("preferences", key("name"), _required("body", sa.JSON))
    op.create_table(
        "policies", number(), _required("author"), _required("created_at"), _required("body", sa.JSON)
    )
    op.create_table("claims", key("reviewer"), meme(unique=True), _required(*expiry))
    op.create_table("mentions", key("entity_key"), meme(primary_key=True))
    op.create_table(
        "copy_groups",
        number(),
        _required("text_key", sa.LargeBinary),
        _required("picture"),
        sa.Column("pdq", sa.LargeBinary()),
    )
    op.create_table(
        "vectors",
        number(),
        meme(unique=True),
        _required("encoder"),
        *(_required(name, sa.LargeBinary) for name in ("sketch", "image", "text")),
        sqlite_autoincrement=True,
    )


def _fill_columns() -> None:
    newest = "(SELECT max(id) FROM predictions WHERE meme_id = memes.id)"
    op.execute(
        "UPDATE memes SET flag = nullif(json_extract(extra, '$.flag_reason'), ''), (verdict, probability) = "
        f"(SELECT json_extract(result, '$.harm.label'), probability FROM predictions WHERE id = {newest}) "
        "WHERE review != 'purged'"
    )
    op.execute("UPDATE memes SET to_group = 1 WHERE text IS NOT NULL OR verdict IS NOT NULL")
    # Analysed again, from the stored text and caption, to get their vectors.
    op.execute("UPDATE memes SET analysis = 'stale' WHERE analysis = 'done'")
    op.get_bind().connection.create_function("entity_key", 1, normalize_entity_name)
    op.execute(
        "INSERT INTO mentions SELECT entity_key(given.value), memes.id FROM memes, json_each(entities) given "
        "UNION SELECT entity_key(json_extract(found.value, '$.name')), memes.id "
        f"FROM memes JOIN predictions ON predictions.id = {newest}, json_each(result, '$.entities') found"
    )


def _let_purges_erase_notes() -> None:
    others = (
        "id, token, meme_id, kind, reviewer, created_at, duration_ms, prediction_id, undoes_id, "
        "reason, action, policy_id, leader_id, independent"
    )
    not_purged = "NEW.note IS NOT NULL OR 'purged' IS NOT (SELECT review FROM memes WHERE id = OLD.meme_id)"
    op.execute("DROP TRIGGER decisions_no_update")
    for name, change in (
        ("decisions_no_update", f"{others} ON decisions"),
        ("notes_no_update", f"note ON decisions WHEN {not_purged}"),
    ):
        op.execute(
            f"CREATE TRIGGER {name} BEFORE UPDATE OF {change} "
            "BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END"
        )


def upgrade() -> None:
    _create_tables()
    for table, columns in ADDED_COLUMNS.items():
        for column in columns:
            op.execute(f"ALTER TABLE {table} ADD COLUMN {column}")
    op.drop_index("memes_to_review")
    _fill_columns()
    for name, (table, *columns) in INDEXES.items():
        op.create_index(name, table, columns)
    _let_purges_erase_notes()
