"""Converts the attributions of a verdict or a role to the `Explanation` that is stored and displayed."""

import numpy as np
from memedesk.core.analyzer import Analysis, Analyzer
from memedesk.core.domain.explanation import EMPTY_EXPLANATION, Explanation
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.explain.graph_evidence import rank_graph_nodes
from memedesk.explain.methods import DEFAULT_METHOD, load_method
from memedesk.explain.targets import create_harm_target
from memedesk.explain.targets.base import AttributionTarget, WordAttributions
from memedesk.explain.targets.role import RoleTarget


class Attributor:
    """Creates attribution targets for the analyses of one `Analyzer`."""

    def __init__(self, analyzer: Analyzer) -> None:
        self.analyzer = analyzer

    def create_target(self, analysis: Analysis, entity: str | None = None) -> AttributionTarget | None:
        """Return the target for the role of `entity`, or else for the verdict if the scorer has one."""
        if entity is None:
            return create_harm_target(self.analyzer.scorer, analysis)
        return RoleTarget(self.analyzer.role_predictor, analysis, entity)


def compute_heat_map(
    target: AttributionTarget, method: str = DEFAULT_METHOD, on_progress: ProgressCallback = ignore_progress
) -> list[list[float]]:
    """Return each image patch's attribution, [rows, columns], rounded to 4 decimals."""
    return load_method(method)(target, on_progress).detach().double().round(decimals=4).tolist()


def explain(
    attributor: Attributor,
    analysis: Analysis,
    entity: str | None = None,
    method: str = DEFAULT_METHOD,
    on_progress: ProgressCallback = ignore_progress,
) -> Explanation:
    """Explain the harm verdict or, given one of the prediction's entities, its role.

    Args:
        method: The key in `METHODS` of the method that computes the heat map.

    Returns:
        The attributions, or `EMPTY_EXPLANATION` for the verdict of a scorer without attribution.

    Raises:
        MemeDeskError: `entity` or `method` is unknown, or the image tower does not support `method`.
    """
    if (target := attributor.create_target(analysis, entity)) is None:
        return EMPTY_EXPLANATION
    heat_map, prediction = compute_heat_map(target, method, on_progress), analysis.prediction
    (patches, words, nodes), graph = target.attributions, target.graph
    text_attributions, caption_attributions = target.attribute_words()
    node_weights = nodes.numpy()
    text_weights = _sum_word_weights(prediction.text, text_attributions, graph.text_words, node_weights)
    return Explanation(
        {"picture": float(patches.sum()), "words": words, "knowledge": float(nodes.sum())},
        heat_map,
        text_weights,
        _sum_word_weights(prediction.caption, caption_attributions, graph.caption_words, node_weights),
        *rank_graph_nodes(graph, node_weights),
        target.find_decisive_name(text_weights),
    )


def _sum_word_weights(
    text: str, attributions: WordAttributions, mentions: dict[int, list[int]], node_weights: np.ndarray
) -> list[float | None]:
    """Add to each word's attribution an equal part of the weight of each node that it mentions."""
    weights = dict(attributions)
    for node, positions in mentions.items():
        for position in positions:
            weights[position] = weights.get(position, 0) + float(node_weights[node]) / len(positions)
    return [
        round(weights[position], 6) if position in weights else None for position in range(len(text.split()))
    ]
