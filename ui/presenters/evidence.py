"""One explanation, in the form that the page renders."""

from dataclasses import dataclass
from typing import Any

from memedesk.core.domain.enums import EntityRole, Verdict
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import Prediction
from memedesk.core.knowledge.conceptnet import STARTER_GRAPH_NAME
from memedesk.explain import why
from memedesk.explain.methods import DEFAULT_METHOD, UNSIGNED_METHODS
from memedesk.ui.presenters.subgraph import build_subgraph

WeightedWords = list[tuple[str, float | None]]


@dataclass(frozen=True)
class Evidence:
    """Without an explanation, only `text` and `caption` are set, and their weights are None."""

    text: WeightedWords
    caption: WeightedWords
    graph: str | None = None
    is_starter_graph: bool = False
    heat_map: list[list[float]] | None = None
    is_unsigned: bool = False
    totals: dict[str, float] | None = None
    target_label: Verdict | EntityRole | None = None  # what a positive weight supports
    sentences: tuple[str, ...] = ()
    notice: str | None = None
    subgraph: dict[str, Any] | None = None


def _pair_words_with_weights(text: str, weights: list[float | None] | None = None) -> WeightedWords:
    words = text.split()
    return list(zip(words, weights or [None] * len(words), strict=True))


def build_unweighted_evidence(text: str, caption: str) -> Evidence:
    """Split `text` and `caption` at whitespace, and pair each word with a weight of None."""
    return Evidence(_pair_words_with_weights(text), _pair_words_with_weights(caption))


def build_evidence(
    prediction: Prediction,
    explanation: Explanation,
    graph_size: int,
    entity: str | None = None,
    method: str = DEFAULT_METHOD,
) -> Evidence:
    """Present the explanation of the role of `entity`, or of the verdict, with `graph_size` concepts."""
    is_unsigned = method in UNSIGNED_METHODS
    sentences, notice = why(prediction, explanation, entity, not is_unsigned)
    return Evidence(
        text=_pair_words_with_weights(prediction.text, explanation.text),
        caption=_pair_words_with_weights(prediction.caption, explanation.caption),
        graph=prediction.graph,
        is_starter_graph=prediction.graph == STARTER_GRAPH_NAME,
        heat_map=explanation.heat_map,
        is_unsigned=is_unsigned,
        totals=explanation.totals,
        target_label=prediction.labels.roles[entity] if entity else Verdict.HARMFUL,
        sentences=tuple(sentences),
        notice=notice,
        subgraph=build_subgraph(explanation, graph_size),
    )
