"""Duplicate groups. Each member is near the group's first image, so a chain of edits cannot drift."""

from collections.abc import Mapping
from typing import Any

from memedesk.core.domain.enums import ReviewState
from memedesk.core.media.fingerprints import compute_text_key
from memedesk.store.analysis.predictions import select_meme_text
from memedesk.store.database.dialect import bypass_index, match_boolean_unindexed
from memedesk.store.database.schema import IS_VISIBLE, decisions, memes
from memedesk.store.memes.duplicate_index import get_group_index
from memedesk.store.review.claims import select_claimed_by_others
from memedesk.store.review.conditions import is_active_decision
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, Select, false, func, select, update

# A decision holds the write lock, and one request lists the ids of all its duplicates.
MAX_DUPLICATES_PER_DECISION = 50_000


def list_ungrouped_memes(workspace: Workspace, limit: int) -> dict[int, str]:
    """Return the image name, by meme id, of up to `limit` memes whose text is new since their grouping."""
    query = (
        select(memes.c.id, memes.c.picture)
        .where(memes.c.to_group, IS_VISIBLE)
        .order_by(memes.c.rank, memes.c.id)
    )
    with workspace.begin_read() as connection:
        return {row.id: row.picture for row in connection.execute(query.limit(limit))}


def assign_duplicate_groups(workspace: Workspace, pdq_hashes: Mapping[int, bytes | None]) -> None:
    """Assign each meme to a group. `pdq_hashes` has its image's hash, or None, by meme id."""
    query = select(memes.c.id, memes.c.picture, select_meme_text()).where(
        memes.c.id.in_(pdq_hashes), IS_VISIBLE
    )
    with workspace.begin_write(durable=False) as connection:
        for meme in connection.execute(query).all():
            index = get_group_index(workspace.directory, compute_text_key(meme.text))
            group_id = index.assign_group(connection, meme.picture, pdq_hashes[meme.id])
            connection.execute(
                update(memes).where(memes.c.id == meme.id).values(copy_group=group_id, to_group=False)
            )


def select_coverable_duplicates(connection: Connection, reviewer: str, meme_id: int) -> Select[Any]:
    """Select the ids of the duplicates that a decision may cover: open ones, and those covered before."""
    meme = connection.execute(select(memes).where(memes.c.id == meme_id, IS_VISIBLE)).first()
    if meme is None or meme.copy_group is None:
        return select(memes.c.id).where(false())
    leaders = decisions.alias()
    leader_ids = select(leaders.c.id).where(leaders.c.meme_id == meme_id)
    if meme.review == ReviewState.SECOND_REVIEW:
        leader_ids = leader_ids.where(bypass_index(leaders.c.reviewer) == reviewer)
    covered_ids = select(decisions.c.meme_id).where(
        decisions.c.leader_id.in_(leader_ids), is_active_decision()
    )
    return (
        select(memes.c.id)
        .where(memes.c.copy_group == meme.copy_group, memes.c.id != meme_id, IS_VISIBLE)
        .where(
            match_boolean_unindexed(memes.c.demo, meme.demo),
            memes.c.id.not_in(select_claimed_by_others(reviewer)),
        )
        .where((memes.c.review == ReviewState.OPEN) | memes.c.id.in_(covered_ids))
        .limit(MAX_DUPLICATES_PER_DECISION)
    )


def list_duplicates(workspace: Workspace, reviewer: str, meme_id: int) -> list[Any]:
    """Return the coverable duplicates, as rows of `id`, `external_id`, `image_name`, `picture`, `text`."""
    columns = memes.c.external_id, memes.c.image_name, memes.c.picture, select_meme_text()
    with workspace.begin_read() as connection:
        return list(
            connection.execute(
                select_coverable_duplicates(connection, reviewer, meme_id).add_columns(*columns)
            )
        )


def count_duplicates(workspace: Workspace, reviewer: str, meme_id: int) -> int:
    """Count those that a decision by `reviewer` may cover, up to `MAX_DUPLICATES_PER_DECISION`."""
    with workspace.begin_read() as connection:
        coverable = select_coverable_duplicates(connection, reviewer, meme_id).subquery()
        return connection.execute(select(func.count()).select_from(coverable)).scalar_one()
