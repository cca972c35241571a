"""Scheduling policies: which memes are analysed next, and whether in full or provisionally."""

from collections.abc import Sequence
from functools import cache
from itertools import chain, zip_longest
from typing import Any, NamedTuple

from memedesk.core.domain.enums import AnalysisState
from memedesk.store.analysis.leases import is_abandoned
from memedesk.store.analysis.predictions import is_provisional
from memedesk.store.database.schema import memes
from memedesk.store.review.claims import list_active_claims
from memedesk.store.review.queue import ReviewQueue, list_upcoming_memes
from sqlalchemy import ColumnElement, Connection, Select, select

WAITING_STATES = (AnalysisState.PENDING, AnalysisState.PROVISIONAL, AnalysisState.STALE)  # by priority
UNFINISHED_STATES = (AnalysisState.RUNNING, *WAITING_STATES)
LOOKAHEAD_COUNT = 32  # memes of each active review queue
# An import of up to this many memes is analysed in full within a minute, and gets no provisional verdicts.
MAX_SMALL_IMPORT_SIZE = 32


class ScheduledBatch(NamedTuple):
    meme_ids: list[int]
    is_provisional: bool = False


def _select_candidates(condition: ColumnElement[bool]) -> Select[*tuple[Any, ...]]:
    lacks_full_analysis = (memes.c.verdict.is_(None) | is_provisional()).label("lacks_full_analysis")
    return select(memes.c.id, memes.c.rank, memes.c.analysis, lacks_full_analysis).where(condition)


def _list_candidates(connection: Connection, condition: ColumnElement[bool], limit: int) -> Sequence[Any]:
    query = _select_candidates(condition).order_by(memes.c.rank, memes.c.id)
    return connection.execute(query.limit(limit)).all()


def schedule_in_order(connection: Connection, limit: int) -> ScheduledBatch:
    """Schedule one abandoned meme, or else up to `limit` memes of the first waiting state that has any."""
    # Abandoned memes are retried one at a time, so that only the one that causes the crash fails.
    tiers = [(is_abandoned(), 1), *((memes.c.analysis == state, limit) for state in WAITING_STATES)]
    candidates = next(filter(None, (_list_candidates(connection, *tier) for tier in tiers)), [])
    return ScheduledBatch([meme.id for meme in candidates])


def _list_upcoming_candidates(connection: Connection) -> list[Any]:
    """List the waiting memes that reviewers will open next. With no reviewer, use the default queue."""
    claims = list_active_claims(connection)
    reviewers_by_queue = {ReviewQueue(**claim.queue): claim.reviewer for claim in claims if claim.queue}
    queue_heads = [
        [meme_id for meme_id, _ in list_upcoming_memes(connection, reviewer, queue, LOOKAHEAD_COUNT)]
        for queue, reviewer in (reviewers_by_queue or {ReviewQueue(): ""}).items()
    ]
    meme_ids = [*filter(None, chain(*zip_longest(*queue_heads))), *(claim.meme_id for claim in claims)]
    rows = {meme.id: meme for meme in connection.execute(_select_candidates(memes.c.id.in_(meme_ids)))}
    return [rows[meme_id] for meme_id in dict.fromkeys(meme_ids) if rows[meme_id].analysis in WAITING_STATES]


def schedule_for_reviewers(connection: Connection, limit: int) -> ScheduledBatch:
    """Schedule small uploads, then upcoming memes, then provisional verdicts, then the remaining analyses."""

    @cache
    def is_large_import(rank: int) -> bool:
        """The memes of one upload share a rank, as do those of all other imports."""
        query = select(memes.c.id).where(memes.c.analysis.in_(UNFINISHED_STATES), memes.c.rank == rank)
        return connection.scalar(query.offset(MAX_SMALL_IMPORT_SIZE).limit(1)) is not None

    def needs_provisional_verdict(meme: Any) -> bool:
        return (
            meme.analysis == AnalysisState.PENDING and meme.lacks_full_analysis and is_large_import(meme.rank)
        )

    if not _list_candidates(connection, is_abandoned(), 1):
        pending = _list_candidates(connection, memes.c.analysis == AnalysisState.PENDING, limit)
        upcoming = _list_upcoming_candidates(connection)
        for candidates, is_provisional_tier in (
            ([meme for meme in pending if meme.rank < 0 and not needs_provisional_verdict(meme)], False),
            ([*filter(needs_provisional_verdict, upcoming)], True),
            (upcoming, False),
            ([*filter(needs_provisional_verdict, pending)], True),
        ):
            if candidates:
                return ScheduledBatch([meme.id for meme in candidates[:limit]], is_provisional_tier)
    return schedule_in_order(connection, limit)
