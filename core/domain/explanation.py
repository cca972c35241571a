"""The attributions of a verdict or a role. Field names are stored JSON keys.

A weight is in logits. A positive one supports the harmful verdict, or the role.
"""

from dataclasses import dataclass, field

from memedesk.core.domain.enums import NodeKind


@dataclass(frozen=True)
class ConceptNode:
    concept: str
    kind: NodeKind
    relevance: float
    weight: float
    # The positions of the words that name it.
    text_words: list[int] = field(default_factory=list)
    caption_words: list[int] = field(default_factory=list)


@dataclass(frozen=True)
class Explanation:
    # The logit's difference from the baseline input, split into "picture", "words" and "knowledge".
    totals: dict[str, float]
    # Rows of patches that cover the whole image.
    heat_map: list[list[float]]
    # One weight for each word of `split()`; None where the model never read it.
    text: list[float | None]
    caption: list[float | None]
    # The working graph, most important first. A link is start, relation and end, as positions in `nodes`.
    nodes: list[ConceptNode]
    links: list[tuple[int, str, int]]
    # The entity name that alone decides the output, if there is one.
    name: str | None = None


# For a provisional verdict, and for the verdict of a scorer without attribution.
EMPTY_EXPLANATION = Explanation({}, [], [], [], [], [])
