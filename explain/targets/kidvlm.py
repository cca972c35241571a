"""Attribution of KID-VLM's harm logit."""

from collections.abc import Sequence
from functools import cached_property
from typing import Any

import torch
from captum.attr import IntegratedGradients
from memedesk.core.analyzer import Analysis
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.core.roles.names import canonicalize_name, get_phrase_name
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.hostility import HOSTILE_LOGIT
from memedesk.core.scorers.kidvlm.inputs import HarmBatch, HarmInput
from memedesk.core.scorers.kidvlm.scorer import KidVlmScorer
from memedesk.core.text.words import extract_phrases, split_words
from memedesk.explain.summary import MIN_WORD_ATTRIBUTION
from memedesk.explain.targets.base import (
    HEAD_STEPS,
    AttributionTarget,
    ModalityAttributions,
    WordAttributions,
    compute_deletion_attributions,
)
from torch import Tensor

TOWER_STEPS = 2  # Each is a forward and a backward pass through the text tower.
MAX_DELETIONS = 24
MIN_DECISIVE_ATTRIBUTION = 0.25  # logits
HOSTILITY_DELTA = 3.0  # The expected change in the hostility logits when a word is deleted.


class KidVlmTarget(AttributionTarget):
    def __init__(self, scorer: KidVlmScorer, analysis: Analysis) -> None:
        self.model, self.encoder = scorer.model, scorer.encoder
        super().__init__(self.encoder.clip, analysis.image, analysis.patches[self.encoder.clip])
        self.text_baselines = self.encoder.baseline_text_features
        self.harm_input: HarmInput = analysis.harm_input
        self.prediction = analysis.prediction
        self.graph, self.batch = self.harm_input.graph, HarmBatch.from_inputs([self.harm_input], get_device())
        self.batch_fields = self.batch._asdict()
        self.knowledge = self.model.encode_graphs(self.batch)

    def compute_logits(self, knowledge: Tensor | None = None, **overrides: Tensor) -> Tensor:
        """Return one logit for each row of `overrides`, which replace fields of the meme's `HarmBatch`."""
        row_count = len(next(iter(overrides.values())))
        fields = {
            name: self.batch_fields[name].expand(row_count, -1) for name in ("image", *self.text_baselines)
        }
        knowledge = self.knowledge.expand(row_count, -1, -1) if knowledge is None else knowledge
        return self.model(self.batch._replace(**fields | overrides), knowledge=knowledge).harm

    def _embed_patches(self, patches: Tensor) -> Tensor:
        return self.clip.pool_patches(patches) * (self.image is not None)

    def score_patches(self, patches: Tensor) -> Tensor:
        """Return harm logits, [rows]. The text inputs and the graph are held constant."""
        return self.compute_logits(image=self._embed_patches(patches))

    @cached_property
    def attributions(self) -> ModalityAttributions:
        def forward(patches: Tensor, nodes: Tensor, *text_features: Tensor) -> Tensor:
            graphs = HarmBatch.from_inputs([self.harm_input] * len(nodes), get_device())._replace(
                nodes=nodes.flatten(0, 1)
            )
            overrides = dict(zip(self.text_baselines, text_features, strict=True))
            logits = self.compute_logits(
                self.model.encode_graphs(graphs), image=self._embed_patches(patches), **overrides
            )
            # Captum needs a gradient for every input, but a config may omit the graph or the classifier.
            return logits + 0 * sum(part.sum() for part in (nodes, *text_features))

        inputs = (
            self.patches,
            self.batch.nodes[None],
            *(self.batch_fields[name] for name in self.text_baselines),
        )
        baselines = (self.clip.baseline_patches, 0, *self.text_baselines.values())
        attributions: Any = IntegratedGradients(forward).attribute(inputs, baselines, n_steps=HEAD_STEPS)
        patches, nodes, *text_features = (part[0].detach().cpu() for part in attributions)
        return ModalityAttributions(
            patches.sum(dim=1), sum(float(part.sum()) for part in text_features), nodes.sum(dim=1)
        )

    def attribute_words(self) -> tuple[WordAttributions, WordAttributions]:
        """The caption's attributions are empty: it reaches the verdict only through the graph."""
        words, classifier = split_words(self.prediction.text), self.encoder.hostility_classifier
        words = words[: max(classifier.tokenize(" ".join(words))[1], default=-1) + 1]
        uses_hostility = self._depends_on_hostility()

        def score_texts(texts: list[str]) -> Tensor:
            hostility = {"hostility_logits": classifier.classify_texts(texts)} if uses_hostility else {}
            return self.compute_logits(
                sentence_embedding=self.encoder.embed_sentences(texts).to(get_device()), **hostility
            )

        weights = compute_deletion_attributions(words, score_texts, MAX_DELETIONS)
        for position, weight in self._attribute_text_tower(words) if words else ():
            if position >= 0:
                weights[position] += weight
        return weights, {}

    def _depends_on_hostility(self) -> bool:
        """Most verdicts ignore the hostility classifier, whose pass per word costs more than the rest."""
        deltas = torch.cartesian_prod(
            *[torch.tensor([0, -HOSTILITY_DELTA, HOSTILITY_DELTA], device=get_device())] * 2
        )
        logits = self.compute_logits(hostility_logits=self.batch.hostility_logits + deltas)
        return bool((logits - logits[0]).abs().max() > MIN_WORD_ATTRIBUTION)

    def _attribute_text_tower(self, words: list[str]) -> list[tuple[int, float]]:
        clip = self.clip
        ids = clip.tokenize_texts([self.prediction.text])

        def forward(tokens: Tensor) -> Tensor:
            return self.compute_logits(text=clip.encode_ids(ids.expand(len(tokens), -1), tokens))

        baselines = clip.embed_tokens(clip.tokenize_texts([""]))
        attributions: Any = IntegratedGradients(forward).attribute(
            clip.embed_tokens(ids), baselines, n_steps=TOWER_STEPS
        )
        return list(zip(clip.map_tokens_to_words(words), attributions[0].sum(dim=1).tolist(), strict=True))

    def find_decisive_name(self, text_weights: Sequence[float | None]) -> str | None:
        """For a harmful verdict on a text that is not hostile: a name that outweighs all other words."""
        if (
            self.prediction.harm.label != Verdict.HARMFUL
            or self.harm_input.hostility_logits[HOSTILE_LOGIT] > 0
        ):
            return None
        positive_weights = torch.tensor([max(0, weight or 0) for weight in text_weights])
        for entity in self.prediction.entities:
            key = normalize_entity_name(canonicalize_name(entity.name))
            mentions = [
                phrase
                for phrase in extract_phrases(self.prediction.text)
                if normalize_entity_name(get_phrase_name(phrase)) == key
            ]
            weight = positive_weights[
                list({position for phrase in mentions for position in phrase.positions})
            ].sum()
            if weight > max(MIN_DECISIVE_ATTRIBUTION, positive_weights.sum() / 2):
                return entity.name
        return None
