"""The review loop: claiming memes, deciding them and undoing decisions."""

from collections.abc import Callable
from dataclasses import dataclass, replace
from functools import partial
from pathlib import Path

from memedesk.core.domain.enums import AccountRole, DecisionKind, ReviewState
from memedesk.core.domain.meme import Prediction
from memedesk.core.domain.principal import ForbiddenError, Principal
from memedesk.core.errors import MemeDeskError, NotFoundError
from memedesk.jobs.services.visibility import redact_decision, restrict_queue
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.analysis.predictions import StoredPrediction
from memedesk.store.media import StoredImage
from memedesk.store.memes.corrections import record_correction
from memedesk.store.review.claims import acquire_claim
from memedesk.store.review.decisions import ConflictError, DecisionRequest, record_decision
from memedesk.store.review.items import ReviewItem, find_visible_image, is_visible, load_review_item
from memedesk.store.review.queue import ReviewQueue, claim_next_meme
from memedesk.store.review.undo import undo_last_decision
from memedesk.store.workspace import Workspace

PREFETCH_COUNT = 3


@dataclass(frozen=True)
class AnalysisSummary:
    """The part of a prediction that blind mode does not hide."""

    id: int
    is_provisional: bool
    text: str
    caption: str
    captioner: str | None
    entity_names: list[str]


@dataclass(frozen=True)
class ReviewCase:
    """A meme as one principal may see it. `item.stored_prediction` is None in blind mode."""

    item: ReviewItem
    analysis: AnalysisSummary | None  # None until the meme has been analysed
    decision_kind: DecisionKind  # the kind that this principal's verdict would have


@dataclass(frozen=True)
class QueueHead:
    case: ReviewCase | None  # None if the queue is empty
    upcoming: list[tuple[int, str]]  # the ids and image names of the next memes, to prefetch


@dataclass(frozen=True)
class DecisionOutcome:
    head: QueueHead
    duplicate_count: int = 0  # the duplicates that the decision covered
    conflict: str | None = None  # why nothing was saved
    revealed_prediction: Prediction | None = None  # set if the verdict was given without seeing it


@dataclass(frozen=True)
class ImageContent:
    data: bytes
    suffix: str


def _summarize_analysis(stored_prediction: StoredPrediction) -> AnalysisSummary:
    prediction = stored_prediction.prediction
    return AnalysisSummary(
        id=stored_prediction.id,
        is_provisional=prediction.provisional,
        text=prediction.text,
        caption=prediction.caption,
        captioner=prediction.captioner,
        entity_names=[entity.name for entity in prediction.entities],
    )


def _get_decision_kind(principal: Principal, item: ReviewItem) -> DecisionKind:
    is_overruling = item.is_adjudicated or (
        item.review_state == ReviewState.DECIDED and item.own_decision is None
    )
    needs_adjudication = item.review_state == ReviewState.ESCALATED or is_overruling
    if needs_adjudication and principal.has_role(AccountRole.LEAD):
        return DecisionKind.ADJUDICATE
    return DecisionKind.DECIDE


def _authorize_undo(principal: Principal, kind: DecisionKind) -> None:
    is_restricted = kind in (DecisionKind.QUARANTINE, DecisionKind.ADJUDICATE)
    if is_restricted and not principal.has_role(AccountRole.LEAD):
        raise ForbiddenError("Only a lead can take that back.")


class ReviewService:
    """A method that takes a `meme_id` raises `NotFoundError` if that meme is absent or quarantined."""

    def __init__(self, workspace: Workspace, supervisor: ProcessSupervisor) -> None:
        self._workspace, self._supervisor = workspace, supervisor

    def claim_next(self, principal: Principal, queue: ReviewQueue) -> QueueHead:
        """Claim the first meme of `queue` that no other reviewer holds."""
        principal.require_role(AccountRole.MODERATOR)
        return self._claim_next(principal, restrict_queue(self._workspace, principal, queue))

    def submit_decision(
        self, principal: Principal, decision: DecisionRequest, queue: ReviewQueue
    ) -> DecisionOutcome:
        """Record `decision`, once for each token, and claim the next meme of `queue`.

        Raises:
            ForbiddenError: It is an adjudication, and `principal` is not a lead.
        """
        is_adjudication = decision.kind == DecisionKind.ADJUDICATE
        principal.require_role(AccountRole.LEAD if is_adjudication else AccountRole.MODERATOR)
        queue = restrict_queue(self._workspace, principal, queue)  # It must raise before the commit.
        self._supervisor.throttle.request_pause()
        try:
            duplicate_count = record_decision(self._workspace, principal.name, decision)
        except ConflictError as error:
            return DecisionOutcome(self._claim_next(principal, queue), conflict=str(error))
        is_unassisted = decision.labels and decision.prediction_id is None
        prediction = self._find_prediction(principal, decision.meme_id) if is_unassisted else None
        return DecisionOutcome(self._claim_next(principal, queue), duplicate_count, None, prediction)

    def undo_decision(self, principal: Principal, token: str, is_demo: bool) -> ReviewCase:
        """Undo the principal's last action, once for each `token`, and claim its meme.

        Raises:
            ForbiddenError: That is a quarantine or an adjudication, and `principal` is not a lead.
        """
        principal.require_role(AccountRole.MODERATOR)
        authorize = partial(_authorize_undo, principal)
        meme_id = undo_last_decision(self._workspace, principal.name, token, is_demo, authorize=authorize)
        return self._claim(principal, meme_id)

    def get_meme(self, principal: Principal, meme_id: int) -> ReviewCase:
        """Load a meme without claiming it."""
        principal.require_role(AccountRole.MODERATOR)
        return self._load_case(principal, meme_id)

    def claim_meme(self, principal: Principal, meme_id: int) -> ReviewCase:
        """Load a meme, and claim it unless another reviewer holds it."""
        principal.require_role(AccountRole.MODERATOR)
        return self._claim(principal, meme_id)

    def renew_claim(self, principal: Principal, meme_id: int) -> None:
        """Extend the claim, or acquire it if it is free. It does nothing for a quarantined meme."""
        principal.require_role(AccountRole.MODERATOR)
        if is_visible(self._workspace, meme_id):
            acquire_claim(self._workspace, principal.name, meme_id)

    def correct_meme(self, principal: Principal, meme_id: int, text: str | None, caption: str | None) -> None:
        """Record each value that is not None, and queue the meme for analysis ahead of the others."""
        principal.require_role(AccountRole.MODERATOR)
        record_correction(self._workspace, principal.name, meme_id, text, caption)
        self._supervisor.wake_worker()

    def read_image(self, principal: Principal, image_name: str) -> ImageContent:
        """Return an image in a format that browsers display, or raise `NotFoundError`."""
        principal.require_role(AccountRole.MODERATOR)
        return self._read_image(image_name, self._workspace.media.get_display_file)

    def read_thumbnail(self, principal: Principal, image_name: str) -> ImageContent:
        """Return an image's thumbnail, or raise `NotFoundError`."""
        principal.require_role(AccountRole.MODERATOR)
        media = self._workspace.media
        return self._read_image(image_name, lambda image: media.get_thumbnail_file(image.name))

    def _read_image(self, image_name: str, get_file: Callable[[StoredImage], Path]) -> ImageContent:
        message = f"There is no image named {image_name!r}."
        if (image := find_visible_image(self._workspace, image_name)) is None:
            raise NotFoundError(message)
        try:
            path = get_file(image)
            # Read now, since a quarantine may move the file before the response is sent.
            return ImageContent(path.read_bytes(), path.suffix)
        except (MemeDeskError, OSError) as error:
            raise NotFoundError(message) from error

    def _claim_next(self, principal: Principal, queue: ReviewQueue) -> QueueHead:
        memes = claim_next_meme(self._workspace, principal.name, queue, 1 + PREFETCH_COUNT)
        return QueueHead(self._load_case(principal, memes[0][0]) if memes else None, memes[1:])

    def _claim(self, principal: Principal, meme_id: int) -> ReviewCase:
        case = self._load_case(principal, meme_id)
        acquire_claim(self._workspace, principal.name, meme_id)
        return case

    def _load_case(self, principal: Principal, meme_id: int) -> ReviewCase:
        item = load_review_item(self._workspace, principal.name, meme_id)
        # To its second reviewer, a meme looks undecided.
        is_second_reviewer = item.review_state == ReviewState.SECOND_REVIEW and item.own_decision is None
        redacted_item = replace(
            item,
            review_state=ReviewState.OPEN if is_second_reviewer else item.review_state,
            stored_prediction=None if item.is_blind else item.stored_prediction,
            own_decision=item.own_decision and redact_decision(item.own_decision),
        )
        analysis = item.stored_prediction and _summarize_analysis(item.stored_prediction)
        return ReviewCase(redacted_item, analysis, _get_decision_kind(principal, item))

    def _find_prediction(self, principal: Principal, meme_id: int) -> Prediction | None:
        try:
            stored_prediction = self._load_case(principal, meme_id).item.stored_prediction
        except NotFoundError:
            return None
        return stored_prediction and stored_prediction.prediction
