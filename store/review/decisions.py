"""Records decisions. The table is append-only: an undo is a row too."""

from dataclasses import dataclass
from typing import Any, Literal

from memedesk.core.domain.enums import DecisionKind, Verdict
from memedesk.core.domain.labels import compare_labels
from memedesk.core.domain.meme import (
    INTENSITIES,
    MAX_ENTITIES,
    MAX_NAME_LENGTH,
    ROLES,
    TARGETS,
    VERDICTS,
    Labels,
    normalize_entity_name,
)
from memedesk.core.domain.policy import Policy
from memedesk.core.errors import MemeDeskError
from memedesk.store.analysis.predictions import find_prediction
from memedesk.store.database.schema import decision_fields, decisions, memes
from memedesk.store.maintenance.pending_operations import run_pending_moves
from memedesk.store.memes.duplicates import select_coverable_duplicates
from memedesk.store.memes.ranks import get_back_rank
from memedesk.store.review import quarantine
from memedesk.store.review.claims import find_other_claimant
from memedesk.store.review.conditions import VERDICT_KINDS, has_decided
from memedesk.store.review.items import QUEUED_STATES, get_meme_revision
from memedesk.store.review.policies import find_policy
from memedesk.store.review.routing import update_review_states
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, func, insert, select, update

MAX_NOTE_LENGTH = 2000
# An undo and a release have their own functions.
RequestKind = Literal[
    DecisionKind.DECIDE,
    DecisionKind.ADJUDICATE,
    DecisionKind.SKIP,
    DecisionKind.ESCALATE,
    DecisionKind.QUARANTINE,
]


@dataclass(frozen=True)
class DecisionRequest:
    """A reviewer's decision on one meme.

    Attributes:
        token: The idempotency key.
        labels: The labels, for a kind in `VERDICT_KINDS`.
        prediction_id: The displayed prediction.
        revision: The `ReviewItem.revision` that was displayed. None skips the comparison.
        policy_version: The displayed policy version.
        duplicate_ids: The ids of the duplicates that the reviewer confirmed.
    """

    token: str
    meme_id: int
    kind: RequestKind
    labels: Labels | None = None
    prediction_id: int | None = None
    duration_ms: int | None = None
    revision: str | None = None
    note: str | None = None
    reason: str | None = None
    action: str | None = None
    policy_version: int | None = None
    duplicate_ids: tuple[int, ...] = ()


class ConflictError(MemeDeskError):
    """The displayed meme has since been changed, claimed or hidden."""


def find_decision_by_token(connection: Connection, token: str) -> Any:
    """Return the row of `decisions` with the idempotency key `token`, or None."""
    return connection.execute(select(decisions).where(decisions.c.token == token)).first()


def record_decision(workspace: Workspace, reviewer: str, request: DecisionRequest) -> int:
    """Record the decision once for its token, and return the number of duplicates that it covered.

    Raises:
        ConflictError: The meme has changed, is hidden, or is claimed by another reviewer.
        MemeDeskError: A value in `request` is invalid.
    """
    with workspace.begin_write() as connection:
        if previous_decision := find_decision_by_token(connection, request.token):
            return connection.execute(
                select(func.count()).where(decisions.c.leader_id == previous_decision.id)
            ).scalar_one()
        is_independent = _check_conflicts(connection, reviewer, request)
        displayed_prediction = find_prediction(connection, request.prediction_id)
        if request.prediction_id is not None and (
            displayed_prediction is None or displayed_prediction.meme_id != request.meme_id
        ):
            raise MemeDeskError(f"Prediction {request.prediction_id} is not this meme's.")
        if request.kind in VERDICT_KINDS:
            displayed_labels = displayed_prediction.prediction.labels if displayed_prediction else Labels()
            return _record_verdict(connection, reviewer, request, displayed_labels, is_independent)
        (decision_id,) = insert_decisions(connection, [_build_decision_row(reviewer, request)])
        if request.kind == DecisionKind.SKIP:
            connection.execute(
                update(memes).where(memes.c.id == request.meme_id).values(rank=get_back_rank())
            )
        elif request.kind == DecisionKind.ESCALATE:
            update_review_states(connection, [request.meme_id])
        else:
            quarantine.quarantine_meme(connection, request.meme_id, decision_id)
    if request.kind == DecisionKind.QUARANTINE:
        run_pending_moves(workspace)
    return 0


def _check_conflicts(connection: Connection, reviewer: str, request: DecisionRequest) -> bool:
    """Return whether the decision is independent: a queued meme displays no other reviewer's decision."""
    if (revision := get_meme_revision(connection, reviewer, request.meme_id)) is None:
        raise ConflictError("Not saved: that meme is not in the workspace any more, or is in quarantine.")
    query = select(memes.c.review, has_decided(reviewer, include_undone=True)).where(
        memes.c.id == request.meme_id
    )
    review_state, is_amendment = connection.execute(query).one()
    if request.kind != DecisionKind.QUARANTINE:
        if request.revision not in (None, revision):
            raise ConflictError(
                "Not saved: that meme had already been dealt with, perhaps in another window."
            )
        if not is_amendment and (claimant := find_other_claimant(connection, reviewer, request.meme_id)):
            raise ConflictError(f"Not saved: {claimant} has that meme now.")
    return review_state in QUEUED_STATES


def _build_decision_row(reviewer: str, request: DecisionRequest) -> dict[str, Any]:
    if len(note := (request.note or "").strip()) > MAX_NOTE_LENGTH:
        raise MemeDeskError(f"A note has up to {MAX_NOTE_LENGTH:,} characters.")
    return {
        "token": request.token,
        "meme_id": request.meme_id,
        "kind": request.kind,
        "prediction_id": request.prediction_id,
        "duration_ms": request.duration_ms,
        "reviewer": reviewer,
        "note": note or None,
    }


def insert_decisions(connection: Connection, rows: list[dict[str, Any]]) -> list[int]:
    """Insert `rows` in bulk, and return their ids in no particular order."""
    return list(connection.scalars(insert(decisions).returning(decisions.c.id), rows)) if rows else []


def _record_verdict(
    connection: Connection,
    reviewer: str,
    request: DecisionRequest,
    displayed_labels: Labels,
    is_independent: bool,
) -> int:
    policy = find_policy(connection, request.policy_version) if request.policy_version else Policy()
    if request.reason not in (None, *policy.reasons) or request.action not in (None, *policy.actions):
        raise MemeDeskError("That reason or action is not one of the team's.")
    field_results = compare_labels(_validate_labels(request.labels), displayed_labels)
    coverable_ids = (
        connection.scalars(select_coverable_duplicates(connection, reviewer, request.meme_id))
        if request.duplicate_ids
        else ()
    )
    duplicate_ids = sorted(set(request.duplicate_ids).intersection(coverable_ids))

    common_values = _build_decision_row(reviewer, request)
    common_values |= {"reason": request.reason, "action": request.action, "policy_id": policy.version}
    (leader_id,) = insert_decisions(connection, [common_values | {"independent": is_independent}])
    common_values |= {"leader_id": leader_id, "prediction_id": None, "duration_ms": None}
    follower_ids = insert_decisions(
        connection,
        [
            common_values | {"token": f"{request.token}/{meme_id}", "meme_id": meme_id}
            for meme_id in duplicate_ids
        ],
    )
    rows = [
        {
            "decision_id": decision_id,
            "field": name,
            "status": status,
            "value": field_value and field_value.value,
            "entity": field_value and field_value.entity,
        }
        for decision_id in (leader_id, *follower_ids)
        for name, (status, field_value) in field_results.items()
    ]
    connection.execute(insert(decision_fields), rows)
    update_review_states(connection, [request.meme_id, *duplicate_ids])
    return len(duplicate_ids)


def _validate_labels(labels: Labels | None) -> Labels:
    if labels is None or labels.harm not in VERDICTS:
        raise MemeDeskError("Choose a verdict first.")
    if labels.intensity not in (None, *INTENSITIES) or labels.target not in (None, *TARGETS):
        raise MemeDeskError("That intensity or target is unknown.")
    if labels.harm != Verdict.HARMFUL and (labels.intensity or labels.target):
        raise MemeDeskError("Only a harmful meme has an intensity or a target.")
    entity_keys = set(map(normalize_entity_name, labels.roles))
    if len(entity_keys) < len(labels.roles) or len(entity_keys) > MAX_ENTITIES:
        raise MemeDeskError(f"A meme has up to {MAX_ENTITIES} entities, each with its own name.")
    if any(
        not name.strip() or len(name) > MAX_NAME_LENGTH or role not in ROLES
        for name, role in labels.roles.items()
    ):
        raise MemeDeskError(f"Each entity needs a role, and a name of up to {MAX_NAME_LENGTH} characters.")
    return labels
