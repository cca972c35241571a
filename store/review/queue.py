"""The review queue. Each order has a covering index that includes the filter columns."""

from dataclasses import asdict, dataclass
from typing import Any

from memedesk.core.domain.enums import QueueOrder, ReviewState
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.store.database.schema import memes, mentions
from memedesk.store.review.claims import delete_claim, select_claimed_by_others, upsert_claim
from memedesk.store.review.conditions import has_decided
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, Connection, func, select

# Each key is ascending, has a covering index, and puts skipped memes last.
SORT_COLUMNS = {
    QueueOrder.OLDEST: memes.c.rank,
    QueueOrder.HARMFUL: memes.c.harm_order,
    QueueOrder.UNCERTAIN: memes.c.doubt_order,
}
MAX_FLAGS = 200


@dataclass(frozen=True)
class ReviewQueue:
    """The order and filters of a queue. The field names are stored JSON keys."""

    demo: bool = False
    escalated: bool = False
    order: QueueOrder = QueueOrder.OLDEST
    batch: int | None = None
    flag: str | None = None
    verdict: str | None = None
    entity: str | None = None

    def build_conditions(self, reviewer: str) -> list[list[ColumnElement[bool]]]:
        """Build the conditions for each review state in the queue. Separate queries keep the index order."""
        filter_values = (
            (memes.c.batch_id, self.batch),
            (memes.c.flag, self.flag),
            (memes.c.verdict, self.verdict),
        )
        conditions = [
            memes.c.demo == self.demo,
            *(column == value for column, value in filter_values if value),
        ]
        if self.entity:
            mentioning_ids = select(mentions.c.meme_id).where(
                mentions.c.entity_key == normalize_entity_name(self.entity)
            )
            conditions.append(memes.c.id.in_(mentioning_ids))
        if self.escalated:
            return [[*conditions, memes.c.review == ReviewState.ESCALATED]]
        return [
            [*conditions, memes.c.review == ReviewState.OPEN],
            [*conditions, memes.c.review == ReviewState.SECOND_REVIEW, ~has_decided(reviewer)],
        ]


def list_upcoming_memes(
    connection: Connection, reviewer: str, queue: ReviewQueue, limit: int
) -> list[tuple[int, str]]:
    """Return the id and image name of the first `limit` memes that no other reviewer has claimed."""
    # A claim extends to the meme's duplicates, since one decision may cover them.
    claimed_rows = connection.execute(
        select(memes.c.id, memes.c.copy_group).where(memes.c.id.in_(select_claimed_by_others(reviewer)))
    ).all()
    unclaimed_conditions = [
        memes.c.id.not_in([row.id for row in claimed_rows]),
        func.coalesce(memes.c.copy_group, 0).not_in(
            [row.copy_group for row in claimed_rows if row.copy_group]
        ),
    ]
    sort_keys = dict.fromkeys([SORT_COLUMNS[queue.order], memes.c.rank, memes.c.id])
    query = (
        select(*sort_keys, memes.c.picture)
        .where(*unclaimed_conditions if claimed_rows else ())
        .order_by(*sort_keys)
        .limit(limit)
    )
    rows: list[Any] = [
        row
        for conditions in queue.build_conditions(reviewer)
        for row in connection.execute(query.where(*conditions))
    ]
    return [(row.id, row.picture) for row in sorted(rows)[:limit]]


def claim_next_meme(
    workspace: Workspace, reviewer: str, queue: ReviewQueue, limit: int
) -> list[tuple[int, str]]:
    """Return `list_upcoming_memes`, and claim the first of them."""
    with workspace.begin_write(durable=False) as connection:
        if upcoming := list_upcoming_memes(connection, reviewer, queue, limit):
            upsert_claim(connection, reviewer, upcoming[0][0], asdict(queue))
        else:
            delete_claim(connection, reviewer)
        return upcoming


def count_queued_memes(workspace: Workspace, reviewer: str, queue: ReviewQueue) -> int:
    with workspace.begin_read() as connection:
        queries = (
            select(func.count()).select_from(memes).where(*conditions)
            for conditions in queue.build_conditions(reviewer)
        )
        return sum(connection.execute(query).scalar_one() for query in queries)


def list_flags(workspace: Workspace, reviewer: str, queue: ReviewQueue) -> list[str]:
    """Return the sorted flag reasons in the queue, up to `MAX_FLAGS` for each review state."""
    query = select(memes.c.flag).where(memes.c.flag.is_not(None)).distinct().limit(MAX_FLAGS)
    with workspace.begin_read() as connection:
        return sorted(
            {
                flag
                for conditions in queue.build_conditions(reviewer)
                for flag in connection.scalars(query.where(*conditions))
            }
        )
