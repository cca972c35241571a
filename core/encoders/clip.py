"""The frozen towers of any open_clip model."""

from collections.abc import Callable, Sequence
from contextvars import ContextVar
from functools import cached_property
from typing import Any

import open_clip
import torch
from memedesk.core.encoders.towers import create_tower_adapter
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.runtime.model_references import normalize_reference
from memedesk.core.text.words import collapse_whitespace
from PIL import Image
from torch import Tensor, nn
from torch.nn.functional import normalize

# Per thread, since one thread may explain a text while another encodes one.
_embedding_override: ContextVar[Tensor | None] = ContextVar("embedding_override", default=None)


def map_non_null[Item](
    encode: Callable[[list[Item]], Tensor], items: Sequence[Item | None]
) -> list[Tensor | None]:
    """Apply `encode` to the items that are not None, as one batch. None maps to None."""
    present = [item for item in items if item is not None]
    encoded = iter(encode(present) if present else ())
    return [None if item is None else next(encoded) for item in items]


class ClipEncoder:
    """The image and text towers. Outputs are float32, whatever precision the towers run in."""

    def __init__(self, name: str, on_progress: ProgressCallback = ignore_progress) -> None:
        source = "local-dir:" + fetch_model(name, on_progress)
        on_progress(f"Loading {name}", 0, 0)
        # A centre crop would cut off a meme's text, and its heat map would not cover the image.
        loaded: Any = open_clip.create_model_from_pretrained(source, image_resize_mode="squash")
        self.model, self.preprocess = loaded
        self.model.to(get_device(), get_inference_dtype()).eval().requires_grad_(False)
        self.name, self.tower = normalize_reference(name), create_tower_adapter(self.model.visual)
        self.tokenizer: Any = open_clip.get_tokenizer(source)
        tables = [module for module in self.model.modules() if isinstance(module, nn.Embedding)]
        self.token_embedding = max(tables, key=lambda table: table.num_embeddings)
        self.token_embedding.register_forward_hook(lambda *_: _embedding_override.get())

    def preprocess_images(self, images: Sequence[Image.Image]) -> Tensor:
        """Return normalized pixels, [images, 3, height, width]."""
        return torch.stack([self.preprocess(image) for image in images]).to(get_device())

    def encode_pixels(self, pixels: Tensor) -> Tensor:
        """Like `encode_patches`, from the result of `preprocess_images`."""
        return self.tower.encode_patches(pixels.to(get_inference_dtype())).float()

    def encode_patches(self, images: Sequence[Image.Image]) -> Tensor:
        """Return [images, tokens, patch width]: any class tokens, then the patches row by row."""
        return self.encode_pixels(self.preprocess_images(images))

    def pool_optional_patches(self, patches: Sequence[Tensor | None]) -> list[Tensor | None]:
        """Like `pool_patches`, with None for a meme without an image."""
        return map_non_null(lambda present: self.pool_patches(torch.stack(present)), patches)

    def pool_patches(self, patches: Tensor) -> Tensor:
        """Map [images, tokens, patch width] to unit vectors, [images, width]."""
        return normalize(
            self.tower.pool_patches(patches.to(get_device(), get_inference_dtype())).float(), dim=-1
        )

    @cached_property
    def baseline_pixels(self) -> Tensor:
        """A grey image, from which attributions are measured."""
        return self.preprocess_images([Image.new("RGB", (64, 64), "grey")])

    @cached_property
    def baseline_patches(self) -> Tensor:
        return self.encode_pixels(self.baseline_pixels)

    @property
    def patch_width(self) -> int:
        return self.baseline_patches.shape[2]

    @property
    def width(self) -> int:
        return self.pool_patches(self.baseline_patches).shape[1]

    def tokenize_texts(self, texts: Sequence[str]) -> Tensor:
        """Return token ids, [texts, context length]."""
        return self.tokenizer([*map(collapse_whitespace, texts)]).to(get_device())

    def embed_tokens(self, ids: Tensor) -> Tensor:
        """Map `ids`, [texts, tokens], to float32 input embeddings, [texts, tokens, width]."""
        return self.token_embedding(ids).float()

    def encode_ids(self, ids: Tensor, token_embeddings: Tensor | None = None) -> Tensor:
        """Return unit vectors, [texts, width]. `token_embeddings` replaces those of `ids`."""
        reset_token = _embedding_override.set(
            None if token_embeddings is None else token_embeddings.to(get_inference_dtype())
        )
        try:
            return normalize(self.model.encode_text(ids).float(), dim=-1)
        finally:
            _embedding_override.reset(reset_token)

    def encode_texts(self, texts: Sequence[str]) -> Tensor:
        """Return unit vectors, [texts, width]."""
        return self.encode_ids(self.tokenize_texts(texts))

    def map_tokens_to_words(self, words: Sequence[str]) -> list[int]:
        """Return each token's word index, or -1: that of the shortest prefix that yields the token."""
        prefixes = self.tokenize_texts([" ".join(words[:count]) for count in range(len(words) + 1)])
        is_matching = (prefixes == prefixes[-1]).cumprod(dim=1)
        return (is_matching.argmax(dim=0) - 1).tolist()
