"""Entity extraction: a small trained network scores candidates, and a topic model adds implied entities."""

from collections.abc import Iterator, Sequence
from dataclasses import dataclass, field
from functools import lru_cache
from typing import NamedTuple

import numpy as np
import torch
from memedesk.core.domain.enums import NodeKind
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.roles.candidates import FEATURE_COUNT, CandidateSet, EntityVocabulary, build_candidates
from memedesk.core.roles.names import compute_match_key
from memedesk.core.runtime.model_references import ModelReference
from memedesk.core.text.words import split_words
from memedesk.core.weights.component import TrainedComponent
from torch import Tensor, nn

MAX_EXTRACTED_ENTITIES, MAX_ADDED_NAME_WORDS = 6, 8
# The minimum score of an entity, and of the first two, because nearly every meme has entities.
MIN_SCORE, MIN_LEADING_SCORE = 0.02, 0.003
MIN_FUZZY_SCORE = 0.15  # A name that is absent from the text needs a higher score.
MIN_TOPIC_WORDS = 6  # One word dominates a shorter text's embedding: "bidet" would imply Biden.
# The factors on a score once an entity that shares a word, or that is a synonym, is selected.
OVERLAP_FACTOR, SYNONYM_FACTOR = 0.07, 0.3


class ExtractionInput(NamedTuple):
    text: str
    caption: str
    pictured: str | None


class _Proposal(NamedTuple):
    score: float
    name: str
    locations: frozenset[tuple[NodeKind, int]] = frozenset()
    embedding: np.ndarray | None = None

    def compute_discount(self, selected: _Proposal) -> float:
        """Return the factor on this score after `selected`, so that synonyms do not fill the list."""
        factor = 1 if self.locations.isdisjoint(selected.locations) else OVERLAP_FACTOR
        if self.embedding is None or selected.embedding is None:
            return factor
        return factor * float(np.interp(self.embedding @ selected.embedding, [0.5, 1], [1, SYNONYM_FACTOR]))


def _select_names(proposals: list[_Proposal]) -> list[str]:
    remaining = [(proposal.score, proposal) for proposal in proposals if proposal.score >= MIN_LEADING_SCORE]
    names: list[str] = []
    while remaining and len(names) < MAX_EXTRACTED_ENTITIES:
        score, best = max(remaining, key=lambda pair: pair[0])
        if score < (MIN_LEADING_SCORE if len(names) < 2 else MIN_SCORE):
            break
        names.append(best.name)
        remaining = [
            (min(score, proposal.score * proposal.compute_discount(best)), proposal)
            for score, proposal in remaining
            if compute_match_key(proposal.name) != compute_match_key(best.name)
        ]
    return names


@lru_cache(2)
def _index_by_match_key(names: tuple[str, ...]) -> dict[str, str]:
    return {compute_match_key(name): name for name in names}


def _find_added_names(text: str, added_names: Sequence[str]) -> Iterator[tuple[str, range]]:
    words, names_by_key = split_words(text) if added_names else [], _index_by_match_key(tuple(added_names))
    for length in range(MAX_ADDED_NAME_WORDS, 0, -1):
        for start in range(len(words) - length + 1):
            if (key := compute_match_key(" ".join(words[start : start + length]))) and key in names_by_key:
                yield names_by_key[key], range(start, start + length)


@dataclass(frozen=True)
class EntityExtractorConfig:
    embedder: ModelReference = "sentence-transformers/all-MiniLM-L6-v2"
    embedder_width: int = 384
    width: int = 128
    # The minimum probability of a topic. Lower improves recall on the training data, but adds
    # its politicians to unrelated memes.
    least_implied: float = 0.5
    # Set by training: the entities that a text may imply, and the number of memes for each name.
    topics: tuple[str, ...] = ()
    familiar: dict[str, int] = field(default_factory=dict)
    # The factor on a caption's scores, as it lists scenery too. Training with captions overrides it.
    caption_share: float = 0.035


class EntityExtractor(TrainedComponent):
    part, config_type = "entities", EntityExtractorConfig
    implies: Tensor

    def __init__(self, config: EntityExtractorConfig) -> None:
        super().__init__(config)
        self.hidden = nn.Linear(2 * config.embedder_width + FEATURE_COUNT, config.width)
        self.score = nn.Sequential(nn.GELU(), nn.Dropout(0.3), nn.Linear(config.width, 1))
        # For each topic, a logistic regression on the text's embedding: weights and a bias.
        implies = torch.zeros(len(config.topics), config.embedder_width + 1)
        self.register_buffer("implies", implies, persistent=bool(config.topics))
        self.vocabulary = EntityVocabulary(config.familiar)

    def forward(self, features: Tensor) -> Tensor:
        """Map `CandidateSet.features` to logits, [candidates]."""
        return self.score(self.hidden(features.to(self.hidden.weight.device))).squeeze(1)

    def _propose_topics(self, text: CandidateSet) -> Iterator[_Proposal]:
        if len(text.text.split()) < MIN_TOPIC_WORDS:
            return
        embedding = self.implies.new_tensor(text.text_embedding)
        probabilities = (self.implies[:, :-1] @ embedding + self.implies[:, -1]).sigmoid()
        first_words = {
            candidate.name.split()[0].lower()
            for candidate in text.candidates
            if len(candidate.positions) == 2
        }
        for probability, topic in zip(probabilities.tolist(), self.config.topics, strict=True):
            first_word, *other_words = topic.lower().split()
            # A text about Joe Rogan has nearly the embedding of one about Joe Biden.
            if probability >= self.config.least_implied and not (other_words and first_word in first_words):
                yield _Proposal(probability, topic)

    def _propose_mentions(
        self, source: NodeKind, candidate_set: CandidateSet, added_names: Sequence[str]
    ) -> Iterator[_Proposal]:
        def get_locations(positions: range) -> frozenset[tuple[NodeKind, int]]:
            return frozenset((source, position) for position in positions)

        for name, positions in _find_added_names(candidate_set.text, added_names):
            yield _Proposal(1, name, get_locations(positions))
        scores = (self.config.caption_share if source == NodeKind.CAPTION else 1) * self(
            candidate_set.features
        ).sigmoid()
        for score, candidate, embedding in zip(
            scores.tolist(), candidate_set.candidates, candidate_set.name_embeddings, strict=True
        ):
            if score >= MIN_FUZZY_SCORE or not candidate.is_fuzzy_match:
                yield _Proposal(score, candidate.name, get_locations(candidate.positions), embedding)

    def extract_entities(
        self, memes: Sequence[ExtractionInput], added_names: Sequence[str], embedder: SentenceEmbedder
    ) -> list[list[str]]:
        """Return each meme's entity names, most confident first. `added_names` always match."""
        candidate_sets, name_lists = (
            build_candidates([meme[:2] for meme in memes], self.vocabulary, embedder),
            [],
        )
        for meme, (text, caption) in zip(memes, candidate_sets, strict=True):
            # A captioner may identify a face, which only the list of public figures may do.
            capitalised = {
                (NodeKind.CAPTION, position)
                for position, word in enumerate(split_words(meme.caption))
                if not word.islower()
            }
            proposals = [_Proposal(1, meme.pictured)] if meme.pictured else []
            proposals += [
                *self._propose_mentions(NodeKind.TEXT, text, added_names),
                *self._propose_topics(text),
            ]
            proposals += [
                proposal
                for proposal in self._propose_mentions(NodeKind.CAPTION, caption, added_names)
                if not capitalised & proposal.locations
            ]
            name_lists.append(_select_names(proposals))
        return name_lists
