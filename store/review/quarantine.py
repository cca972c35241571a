"""Images that may be illegal. Their files leave `images/`, so that no code that reads by path finds them."""

from dataclasses import dataclass
from itertools import groupby
from uuid import uuid4

from memedesk.core.domain.enums import AnalysisState, DecisionKind, ReviewState
from memedesk.core.errors import MemeDeskError
from memedesk.store.database.schema import IS_VISIBLE, decisions, memes
from memedesk.store.maintenance.pending_operations import run_pending_moves, schedule_moves
from memedesk.store.maintenance.purge import purge_images
from memedesk.store.review.items import get_display_name
from memedesk.store.review.routing import update_review_states
from memedesk.store.workspace import Workspace
from sqlalchemy import ColumnElement, Connection, insert, select, update

# Listing both values of `demo` lets the planner use the review queue's index.
_IS_QUARANTINED = memes.c.demo.in_([False, True]) & (memes.c.review == ReviewState.QUARANTINED)


@dataclass(frozen=True)
class QuarantineCase:
    """`id` is that of the quarantine decision, and `names` are the memes' display names."""

    id: int
    reviewer: str
    created_at: str
    note: str | None
    names: list[str]
    image_files: list[str]


def _is_in_case(case_id: int) -> ColumnElement[bool]:
    return _IS_QUARANTINED & (memes.c.quarantine_id == case_id)


def _list_image_names(connection: Connection, condition: ColumnElement[bool]) -> list[str]:
    return list(connection.scalars(select(memes.c.picture).where(condition).distinct()))


def quarantine_meme(connection: Connection, meme_id: int, case_id: int) -> None:
    """Hide the meme, its duplicates, and every meme that has one of their images.

    Call `run_pending_moves` after the commit.
    """
    group_id = connection.scalar(select(memes.c.copy_group).where(memes.c.id == meme_id))
    image_names = _list_image_names(
        connection, (memes.c.copy_group == group_id if group_id else memes.c.id == meme_id) & IS_VISIBLE
    )
    values = {
        "review": ReviewState.QUARANTINED,
        "analysis": AnalysisState.QUARANTINED,
        "quarantine_id": case_id,
    }
    connection.execute(update(memes).where(memes.c.picture.in_(image_names), IS_VISIBLE).values(values))
    schedule_moves(connection, image_names)


def lift_quarantine(connection: Connection, case_id: int) -> None:
    """Make the case's memes visible, and requeue their analysis. Call `run_pending_moves` after the commit.

    Raises:
        MemeDeskError: The case is closed.
    """
    image_names = _list_image_names(connection, _is_in_case(case_id))
    if not image_names:
        raise MemeDeskError("That image is not in quarantine any more.")
    values = {
        "review": ReviewState.OPEN,
        "analysis": AnalysisState.PENDING,
        "attempts": 0,
        "quarantine_id": None,
    }
    released_ids = connection.scalars(
        update(memes).where(_is_in_case(case_id)).values(values).returning(memes.c.id)
    )
    update_review_states(connection, released_ids.all())
    schedule_moves(connection, image_names)


def release_case(workspace: Workspace, reviewer: str, case_id: int) -> None:
    """Lift the quarantine and record the release. Raise `MemeDeskError` if the case is closed."""
    with workspace.begin_write() as connection:
        lift_quarantine(connection, case_id)
        meme_id = connection.scalar(select(decisions.c.meme_id).where(decisions.c.id == case_id))
        values = {
            "token": uuid4().hex,
            "meme_id": meme_id,
            "kind": DecisionKind.RELEASE,
            "reviewer": reviewer,
        }
        connection.execute(insert(decisions), values)
    run_pending_moves(workspace)


def purge_case(workspace: Workspace, case_id: int) -> int:
    """Purge the case's images, and return their number. Raise `MemeDeskError` if the case is closed."""
    with workspace.begin_read() as connection:
        image_names = _list_image_names(connection, _is_in_case(case_id))
    if not image_names:
        raise MemeDeskError("Nothing was purged: that image is not in quarantine any more.")
    purge_images(workspace, *image_names)
    return len(image_names)


def list_cases(workspace: Workspace) -> list[QuarantineCase]:
    """Return the open cases, oldest first."""
    query = (
        select(decisions, memes.c.external_id, memes.c.image_name, memes.c.picture)
        .select_from(memes.join(decisions, decisions.c.id == memes.c.quarantine_id))
        .where(_IS_QUARANTINED)
        .order_by(decisions.c.id, memes.c.id)
    )
    with workspace.begin_read() as connection:
        cases = [list(rows) for _, rows in groupby(connection.execute(query), key=lambda row: row.id)]
    return [
        QuarantineCase(
            rows[0].id,
            rows[0].reviewer,
            rows[0].created_at,
            rows[0].note,
            [*map(get_display_name, rows)],
            sorted({row.picture for row in rows}),
        )
        for rows in cases
    ]
