"""Orders a working graph so that any prefix of its nodes is a connected summary of the evidence."""

import numpy as np
from memedesk.core.domain.explanation import ConceptNode
from memedesk.core.knowledge.working_graph import NODE_KINDS, WorkingGraph


def rank_graph_nodes(
    graph: WorkingGraph, weights: np.ndarray
) -> tuple[list[ConceptNode], list[tuple[int, str, int]]]:
    """Return the nodes by descending absolute weight, and a spanning tree over them.

    Args:
        weights: Each node's attribution, [nodes].

    Returns:
        The nodes, with the context node first, and links of start index, relation and end index.
    """
    magnitudes = np.abs(weights).tolist()
    adjacency: list[dict[int, tuple[int, int, int]]] = [{} for _ in graph.concepts]
    for start, end, relation in graph.edges.tolist():
        adjacency[start][end] = adjacency[end][start] = (start, end, relation)
    seeds = set(adjacency[0])

    ranks = {0: 0}
    for node in sorted(range(1, len(magnitudes)), key=magnitudes.__getitem__, reverse=True):
        # A neighbour is preceded by one of the meme's own concepts that is adjacent to it.
        adjacent_seeds = seeds & adjacency[node].keys()
        if node not in seeds and adjacent_seeds and not adjacent_seeds & ranks.keys():
            ranks[max(adjacent_seeds, key=magnitudes.__getitem__)] = len(ranks)
        ranks.setdefault(node, len(ranks))

    links = []
    for node, rank in ranks.items():
        # One link per node: a tree stays readable, whereas all the edges would hide the nodes.
        predecessors = [other for other in adjacency[node] if ranks[other] < rank]
        predecessors.sort(key=lambda other: (other != 0, other not in seeds, ranks[other]))
        for start, end, relation in (adjacency[node][other] for other in predecessors[:1]):
            links.append((ranks[start], graph.relations[relation], ranks[end]))
    nodes = [
        ConceptNode(
            graph.concepts[node],
            NODE_KINDS[graph.kinds[node]],
            round(float(graph.relevance[node]), 2),
            round(float(weights[node]), 6),
            graph.text_words.get(node, []),
            graph.caption_words.get(node, []),
        )
        for node in ranks
    ]
    return nodes, links
