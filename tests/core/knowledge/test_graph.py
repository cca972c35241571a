import random

import numpy as np
from memedesk.core.knowledge.graph import Edge, KnowledgeGraph


def test_induced_edges_match_a_linear_search():
    generator = random.Random(0)
    edges = {Edge(generator.choice("AB"), *map(str, generator.sample(range(30), 2))) for _ in range(200)}
    graph = KnowledgeGraph.from_edges("test", edges)
    names = [str(number) for number in generator.sample(range(30), 12)]
    actual = graph.get_induced_edges(np.array([graph.find_concept(name) for name in names])).tolist()
    expected = [edge for edge in edges if {edge.start, edge.end} <= set(names)]
    assert sorted(
        Edge(graph.relations[kind], names[start], names[end]) for start, end, kind in actual
    ) == sorted(expected)
