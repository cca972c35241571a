"""The paper's two scores of a concept's relevance to a meme. Scores lie between -1 and 1."""

from collections import defaultdict
from collections.abc import Callable, Sequence
from typing import Any

import numpy as np
import torch
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.runtime.hub import fetch_model
from transformers import AutoModelForMaskedLM, AutoTokenizer

# Maps the meme's text, the concepts, and each concept's cosine with that text to scores, [concepts].
RelevanceScorer = Callable[[str, Sequence[str], np.ndarray], np.ndarray]
CONTEXT_TOKENS, CONCEPT_TOKENS = 128, 6


def score_by_cosine(context: str, concepts: Sequence[str], cosines: np.ndarray) -> np.ndarray:
    """Return `cosines`, [concepts], unchanged. `context` and `concepts` are unused."""
    return cosines


class PerplexityScorer:
    """Equation 2: the inverse of a masked language model's loss on the concept after the meme's text."""

    def __init__(self, name: str) -> None:
        directory = fetch_model(name)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(directory)
        self.model = AutoModelForMaskedLM.from_pretrained(
            directory, dtype=get_inference_dtype(), device_map=get_device()
        )

    def _tokenize_texts(self, texts: Sequence[str], max_tokens: int) -> list[list[int]]:
        return self.tokenizer(
            texts, add_special_tokens=False, truncation=True, max_length=max_tokens
        ).input_ids

    @torch.no_grad()
    def __call__(self, context: str, concepts: Sequence[str], cosines: np.ndarray) -> np.ndarray:
        if not concepts:
            return cosines
        tokenizer, concept_ids = (
            self.tokenizer,
            self._tokenize_texts([f" {concept}" for concept in concepts], CONCEPT_TOKENS),
        )
        prefix_ids = [
            tokenizer.cls_token_id,
            *self._tokenize_texts([f"{context} This is about"], CONTEXT_TOKENS)[0],
        ]
        by_length = defaultdict(list)
        for position, ids in enumerate(concept_ids):
            by_length[len(ids)].append(position)
        losses = np.zeros(len(concepts), np.float32)
        # All concepts of one token count have the same masked input, so they share a pass.
        for length, positions in by_length.items():
            ids = torch.tensor([[*prefix_ids, *[tokenizer.mask_token_id] * length, tokenizer.sep_token_id]])
            log_probabilities = (
                self.model(ids.to(get_device())).logits[0, len(prefix_ids) : -1].float().log_softmax(1).cpu()
            )
            target_ids = torch.tensor([concept_ids[position] for position in positions])
            losses[positions] = -log_probabilities.gather(1, target_ids.T).mean(dim=0).numpy()
        return losses.min() / losses.clip(1e-6)
