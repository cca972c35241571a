"""Corrections of a meme's text or caption. Each is recorded, and requeues the meme's analysis."""

from collections.abc import Sequence
from typing import Any

from memedesk.core.domain.enums import AnalysisState
from memedesk.core.errors import MemeDeskError, NotFoundError
from memedesk.store.analysis.predictions import find_prediction, select_latest_prediction_id
from memedesk.store.database.schema import IS_VISIBLE, corrections, memes
from memedesk.store.memes.ranks import get_front_rank
from memedesk.store.review.claims import find_other_claimant
from memedesk.store.review.items import MEME_UNAVAILABLE_MESSAGE
from memedesk.store.workspace import Workspace
from sqlalchemy import insert, select, update


def record_correction(
    workspace: Workspace, reviewer: str, meme_id: int, text: str | None, caption: str | None
) -> None:
    """Set `text` and `caption`, except one that is None, and move the meme to the head of both queues.

    Raises:
        MemeDeskError: The meme is hidden, or another reviewer has claimed it.
    """
    query = select(memes, select_latest_prediction_id().label("prediction_id")).where(
        memes.c.id == meme_id, IS_VISIBLE
    )
    with workspace.begin_write() as connection:
        if (meme := connection.execute(query).first()) is None:
            raise NotFoundError(MEME_UNAVAILABLE_MESSAGE)
        if claimant := find_other_claimant(connection, reviewer, meme_id):
            raise MemeDeskError(f"Not saved: {claimant} has this meme open.")
        stored = find_prediction(connection, meme.prediction_id)
        changes: dict[str, Any] = {}
        for field, new in (("text", text), ("caption", caption)):
            old = getattr(meme, field)
            old = getattr(stored.prediction, field) if old is None and stored else old
            if new is not None and new != old:
                changes[field] = new
                entry = {"meme_id": meme_id, "reviewer": reviewer, "field": field, "old": old, "new": new}
                connection.execute(insert(corrections), entry)
        if "text" in changes:  # Duplicates have the same text.
            changes |= {"copy_group": None, "to_group": True}
        requeue_values = {
            "analysis": AnalysisState.PENDING,
            "attempts": 0,
            "error": None,
            "rank": get_front_rank(),
        }
        connection.execute(update(memes).where(memes.c.id == meme_id).values(changes | requeue_values))


def list_corrections(workspace: Workspace, meme_id: int) -> Sequence[Any]:
    """Return the meme's rows of `corrections`, oldest first."""
    with workspace.begin_read() as connection:
        return connection.execute(
            select(corrections).where(corrections.c.meme_id == meme_id).order_by(corrections.c.id)
        ).all()
