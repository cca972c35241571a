"""A logistic regression on the image embedding, and on kernel features of the image and the text."""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize

KERNEL_GAMMA = 3


class KernelFeatures(nn.Module):
    """A Gaussian kernel with each landmark, the mean direction of a cluster of training memes."""

    centre: Tensor
    landmarks: Tensor

    def __init__(self, width: int, count: int) -> None:
        super().__init__()
        self.register_buffer("centre", torch.zeros(width))
        self.register_buffer("landmarks", torch.zeros(count, width))

    def normalize_inputs(self, vectors: Tensor) -> Tensor:
        """Subtract `centre` from `vectors`, [memes, width], and scale each row to unit length."""
        return normalize(vectors - self.centre, dim=1)

    @staticmethod
    def apply_kernel(cosines: Tensor) -> Tensor:
        """Map cosines elementwise to similarities in (0, 1]. A cosine of 1 gives 1."""
        return (KERNEL_GAMMA * (cosines - 1)).exp()

    def forward(self, vectors: Tensor) -> Tensor:
        """Map `vectors`, [memes, width], to similarities, [memes, landmarks]."""
        return self.apply_kernel(self.normalize_inputs(vectors) @ self.landmarks.T)  # [memes, landmarks]


class Probe(nn.Module):
    """Fitted outside the training loop. Until then its logit is zero."""

    weight: Tensor
    bias: Tensor

    def __init__(self, clip_width: int, embedder_width: int, landmark_count: int) -> None:
        super().__init__()
        self.picture, self.text = (
            KernelFeatures(clip_width, landmark_count),
            KernelFeatures(embedder_width, landmark_count),
        )
        self.register_buffer("weight", torch.zeros(clip_width + 2 * landmark_count))
        self.register_buffer("bias", torch.zeros(1))

    def build_features(self, image: Tensor, sentence_embedding: Tensor) -> Tensor:
        """Return [memes, clip width + 2 * landmarks]."""
        return torch.cat([image, self.picture(image), self.text(sentence_embedding)], dim=1)

    def forward(self, image: Tensor, sentence_embedding: Tensor) -> Tensor:
        """Return the logits, [memes]."""
        # Its terms are large and nearly cancel, which half precision cannot hold.
        with torch.autocast(image.device.type, enabled=False):
            return self.build_features(image, sentence_embedding) @ self.weight + self.bias
