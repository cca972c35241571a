"""A batch of decoded memes whose CLIP features are computed once, however many models read them."""

from collections.abc import Sequence

from memedesk.core.encoders.clip import ClipEncoder, map_non_null
from PIL import Image
from torch import Tensor


class MemeBatch:
    """Parallel sequences with one item per meme. A missing image is None; a missing text or caption, ""."""

    def __init__(
        self, images: Sequence[Image.Image | None], texts: Sequence[str], captions: Sequence[str]
    ) -> None:
        self.images, self.texts, self.captions = images, texts, captions
        self._patches: dict[ClipEncoder, list[Tensor | None]] = {}
        self._image_embeddings: dict[ClipEncoder, list[Tensor | None]] = {}
        self._text_embeddings: dict[ClipEncoder, Tensor] = {}

    def encode_patches(self, clip: ClipEncoder) -> list[Tensor | None]:
        """Return each image's patch tokens, [tokens, patch width]."""
        if clip not in self._patches:
            self._patches[clip] = map_non_null(clip.encode_patches, self.images)
        return self._patches[clip]

    def embed_images(self, clip: ClipEncoder) -> list[Tensor | None]:
        """Return each image's unit vector, [width]."""
        if clip not in self._image_embeddings:
            self._image_embeddings[clip] = clip.pool_optional_patches(self.encode_patches(clip))
        return self._image_embeddings[clip]

    def embed_texts(self, clip: ClipEncoder) -> Tensor:
        """Return the texts' unit vectors, [memes, width]."""
        if clip not in self._text_embeddings:
            self._text_embeddings[clip] = clip.encode_texts(self.texts)
        return self._text_embeddings[clip]

    def get_patches(self, index: int) -> dict[ClipEncoder, Tensor | None]:
        """Return the patch tokens of the meme at `index` from each encoder that has read the batch."""
        return {clip: patches[index] for clip, patches in self._patches.items()}
