"""One meme, in the form that the review screen renders."""

from collections.abc import Sequence
from dataclasses import dataclass
from functools import lru_cache

from memedesk.core.domain.enums import DecisionKind
from memedesk.core.domain.meme import EntityPrediction, HarmPrediction
from memedesk.jobs.services.review.decisions import ReviewCase
from memedesk.store.analysis.predictions import StoredPrediction
from memedesk.ui.presenters.evidence import Evidence, build_evidence, build_unweighted_evidence
from memedesk.ui.presenters.history import DecisionEntry, build_decision_entry

MAX_CACHED_EVIDENCE = 64


@dataclass(frozen=True)
class UnlabelledEntity:
    name: str
    role: None = None


@dataclass(frozen=True)
class ReviewCard:
    id: int
    name: str
    revision: str | None
    image_url: str
    is_animated: bool
    flag: str
    decision_kind: DecisionKind
    review_state: str
    is_adjudicated: bool
    claimant: str | None
    own_decision: DecisionEntry | None
    error: str | None
    is_blind: bool
    analysis_id: int | None  # signals a new analysis even in blind mode
    is_provisional: bool
    text_source: str | None
    captioner: str | None
    entities: Sequence[EntityPrediction | UnlabelledEntity]
    evidence: Evidence
    # The rest is unset before the analysis, and in blind mode.
    prediction_id: int | None
    harm: HarmPrediction | None
    is_unfamiliar: bool
    public_figure: str | None


def get_image_url(image_name: str) -> str:
    """The URL is relative to the page, so that it also resolves under a proxy's subpath."""
    return f"desk/images/{image_name}"


@lru_cache(MAX_CACHED_EVIDENCE)
def _build_stored_evidence(stored_prediction: StoredPrediction, graph_size: int) -> Evidence:
    """The page requests the next meme in advance, which fills this cache."""
    return build_evidence(stored_prediction.prediction, stored_prediction.explanation, graph_size)


def _build_case_evidence(case: ReviewCase, graph_size: int) -> Evidence:
    stored_prediction = case.item.stored_prediction
    if stored_prediction and not stored_prediction.prediction.provisional:
        return _build_stored_evidence(stored_prediction, graph_size)
    source = case.analysis or case.item
    return build_unweighted_evidence(source.text or "", source.caption or "")


def _format_text_source(case: ReviewCase) -> str | None:
    if case.item.text is None:
        return case.analysis and "read by OCR"
    return "corrected" if case.item.is_text_corrected else "as given"


def build_card(case: ReviewCase, graph_size: int) -> ReviewCard:
    """Present `case`, with `graph_size` concepts in its subgraph."""
    item, analysis = case.item, case.analysis
    prediction = item.stored_prediction and item.stored_prediction.prediction
    entity_names = analysis.entity_names if analysis else []
    return ReviewCard(
        id=item.id,
        name=item.name,
        revision=item.revision,
        image_url=get_image_url(item.image.name),
        is_animated=item.image.is_animated,
        flag=item.flag or "",
        decision_kind=case.decision_kind,
        review_state=item.review_state,
        is_adjudicated=item.is_adjudicated,
        claimant=item.claimant,
        own_decision=item.own_decision and build_decision_entry(item.own_decision),
        error=item.error,
        is_blind=item.is_blind,
        analysis_id=analysis and analysis.id,
        is_provisional=bool(analysis and analysis.is_provisional),
        text_source=_format_text_source(case),
        captioner=analysis and analysis.captioner,
        entities=prediction.entities if prediction else [*map(UnlabelledEntity, entity_names)],
        evidence=_build_case_evidence(case, graph_size),
        prediction_id=item.stored_prediction and item.stored_prediction.id,
        harm=prediction and prediction.harm,
        is_unfamiliar=bool(prediction and prediction.unfamiliar),
        public_figure=prediction and prediction.pictured,
    )
