"""Sentence embeddings of concepts and memes, for relevance and as node features."""

from collections.abc import Sequence
from itertools import batched
from pathlib import Path
from typing import Any

import numpy as np
import torch
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.cache import DiskCache
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.runtime.model_references import pin_reference
from sentence_transformers import SentenceTransformer
from torch.nn.functional import normalize


class SentenceEmbedder:
    """A sentence-transformers model. Embeddings are float16 unit vectors."""

    def __init__(
        self, name: str, cache_directory: Path, on_progress: ProgressCallback = ignore_progress
    ) -> None:
        self.model = SentenceTransformer(fetch_model(name, on_progress), device=str(get_device()))
        self.model.to(get_inference_dtype())
        self.width: int = self.embed_sentences([""]).shape[1]
        self.concept_cache = DiskCache(cache_directory / "features", "concepts", pin_reference(name))

    def embed_sentences(self, texts: Sequence[str]) -> np.ndarray:
        """Return [texts, width]. Never cached, because these are users' texts."""
        if not texts:
            return np.zeros((0, self.width), np.float16)
        rows = self.model.encode(list(texts), batch_size=128, convert_to_tensor=True, show_progress_bar=False)
        return normalize(rows.float()).half().numpy(force=True)

    @torch.no_grad()
    def embed_words(self, texts: Sequence[list[str]]) -> list[np.ndarray]:
        """Return each text's contextual word embeddings, [words, width]. A dropped word is zeros."""
        embeddings: dict[int, np.ndarray] = {}
        encoder: Any = self.model.transformers_model
        by_length = sorted((row for row, words in enumerate(texts) if words), key=lambda row: len(texts[row]))
        for rows in batched(by_length, 16, strict=False):
            tokens = self.model.tokenizer(
                [texts[row] for row in rows],
                is_split_into_words=True,
                padding=True,
                truncation=True,
                return_tensors="pt",
            )
            states = encoder(**tokens.to(get_device())).last_hidden_state.float().cpu()
            for batch_index, row in enumerate(rows):
                word_indices = torch.tensor(
                    [-1 if word is None else word for word in tokens.word_ids(batch_index)]
                )
                word_masks = word_indices == torch.arange(len(texts[row]))[:, None]
                embeddings[row] = normalize(word_masks.float() @ states[batch_index]).half().numpy()
        return [embeddings.get(row, self.embed_sentences([])) for row in range(len(texts))]

    def embed_concepts(self, concepts: Sequence[str]) -> np.ndarray:
        """Return [concepts, width], from the disk cache where possible."""
        if not concepts:
            return self.embed_sentences([])
        return self.concept_cache.get_or_compute_arrays(
            [concept.replace("_", " ") for concept in concepts], self.embed_sentences, 4096
        )
