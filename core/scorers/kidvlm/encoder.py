"""The frozen models that turn a meme into KID-VLM's inputs, for serving and for training alike."""

from collections.abc import Sequence
from functools import cached_property

import torch
from memedesk.core.encoders.clip import ClipEncoder
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.knowledge.graph import KnowledgeGraph
from memedesk.core.knowledge.relevance import PerplexityScorer, score_by_cosine
from memedesk.core.knowledge.working_graph import WorkingGraphBuilder
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.inputs import HarmInput
from memedesk.core.text.words import collapse_whitespace
from torch import Tensor


class HarmEncoder:
    def __init__(
        self,
        config: KidVlmConfig,
        clip: ClipEncoder,
        embedder: SentenceEmbedder,
        hostility_classifier: HostilityClassifier,
    ) -> None:
        self.clip, self.embedder, self.hostility_classifier = clip, embedder, hostility_classifier
        relevance = (
            PerplexityScorer(config.perplexity_model) if config.relevance == "perplexity" else score_by_cosine
        )
        self.graph_builder = WorkingGraphBuilder(
            embedder, config.nodes if config.infusion else 0, config.hops, relevance
        )

    def embed_sentences(self, texts: Sequence[str]) -> Tensor:
        """Return sentence embeddings on the CPU, [texts, embedder width]."""
        # A cased sentence model would tokenize a meme's capitals as different words.
        return torch.from_numpy(
            self.embedder.embed_sentences([collapse_whitespace(text.lower()) for text in texts])
        ).float()

    def encode_texts(self, texts: Sequence[str]) -> dict[str, Tensor]:
        """Return the fields of a `HarmBatch` that depend on the text alone."""
        return self._build_text_features(texts, self.clip.encode_texts(texts))

    @cached_property
    def baseline_text_features(self) -> dict[str, Tensor]:
        """The features of an empty text, from which attributions are measured."""
        with torch.no_grad():
            return self.encode_texts([""])

    def build_inputs(
        self,
        patches: Sequence[Tensor | None],
        texts: Sequence[str],
        captions: Sequence[str],
        graph: KnowledgeGraph,
    ) -> list[HarmInput]:
        """Return each meme's input. Its `patches` are [tokens, patch width], or None without an image."""
        image_embeddings = self.clip.pool_optional_patches(patches)
        return self.assemble_inputs(image_embeddings, self.clip.encode_texts(texts), texts, captions, graph)

    def assemble_inputs(
        self,
        image_embeddings: Sequence[Tensor | None],
        text_embeddings: Tensor,
        texts: Sequence[str],
        captions: Sequence[str],
        graph: KnowledgeGraph,
    ) -> list[HarmInput]:
        """Like `build_inputs`, from embeddings that `self.clip` has already computed."""
        text_features = self._build_text_features(texts, text_embeddings)
        graphs = self.graph_builder.build_graphs(zip(texts, captions, strict=True), graph)
        return [
            HarmInput(
                image=torch.zeros_like(text_embeddings[0]) if image is None else image,
                graph=graphs[index],
                **{name: rows[index] for name, rows in text_features.items()},
            )
            for index, image in enumerate(image_embeddings)
        ]

    def _build_text_features(self, texts: Sequence[str], text_embeddings: Tensor) -> dict[str, Tensor]:
        return {
            "text": text_embeddings,
            "sentence_embedding": self.embed_sentences(texts).to(get_device()),
            "hostility_logits": self.hostility_classifier.classify_texts(texts),
        }
