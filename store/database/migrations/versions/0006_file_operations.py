"""File operations that follow a commit, the hashes of exported images, and those of purged file names."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0006", "0005"


def upgrade() -> None:
    op.create_table("pending_moves", sa.Column("picture", sa.Text, primary_key=True))
    op.create_table(
        "pending_erasures",
        sa.Column("id", sa.Integer, primary_key=True),
        sa.Column("cache_directory", sa.Text, nullable=False),
        sa.Column("cache_keys", sa.JSON, nullable=False),
        sa.Column("is_vacuumed", sa.Boolean, nullable=False),
        sqlite_autoincrement=True,
    )
    op.create_table(
        "image_aliases",
        sa.Column("alias", sa.Text, primary_key=True),
        sa.Column("picture", sa.Text, primary_key=True),
    )
    op.create_table(
        "purged_file_names",
        sa.Column("name_hash", sa.Text, primary_key=True),
        sa.Column("picture", sa.Text, primary_key=True),
    )
    # A crash may have left these images' files in the wrong directory.
    op.execute(
        "INSERT INTO pending_moves"
        " SELECT DISTINCT picture FROM memes WHERE review IN ('purged', 'quarantined')"
    )
