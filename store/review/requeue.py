"""Sends memes that a researcher has selected to the review queue."""

from collections.abc import Sequence
from uuid import uuid4

from memedesk.core.domain.enums import DecisionKind, ReviewState
from memedesk.core.errors import MemeDeskError
from memedesk.store.database.schema import IS_VISIBLE, decisions, match_ids, memes
from memedesk.store.memes.ranks import get_front_rank
from memedesk.store.review.routing import update_review_states
from memedesk.store.workspace import Workspace
from sqlalchemy import bindparam, insert, select, update

MAX_REQUEUED_MEMES = 5000


def send_to_review(
    workspace: Workspace, sender: str, meme_ids: Sequence[int], include_decided: bool
) -> tuple[int, int]:
    """Move the memes to the head of the queue, in order. If `include_decided`, escalate the decided ones.

    Returns:
        The numbers of undecided and of decided memes that were sent.

    Raises:
        MemeDeskError: There are more than `MAX_REQUEUED_MEMES`.
    """
    if len(meme_ids) > MAX_REQUEUED_MEMES:
        raise MemeDeskError(f"Up to {MAX_REQUEUED_MEMES:,} memes can be sent at once. Narrow the filter.")
    with workspace.begin_write() as connection:
        query = select(memes.c.id, memes.c.review).where(match_ids(meme_ids), IS_VISIBLE)
        states = {row.id: row.review for row in connection.execute(query)}
        decided_ids = (
            [meme_id for meme_id, state in states.items() if state == ReviewState.DECIDED]
            if include_decided
            else []
        )
        if decided_ids:
            escalation = {"kind": DecisionKind.ESCALATE, "reviewer": sender}
            rows = [escalation | {"token": uuid4().hex, "meme_id": meme_id} for meme_id in decided_ids]
            connection.execute(insert(decisions), rows)
            update_review_states(connection, decided_ids)
        sent_ids = [
            meme_id
            for meme_id in meme_ids
            if meme_id in states and (include_decided or states[meme_id] != ReviewState.DECIDED)
        ]
        if rank_rows := [
            {"meme_id": meme_id, "new_rank": rank}
            for rank, meme_id in enumerate(sent_ids, get_front_rank() - len(sent_ids))
        ]:
            statement = (
                update(memes).where(memes.c.id == bindparam("meme_id")).values(rank=bindparam("new_rank"))
            )
            connection.execute(statement, rank_rows)
    return len(sent_ids) - len(decided_ids), len(decided_ids)
