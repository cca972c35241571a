"""Reviewers' claims on memes. A reviewer has one at a time, until they open another meme or it expires."""

import time
from collections.abc import Sequence
from typing import Any

from memedesk.store.database.dialect import insert_or_replace
from memedesk.store.database.schema import claims
from memedesk.store.review.policies import find_policy
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, Select, delete, select


def select_claimed_by_others(reviewer: str) -> Select[Any]:
    """Select the ids of the memes on which another reviewer has an unexpired claim."""
    return select(claims.c.meme_id).where(claims.c.reviewer != reviewer, claims.c.expires_at > time.time())


def find_other_claimant(connection: Connection, reviewer: str, meme_id: int) -> str | None:
    """Return the name of another reviewer with an unexpired claim on the meme, or None."""
    query = select_claimed_by_others(reviewer).with_only_columns(claims.c.reviewer)
    return connection.scalar(query.where(claims.c.meme_id == meme_id))


def list_active_claims(connection: Connection) -> Sequence[Any]:
    """Return the unexpired rows of `claims`, in no particular order."""
    return connection.execute(select(claims).where(claims.c.expires_at > time.time())).all()


def upsert_claim(connection: Connection, reviewer: str, meme_id: int, queue: dict[str, Any] | None) -> None:
    """Replace the reviewer's previous claim, and any expired one on the meme. `queue` is a `ReviewQueue`."""
    expires_at = time.time() + 60 * find_policy(connection).lease_minutes
    values = {"reviewer": reviewer, "meme_id": meme_id, "expires_at": expires_at, "queue": queue}
    connection.execute(insert_or_replace(claims), values)


def delete_claim(connection: Connection, reviewer: str) -> None:
    """Release the claim of `reviewer`, if there is one. A reviewer holds at most one."""
    connection.execute(delete(claims).where(claims.c.reviewer == reviewer))


def acquire_claim(workspace: Workspace, reviewer: str, meme_id: int) -> None:
    """Acquire or renew the claim, unless another reviewer has it."""
    with workspace.begin_write(durable=False) as connection:
        if not find_other_claimant(connection, reviewer, meme_id):
            queue = connection.scalar(select(claims.c.queue).where(claims.c.reviewer == reviewer))
            upsert_claim(connection, reviewer, meme_id, queue)
