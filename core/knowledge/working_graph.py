"""KID-VLM's working graph (section 3.2.1 of the paper)."""

from collections.abc import Iterable
from dataclasses import dataclass
from itertools import chain, compress
from typing import NamedTuple

import numpy as np
from memedesk.core.domain.enums import NodeKind
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.knowledge.relevance import RelevanceScorer, score_by_cosine
from memedesk.core.text.words import collapse_whitespace, extract_phrases, lemmatize_word

NODE_KINDS = tuple(NodeKind)
MENTIONS_RELATION = "Mentions"
# A hub such as "person" has thousands of neighbours, which would crowd out the rest of the meme.
NEIGHBOURS_PER_CONCEPT = 100
# A further hop starts from the most relevant neighbours only, or it would reach most of ConceptNet.
LATER_HOP_SOURCES, LATER_HOP_NEIGHBOURS = 50, 30
_Candidates = tuple[np.ndarray, np.ndarray, np.ndarray]  # concepts, their vectors and their relevance


@dataclass(frozen=True)
class WorkingGraph:
    """Node 0 is the context node. `edges` has rows of start, end and an index into `relations`."""

    concepts: list[str]
    kinds: np.ndarray
    relevance: np.ndarray
    embeddings: np.ndarray
    edges: np.ndarray
    relations: list[str]
    # For a node, the positions of the words that name it.
    text_words: dict[int, list[int]]
    caption_words: dict[int, list[int]]

    def select_nodes(self, mask: np.ndarray) -> WorkingGraph:
        """Return the subgraph where `mask`, [nodes], is true. The context node is always kept."""
        mask = np.r_[True, mask[1:]]
        new_indices = np.cumsum(mask) - 1
        edges = self.edges[mask[self.edges[:, :2]].all(axis=1)]
        return WorkingGraph(
            list(compress(self.concepts, mask)),
            self.kinds[mask],
            self.relevance[mask],
            self.embeddings[mask],
            np.c_[new_indices[edges[:, :2]], edges[:, 2]].astype(np.int32),
            self.relations,
            *(
                {int(new_indices[node]): words for node, words in mentions.items() if mask[node]}
                for mentions in (self.text_words, self.caption_words)
            ),
        )


def find_concepts(text: str, graph: KnowledgeGraph) -> dict[int, list[int]]:
    """Map each concept in `text`, matched by lemma or else verbatim, to its words' positions."""
    mentions: dict[int, list[int]] = {}
    for phrase in extract_phrases(text):
        for spelling in (map(lemmatize_word, phrase.words), phrase.words):
            concept = graph.find_concept("_".join(spelling).replace("-", "_"))
            if concept is not None:
                mentions.setdefault(concept, []).extend(phrase.positions)
                break
    return mentions


class _SeededMeme(NamedTuple):
    words: str
    seeds: list[int]
    text_mentions: dict[int, list[int]]
    caption_mentions: dict[int, list[int]]


def _expand_concepts(
    concepts: list[int], starts: Iterable[int], neighbour_limit: int, graph: KnowledgeGraph
) -> list[int]:
    return list(
        dict.fromkeys(
            chain(concepts, *(graph.get_neighbours(start, neighbour_limit).tolist() for start in starts))
        )
    )


@dataclass(frozen=True)
class WorkingGraphBuilder:
    """Expands a meme's concepts by `hops` hops, and keeps the `max_nodes` most relevant."""

    embedder: SentenceEmbedder
    max_nodes: int
    hops: int = 1
    relevance: RelevanceScorer = score_by_cosine

    def build_graph(self, text: str, caption: str, graph: KnowledgeGraph) -> WorkingGraph:
        """For several memes use `build_graphs`, which batches the embedder's calls."""
        return self.build_graphs([(text, caption)], graph)[0]

    def build_graphs(
        self, text_pairs: Iterable[tuple[str, str]], graph: KnowledgeGraph
    ) -> list[WorkingGraph]:
        """Return a graph for each pair of text and caption. The memes share the embedder's batches."""
        memes = [self._find_seeds(text, caption, graph) for text, caption in text_pairs]
        contexts = self.embedder.embed_sentences([meme.words for meme in memes])
        concept_lists = [
            _expand_concepts(meme.seeds, meme.seeds, NEIGHBOURS_PER_CONCEPT, graph) for meme in memes
        ]
        candidates = self._rank_candidates(memes, contexts, concept_lists, graph)
        for _ in range(self.hops - 1):
            concept_lists = [
                _expand_concepts(
                    ids.tolist(), ids[len(meme.seeds) :][:LATER_HOP_SOURCES], LATER_HOP_NEIGHBOURS, graph
                )
                for meme, (ids, _, _) in zip(memes, candidates, strict=True)
            ]
            candidates = self._rank_candidates(memes, contexts, concept_lists, graph)
        return [
            self._assemble_graph(*arguments, graph)
            for arguments in zip(memes, contexts, candidates, strict=True)
        ]

    def _find_seeds(self, text: str, caption: str, graph: KnowledgeGraph) -> _SeededMeme:
        text_mentions, caption_mentions = find_concepts(text, graph), find_concepts(caption, graph)
        seeds = list(text_mentions | caption_mentions)[: self.max_nodes]
        return _SeededMeme(collapse_whitespace(f"{text} {caption}"), seeds, text_mentions, caption_mentions)

    def _rank_candidates(
        self,
        memes: list[_SeededMeme],
        contexts: np.ndarray,
        concept_lists: list[list[int]],
        graph: KnowledgeGraph,
    ) -> list[_Candidates]:
        row_by_concept = {concept: row for row, concept in enumerate(dict.fromkeys(chain(*concept_lists)))}
        names = [graph.concepts[concept].replace("_", " ") for concept in row_by_concept]
        embeddings, ranked = self.embedder.embed_concepts(names), []
        for meme, context, ids in zip(memes, contexts.astype(np.float32), concept_lists, strict=True):
            rows, seed_count = [row_by_concept[concept] for concept in ids], len(meme.seeds)
            vectors = embeddings[rows]
            scores = self.relevance(meme.words, [names[row] for row in rows], vectors @ context)
            # The seeds always come first, because the context node links to them.
            order = np.r_[:seed_count, seed_count + np.argsort(-scores[seed_count:], kind="stable")]
            ranked.append((np.array(ids, np.int64)[order], vectors[order], scores[order]))
        return ranked

    def _assemble_graph(
        self, meme: _SeededMeme, context: np.ndarray, candidates: _Candidates, graph: KnowledgeGraph
    ) -> WorkingGraph:
        _, seeds, text_mentions, caption_mentions = meme
        concepts, vectors, relevance = (part[: self.max_nodes] for part in candidates)
        node_by_seed = {seed: node for node, seed in enumerate(seeds, 1)}
        kinds = [NodeKind.CONTEXT] + [
            NodeKind.TEXT
            if concept in text_mentions
            else NodeKind.CAPTION
            if concept in caption_mentions
            else NodeKind.NEIGHBOUR
            for concept in concepts.tolist()
        ]
        mentions = np.array([(0, node, len(graph.relations)) for node in node_by_seed.values()]).reshape(
            -1, 3
        )
        return WorkingGraph(
            concepts=["this meme", *(graph.concepts[concept].replace("_", " ") for concept in concepts)],
            kinds=np.array([NODE_KINDS.index(kind) for kind in kinds]),
            relevance=np.r_[1, relevance].astype(np.float32),
            embeddings=np.r_[context[None], vectors],
            edges=np.r_[mentions, graph.get_induced_edges(concepts) + np.array([1, 1, 0])].astype(np.int32),
            relations=[*graph.relations, MENTIONS_RELATION],
            text_words={
                node_by_seed[seed]: words for seed, words in text_mentions.items() if seed in node_by_seed
            },
            caption_words={
                node_by_seed[seed]: words for seed, words in caption_mentions.items() if seed in node_by_seed
            },
        )
