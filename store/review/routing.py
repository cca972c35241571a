"""Keeps `memes.review` consistent with the decision history."""

from collections.abc import Collection
from itertools import batched

from memedesk.core.domain.routing import derive_review_state, is_sampled
from memedesk.store.database.schema import IS_VISIBLE, memes
from memedesk.store.review.history import load_histories
from memedesk.store.review.policies import find_policy
from sqlalchemy import Connection, bindparam, update

_SET_REVIEW_STATE = (
    update(memes).where(memes.c.id == bindparam("meme_id"), IS_VISIBLE).values(review=bindparam("state"))
)


def update_review_states(connection: Connection, meme_ids: Collection[int]) -> None:
    """Derive the review state of these memes from their decisions. Hidden memes keep theirs."""
    percent = find_policy(connection).second_review_percent
    for batch in batched(meme_ids, 1000, strict=False):
        histories = load_histories(connection, batch)
        rows = [
            {
                "meme_id": meme_id,
                "state": derive_review_state(histories[meme_id], is_sampled(meme_id, percent)),
            }
            for meme_id in batch
        ]
        connection.execute(_SET_REVIEW_STATE, rows)
