"""One meme, as one reviewer may see it."""

from dataclasses import dataclass
from typing import Any

from memedesk.core.domain.enums import AnalysisState, DecisionKind, ReviewState
from memedesk.core.domain.labels import Decision
from memedesk.core.errors import NotFoundError
from memedesk.store.analysis.predictions import StoredPrediction, find_prediction, select_latest_prediction_id
from memedesk.store.database.dialect import bypass_index
from memedesk.store.database.schema import IS_VISIBLE, decisions, memes, was_corrected
from memedesk.store.media import StoredImage
from memedesk.store.review.claims import find_other_claimant
from memedesk.store.review.conditions import has_decided
from memedesk.store.review.history import load_histories
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, func, select

QUEUED_STATES = (ReviewState.OPEN, ReviewState.SECOND_REVIEW)
MEME_UNAVAILABLE_MESSAGE = "That meme is not in the workspace, or is in quarantine."


@dataclass(frozen=True)
class ReviewItem:
    """A visible meme with its review state. While `is_blind`, `stored_prediction` must not be displayed."""

    id: int
    name: str
    revision: str | None
    image: StoredImage
    text: str | None
    is_text_corrected: bool
    caption: str | None
    flag: str | None
    review_state: ReviewState
    error: str | None
    stored_prediction: StoredPrediction | None
    is_blind: bool
    own_decision: Decision | None  # the reviewer's latest active verdict
    is_adjudicated: bool
    claimant: str | None  # another reviewer, who has claimed the meme


def get_display_name(row: Any) -> str:
    """Return the external id of a row of `memes`, or else its file name."""
    return row.external_id or row.image_name


def get_meme_revision(connection: Connection, reviewer: str, meme_id: int) -> str | None:
    """Return a token that changes with each event that `reviewer` must see, or None for a hidden meme."""
    query = select(memes.c.picture, memes.c.review).where(memes.c.id == meme_id, IS_VISIBLE)
    if (meme := connection.execute(query).first()) is None:
        return None
    last_decision_id = select(func.max(decisions.c.id)).where(decisions.c.meme_id == meme_id)
    if is_queued := meme.review in QUEUED_STATES:  # A first review must not affect the second.
        last_decision_id = last_decision_id.where(bypass_index(decisions.c.reviewer) == reviewer)
    return f"{meme.picture} {is_queued} {connection.scalar(last_decision_id)}"


def load_review_item(workspace: Workspace, reviewer: str, meme_id: int) -> ReviewItem:
    """Load the meme for `reviewer`. Raise `NotFoundError` if it is hidden or does not exist."""
    with workspace.begin_read() as connection:
        visibility = VisibilityPolicy.from_connection(connection, reviewer)
        query = select(
            memes,
            select_latest_prediction_id().label("prediction_id"),
            has_decided(reviewer, include_undone=True).label("has_decided"),
            visibility.can_see_prediction.label("can_see_prediction"),
            was_corrected("text").label("text_corrected"),
        )
        if (row := connection.execute(query.where(memes.c.id == meme_id, IS_VISIBLE)).first()) is None:
            raise NotFoundError(MEME_UNAVAILABLE_MESSAGE)
        history = [] if row.review == ReviewState.OPEN else load_histories(connection, [meme_id])[meme_id]
        own_verdicts = [decision for decision in history if decision.reviewer == reviewer and decision.fields]
        return ReviewItem(
            id=row.id,
            name=get_display_name(row),
            revision=get_meme_revision(connection, reviewer, meme_id),
            image=StoredImage(row.picture, row.animated),
            text=row.text,
            is_text_corrected=row.text_corrected,
            caption=row.caption,
            flag=row.flag,
            review_state=ReviewState(row.review),
            error=row.error if row.analysis == AnalysisState.FAILED else None,
            stored_prediction=find_prediction(connection, row.prediction_id),
            is_blind=not row.can_see_prediction,
            own_decision=own_verdicts[-1] if own_verdicts else None,
            is_adjudicated=any(decision.kind == DecisionKind.ADJUDICATE for decision in history),
            claimant=None if row.has_decided else find_other_claimant(connection, reviewer, meme_id),
        )


def is_visible(workspace: Workspace, meme_id: int) -> bool:
    """Return whether the meme exists, and is neither quarantined nor purged."""
    with workspace.begin_read() as connection:
        return connection.scalar(select(memes.c.id).where(memes.c.id == meme_id, IS_VISIBLE)) is not None


def find_visible_image(workspace: Workspace, name: str) -> StoredImage | None:
    """Return the stored image `name`, or None if no visible meme has it."""
    with workspace.begin_read() as connection:
        animated = connection.scalar(
            select(memes.c.animated).where(memes.c.picture == name, IS_VISIBLE).limit(1)
        )
    return None if animated is None else StoredImage(name, animated)
