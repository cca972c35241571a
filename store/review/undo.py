"""Undoes a reviewer's last decision, with those on the duplicates that it covered."""

from collections.abc import Callable
from typing import Any

from memedesk.core.domain.enums import DecisionKind, ReviewState
from memedesk.core.errors import MemeDeskError
from memedesk.store.database.dialect import bypass_index
from memedesk.store.database.schema import IS_VISIBLE, decisions, memes
from memedesk.store.maintenance.pending_operations import run_pending_moves
from memedesk.store.memes.ranks import get_front_rank
from memedesk.store.review import quarantine
from memedesk.store.review.conditions import is_active_decision
from memedesk.store.review.decisions import find_decision_by_token, insert_decisions
from memedesk.store.review.routing import update_review_states
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, exists, select, update


def _find_last_decision(connection: Connection, reviewer: str, demo: bool) -> Any:
    # A quarantine can be undone until it ends; any other decision, while its meme is visible.
    is_undoable = ((decisions.c.kind != DecisionKind.QUARANTINE) & IS_VISIBLE) | (
        (memes.c.quarantine_id == decisions.c.id) & (memes.c.review == ReviewState.QUARANTINED)
    )
    query = (
        select(decisions)
        .where(
            decisions.c.reviewer == reviewer, decisions.c.kind != DecisionKind.RELEASE, is_active_decision()
        )
        .where(bypass_index(decisions.c.leader_id).is_(None))  # Use the reviewer's index.
        .where(exists().where(memes.c.id == decisions.c.meme_id, memes.c.demo == demo, is_undoable))
        .order_by(decisions.c.created_at.desc(), decisions.c.id.desc())
    )
    return connection.execute(query.limit(1)).first()


def _insert_undo_rows(connection: Connection, decision: Any, token: str) -> None:
    common_values = {"kind": DecisionKind.UNDO, "reviewer": decision.reviewer}
    (leader_id,) = insert_decisions(
        connection, [common_values | {"token": token, "meme_id": decision.meme_id, "undoes_id": decision.id}]
    )
    followers = connection.execute(select(decisions).where(decisions.c.leader_id == decision.id)).all()
    common_values |= {"leader_id": leader_id}
    rows = [
        common_values | {"token": f"{token}/{row.meme_id}", "meme_id": row.meme_id, "undoes_id": row.id}
        for row in followers
    ]
    insert_decisions(connection, rows)
    update_review_states(connection, [decision.meme_id, *(row.meme_id for row in followers)])


def undo_last_decision(
    workspace: Workspace,
    reviewer: str,
    token: str,
    demo: bool,
    authorize: Callable[[DecisionKind], None],
) -> int:
    """Undo the last decision of `reviewer`, move its meme to the head of the queue, and return its id.

    Args:
        token: The idempotency key of the request.
        authorize: Called in the transaction with the decision's kind. It raises to forbid the undo.

    Raises:
        MemeDeskError: There is nothing to undo.
    """
    with workspace.begin_write() as connection:
        if previous_undo := find_decision_by_token(connection, token):
            return previous_undo.meme_id
        if (decision := _find_last_decision(connection, reviewer, demo)) is None:
            raise MemeDeskError("There is nothing to undo.")
        kind = DecisionKind(decision.kind)
        authorize(kind)
        if kind == DecisionKind.QUARANTINE:
            quarantine.lift_quarantine(connection, decision.id)
        _insert_undo_rows(connection, decision, token)
        connection.execute(update(memes).where(memes.c.id == decision.meme_id).values(rank=get_front_rank()))
    if kind == DecisionKind.QUARANTINE:
        run_pending_moves(workspace)
    return decision.meme_id
