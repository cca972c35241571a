"""A claim names its queue, for the analysis to run ahead on; an import finds a picture's memes by id."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0005", "0004"


def upgrade() -> None:
    op.add_column("claims", sa.Column("queue", sa.JSON))
    op.drop_index("memes_by_picture")
    op.create_index("memes_by_picture", "memes", ["picture", "external_id"])
