from itertools import pairwise

import pytest
from memedesk.core.domain.enums import NodeKind
from memedesk.core.knowledge.graph import Edge, KnowledgeGraph
from memedesk.core.knowledge.working_graph import NEIGHBOURS_PER_CONCEPT, NODE_KINDS, WorkingGraphBuilder

pytestmark = pytest.mark.models


def test_second_hop_adds_neighbours_of_neighbours(embedder):
    chain = KnowledgeGraph.from_edges(
        "test", [Edge("IsA", *pair) for pair in pairwise(["dog", "pet", "animal", "being"])]
    )
    concept_lists = [
        WorkingGraphBuilder(embedder, 750, hops).build_graph("dog", "", chain).concepts[1:] for hops in (1, 2)
    ]
    assert [*map(set, concept_lists)] == [{"dog", "pet"}, {"dog", "pet", "animal"}]


TEXT, CAPTION = "The DOGS' ice cream!", "A park."
KNOWLEDGE = KnowledgeGraph.from_edges(
    "test",
    [
        *(Edge("RelatedTo", "dog", f"item_{index}") for index in range(300)),
        Edge("IsA", "puppy", "dog", 2),
        Edge("IsA", "ice_cream", "food"),
        Edge("IsA", "park", "place"),
    ],
)


@pytest.fixture(scope="module")
def embedder(analyzer):
    return analyzer.role_predictor.embedder


@pytest.fixture(scope="module")
def graph(embedder):
    return WorkingGraphBuilder(embedder, 750).build_graph(TEXT, CAPTION, KNOWLEDGE)


def test_seeds_come_first_with_their_word_positions(graph):
    assert graph.concepts[1:4] == ["dog", "ice cream", "park"]
    kinds = [NODE_KINDS[kind] for kind in graph.kinds[:5]]
    assert kinds == [NodeKind.CONTEXT, NodeKind.TEXT, NodeKind.TEXT, NodeKind.CAPTION, NodeKind.NEIGHBOUR]
    assert (graph.text_words, graph.caption_words) == ({1: [1], 2: [2, 3]}, {3: [1]})


def test_neighbours_of_a_hub_are_limited(graph):
    assert len(graph.concepts) == 1 + 3 + NEIGHBOURS_PER_CONCEPT + 2


def test_graph_does_not_depend_on_its_batch(embedder, graph):
    text_pairs = [("park", ""), ("", ""), (TEXT, CAPTION)]
    _, empty, batched = WorkingGraphBuilder(embedder, 750).build_graphs(text_pairs, KNOWLEDGE)
    assert (empty.concepts, sorted(batched.concepts)) == (["this meme"], sorted(graph.concepts))


def test_pruning_keeps_the_most_relevant_neighbour(embedder, graph):
    pruned = WorkingGraphBuilder(embedder, 4).build_graph(TEXT, CAPTION, KNOWLEDGE)
    assert pruned.concepts[4] in ("puppy", "food")
    assert (len(pruned.concepts), pruned.relevance[4]) == (5, graph.relevance[4:].max())
