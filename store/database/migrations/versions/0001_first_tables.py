"""Creates the first tables."""

import sqlalchemy as sa
from alembic import op

revision = "0001"
down_revision = None


def upgrade() -> None:
    op.create_table(
        "activities",
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("message", sa.Text(), nullable=False),
        sa.Column("done", sa.Integer(), nullable=False),
        sa.Column("total", sa.Integer(), nullable=False),
        sa.Column("failed", sa.Boolean(), nullable=False),
        sa.PrimaryKeyConstraint("name"),
    )
    op.create_table(
        "batches",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("name", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_table(
        "memes",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("batch_id", sa.Integer(), nullable=False),
        sa.Column("demo", sa.Boolean(), nullable=False),
        sa.Column("external_id", sa.Text(), nullable=True),
        sa.Column("picture", sa.Text(), nullable=False),
        sa.Column("animated", sa.Boolean(), nullable=False),
        sa.Column("image_name", sa.Text(), nullable=False),
        sa.Column("text", sa.Text(), nullable=True),
        sa.Column("caption", sa.Text(), nullable=True),
        sa.Column("entities", sa.JSON(none_as_null=True), nullable=True),
        sa.Column("extra", sa.JSON(), nullable=False),
        sa.Column("rank", sa.Integer(), nullable=False),
        sa.Column("review", sa.Text(), nullable=False),
        sa.Column("analysis", sa.Text(), nullable=False),
        sa.Column("attempts", sa.Integer(), nullable=False),
        sa.Column("error", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["batch_id"], ["batches.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("memes_by_external_id", "memes", ["external_id"], unique=False)
    op.create_index("memes_by_picture", "memes", ["picture"], unique=False)
    op.create_index("memes_to_analyse", "memes", ["analysis", "rank"], unique=False)
    op.create_index("memes_to_review", "memes", ["demo", "review", "rank"], unique=False)
    op.create_table(
        "imported_labels",
        sa.Column("meme_id", sa.Integer(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=True),
        sa.Column("value", sa.Text(), nullable=False),
        sa.ForeignKeyConstraint(["meme_id"], ["memes.id"]),
        sa.PrimaryKeyConstraint("meme_id", "field"),
    )
    op.create_table(
        "predictions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("meme_id", sa.Integer(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("model", sa.Text(), nullable=False),
        sa.Column("captioner", sa.Text(), nullable=True),
        sa.Column("graph", sa.Text(), nullable=False),
        sa.Column("probability", sa.Float(), nullable=False),
        sa.Column("result", sa.JSON(), nullable=False),
        sa.Column("explanation", sa.LargeBinary(), nullable=False),
        sa.ForeignKeyConstraint(["meme_id"], ["memes.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("predictions_by_graph", "predictions", ["graph"], unique=False)
    op.create_index("predictions_by_meme", "predictions", ["meme_id"], unique=False)
    op.create_table(
        "decisions",
        sa.Column("id", sa.Integer(), nullable=False),
        sa.Column("token", sa.Text(), nullable=False),
        sa.Column("meme_id", sa.Integer(), nullable=False),
        sa.Column("kind", sa.Text(), nullable=False),
        sa.Column("reviewer", sa.Text(), nullable=False),
        sa.Column("created_at", sa.Text(), nullable=False),
        sa.Column("duration_ms", sa.Integer(), nullable=True),
        sa.Column("prediction_id", sa.Integer(), nullable=True),
        sa.Column("undoes_id", sa.Integer(), nullable=True),
        sa.ForeignKeyConstraint(["meme_id"], ["memes.id"]),
        sa.ForeignKeyConstraint(["prediction_id"], ["predictions.id"]),
        sa.ForeignKeyConstraint(["undoes_id"], ["decisions.id"]),
        sa.PrimaryKeyConstraint("id"),
    )
    op.create_index("decisions_by_meme", "decisions", ["meme_id"], unique=False)
    op.create_index("decisions_by_reviewer", "decisions", ["reviewer", "created_at"], unique=False)
    op.create_index("decisions_by_token", "decisions", ["token"], unique=True)
    op.create_index("decisions_by_undone", "decisions", ["undoes_id"], unique=False)
    op.create_table(
        "decision_fields",
        sa.Column("decision_id", sa.Integer(), nullable=False),
        sa.Column("field", sa.Text(), nullable=False),
        sa.Column("entity", sa.Text(), nullable=True),
        sa.Column("status", sa.Text(), nullable=False),
        sa.Column("value", sa.Text(), nullable=True),
        sa.ForeignKeyConstraint(["decision_id"], ["decisions.id"]),
        sa.PrimaryKeyConstraint("decision_id", "field"),
    )
    # Purging a meme removes its entities' names, and is the one exception.
    not_purged = (
        "WHEN 'purged' IS NOT (SELECT review FROM memes JOIN decisions ON decisions.meme_id = memes.id "
        "WHERE decisions.id = OLD.decision_id)"
    )
    for table, change, condition in (
        ("decisions", "update", ""),
        ("decisions", "delete", ""),
        ("decision_fields", "update", ""),
        ("decision_fields", "delete", not_purged),
    ):
        op.execute(
            f"CREATE TRIGGER {table}_no_{change} BEFORE {change} ON {table} {condition} "
            "BEGIN SELECT RAISE(ABORT, 'decisions are append-only'); END"
        )
