"""The vectors by which memes are compared. Importing this module loads no torch."""

from dataclasses import dataclass

import numpy as np


@dataclass(frozen=True)
class Embeddings:
    """A meme's unit vectors. Only those of the same `encoder` are comparable."""

    encoder: str
    image: np.ndarray  # [width], float32; zeros if the meme has no image
    text: np.ndarray  # [width], float32

    def compute_similarity(self, other: Embeddings) -> float:
        """Return the mean of the image and the text cosine similarity."""
        return float(self.image @ other.image + self.text @ other.text) / 2
