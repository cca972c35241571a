"""Applies quarantine, blind mode and second review to what the services load."""

from dataclasses import replace

from memedesk.core.domain.enums import AccountRole, QueueOrder
from memedesk.core.domain.labels import Decision
from memedesk.core.domain.principal import ForbiddenError, Principal
from memedesk.core.errors import NotFoundError
from memedesk.jobs.services.principals import LocalOwner
from memedesk.store.analysis.predictions import StoredPrediction, find_prediction
from memedesk.store.review.items import MEME_UNAVAILABLE_MESSAGE, ReviewItem, is_visible, load_review_item
from memedesk.store.review.queue import ReviewQueue
from memedesk.store.review.visibility import UNRESTRICTED, VisibilityPolicy
from memedesk.store.workspace import Workspace


def load_visibility(workspace: Workspace, principal: Principal) -> VisibilityPolicy:
    """Return `UNRESTRICTED` for a `LocalOwner`, or else the reviewer's current `VisibilityPolicy`."""
    if isinstance(principal, LocalOwner):
        return UNRESTRICTED
    return VisibilityPolicy.for_reviewer(workspace, principal.name)


def restrict_queue(workspace: Workspace, principal: Principal, queue: ReviewQueue) -> ReviewQueue:
    """Return `queue` without the order and filter that would reveal predictions in blind mode.

    Raises:
        ForbiddenError: `queue` is the adjudication queue, and `principal` is not a lead.
    """
    if queue.escalated:
        principal.require_role(AccountRole.LEAD)
    uses_predictions = queue.verdict or queue.order != QueueOrder.OLDEST
    if uses_predictions and load_visibility(workspace, principal).is_blind:
        return replace(queue, order=QueueOrder.OLDEST, verdict=None)
    return queue


def redact_decision(decision: Decision) -> Decision:
    """Remove which fields were changed, since that reveals the prediction."""
    return replace(decision, changed=set(), model=None)


def require_visible_meme(workspace: Workspace, meme_id: int) -> None:
    """Raise `NotFoundError` if the meme is unknown, quarantined or purged."""
    if not is_visible(workspace, meme_id):
        raise NotFoundError(MEME_UNAVAILABLE_MESSAGE)


def load_visible_prediction(
    workspace: Workspace, principal: Principal, prediction_id: int
) -> tuple[StoredPrediction, ReviewItem]:
    """Return a prediction and its meme.

    Raises:
        NotFoundError: There is no such prediction, or its meme is quarantined or purged.
        ForbiddenError: Blind mode hides it from `principal`.
    """
    with workspace.begin_read() as connection:
        stored_prediction = find_prediction(connection, prediction_id)
    if stored_prediction is None:
        raise NotFoundError(f"There is no prediction with the id {prediction_id} in this workspace.")
    item = load_review_item(workspace, principal.name, stored_prediction.meme_id)
    if item.is_blind:
        raise ForbiddenError("In blind mode the model's answer is hidden until you have given yours.")
    return stored_prediction, item
