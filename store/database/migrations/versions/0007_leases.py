"""Adds analysis leases, and a column that marks provisional predictions."""

import sqlalchemy as sa
from alembic import op

revision, down_revision = "0007", "0006"


def upgrade() -> None:
    # A meme that an earlier format left `running` gets no lease, which counts as an expired one.
    op.add_column("memes", sa.Column("lease_owner", sa.Text))
    op.add_column("memes", sa.Column("lease_expires_at", sa.Float))
    op.add_column(
        "predictions", sa.Column("is_provisional", sa.Boolean, nullable=False, server_default=sa.false())
    )
    op.execute("UPDATE predictions SET is_provisional = TRUE WHERE model LIKE '% (provisional)'")
