"""A captioner and a graph that differ from those used in training, for robustness tests."""

import numpy as np
from memedesk.core.captions import SMALL_PROMPT
from memedesk.core.captions.local import LocalCaptioner
from memedesk.core.knowledge.graph import Edge, KnowledgeGraph

from support.datasets import ON_PROGRESS

EXTRA_EDGES_PER_EDGE = 4
ALTERNATIVE_CAPTIONER = "HuggingFaceTB/SmolVLM-256M-Instruct"
PROCESSOR_OPTIONS = {
    "do_image_splitting": False,
    "max_image_size": {"longest_edge": 256},
    "image_seq_len": 16,
}


def create_alternative_captioner() -> LocalCaptioner:
    return LocalCaptioner(ALTERNATIVE_CAPTIONER, SMALL_PROMPT, 40, 32, PROCESSOR_OPTIONS, ON_PROGRESS)


def densify_graph(graph: KnowledgeGraph) -> KnowledgeGraph:
    """Keep each edge, and add edges from its start to random neighbours of its end."""
    rng, degrees = np.random.default_rng(0), np.diff(graph.offsets)
    starts = np.repeat(np.arange(len(degrees)), degrees)[graph.outgoing]
    ends, kinds = graph.others[graph.outgoing], graph.kinds[graph.outgoing]
    second_hops = [
        graph.others[graph.offsets[ends] + rng.integers(degrees[ends])] for _ in range(EXTRA_EDGES_PER_EDGE)
    ]
    edges = (
        Edge(graph.relations[kind], graph.concepts[start], graph.concepts[end])
        for end_nodes in (ends, *second_hops)
        for kind, start, end in zip(kinds.tolist(), starts.tolist(), end_nodes.tolist(), strict=True)
    )
    return KnowledgeGraph.from_edges("denser", edges)
