"""The rule that derives a meme's review state from its decisions."""

import hashlib
from collections.abc import Sequence

from memedesk.core.domain.enums import DecisionKind, ReviewState
from memedesk.core.domain.labels import Decision, resolve_final_label


def is_sampled(meme_id: int, percent: float) -> bool:
    """Whether the meme is in the second-review sample. A hash decides, so an undo does not resample."""
    return int.from_bytes(hashlib.sha256(b"%d" % meme_id).digest()[:4]) < percent / 100 * 2**32


def derive_review_state(history: Sequence[Decision], needs_second_review: bool) -> ReviewState:
    """Return the state after the active decisions in `history`, which is oldest first."""
    if kinds := [decision.kind for decision in history if decision.kind != DecisionKind.DECIDE]:
        return ReviewState.ESCALATED if kinds[-1] == DecisionKind.ESCALATE else ReviewState.DECIDED
    final = resolve_final_label({}, history)
    if final.is_disputed:
        return ReviewState.ESCALATED
    if not final.effective_decisions:
        return ReviewState.OPEN
    has_single_review = len(final.effective_decisions) == 1 and not final.effective_decisions[0].is_propagated
    return ReviewState.SECOND_REVIEW if has_single_review and needs_second_review else ReviewState.DECIDED
