"""Renders an explanation as a few English sentences."""

import re
from collections.abc import Sequence
from typing import NamedTuple

import numpy as np
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import Prediction
from memedesk.core.text.words import normalize_word

# In logits. A smaller attribution is noise, and is not mentioned.
MIN_WORD_ATTRIBUTION, MIN_REGION_ATTRIBUTION, MIN_PATH_ATTRIBUTION = 0.05, 0.05, 1e-4
MAX_LISTED_WORDS, MAX_LISTED_PATHS = 3, 2
REGIONS = (
    ("top left", "top", "top right"),
    ("left", "middle", "right"),
    ("bottom left", "bottom", "bottom right"),
)


class ExplanationSummary(NamedTuple):
    """`notice` warns that an entity's name decided the output."""

    sentences: list[str]
    notice: str | None


def format_relation(relation: str) -> str:
    """Return a ConceptNet relation as lower-case words: "IsA" becomes "is a"."""
    return re.sub(r"(?<=[a-z])(?=[A-Z])", " ", relation.rpartition("/")[2]).lower()


def why(
    prediction: Prediction, explanation: Explanation, entity: str | None = None, signed: bool = True
) -> ExplanationSummary:
    """Summarize the evidence for the verdict or, given `entity`, for that entity's role.

    Args:
        explanation: The result of `explain` for the same `entity`. It may be empty.
        signed: False for a heat map from `UNSIGNED_METHODS`, from which no region is named.
    """
    label = prediction.labels.roles[entity] if entity else prediction.harm.label
    sign = 1 if entity or label == Verdict.HARMFUL else -1
    opening = f"“{entity}” is {label}" if entity else label.capitalize()
    if not explanation.totals:
        return ExplanationSummary([f"{opening}. The model gives no explanation."], None)
    sentences = _describe_totals(opening, explanation, sign)
    if words := _find_strongest_words(prediction, explanation, sign):
        sentences.append(f"Strongest words: {', '.join(f'“{word}”' for word in words)}.")
    if signed and (region := _find_strongest_region(sign * np.array(explanation.heat_map))):
        sentences.append(f"Strongest region: the {region} of the picture.")
    if paths := _find_strongest_paths(explanation, sign):
        sentences.append(f"Knowledge: {'; '.join(paths)}.")
    notice = (
        "The name alone gets this role, whatever the meme says."
        if entity
        else f"This verdict rests mostly on the name “{explanation.name}”, not on hostile words."
    )
    return ExplanationSummary(sentences, notice if explanation.name else None)


def _describe_totals(opening: str, explanation: Explanation, sign: int) -> list[str]:
    totals = {source: sign * total for source, total in explanation.totals.items()}
    strongest, weakest = max(totals, key=totals.__getitem__), min(totals, key=totals.__getitem__)
    if totals[strongest] <= MIN_REGION_ATTRIBUTION:
        return [f"{opening}, as on a blank meme: nothing here is enough to change that."]
    sentences = [f"{opening}, mostly for the {strongest}."]
    if totals[weakest] < -totals[strongest] / 3:
        sentences.append(f"Against that: the {weakest}.")
    return sentences


def _find_strongest_words(prediction: Prediction, explanation: Explanation, sign: int) -> Sequence[str]:
    words = [*prediction.text.split(), *prediction.caption.split()]
    pairs = zip(words, [*explanation.text, *explanation.caption], strict=False)
    ranked = sorted(
        ((sign * weight, normalize_word(word) or word) for word, weight in pairs if weight), reverse=True
    )
    return list(dict.fromkeys(word for weight, word in ranked if weight > MIN_WORD_ATTRIBUTION))[
        :MAX_LISTED_WORDS
    ]


def _find_strongest_region(weights: np.ndarray) -> str | None:
    # Each patch is split into 3 by 3 cells, so that a grid of any size divides into equal thirds.
    upsampled = np.kron(weights, np.ones((3, 3)) / 9)
    sums = upsampled.reshape(3, len(weights), 3, -1).sum(axis=(1, 3))
    row, column = divmod(int(sums.argmax()), 3)
    return REGIONS[row][column] if sums.max() > MIN_REGION_ATTRIBUTION else None


def _find_strongest_paths(explanation: Explanation, sign: int) -> list[str]:
    nodes = explanation.nodes
    weighted_links = [
        (sign * (nodes[start].weight + nodes[end].weight), start, relation, end)
        for start, relation, end in explanation.links
        if start
    ]
    return [
        f"{nodes[start].concept} → {format_relation(relation)} → {nodes[end].concept}"
        for weight, start, relation, end in sorted(weighted_links, reverse=True)[:MAX_LISTED_PATHS]
        if weight > MIN_PATH_ATTRIBUTION
    ]
