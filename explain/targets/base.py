"""The interface through which an attribution method reads one model output for one meme."""

import math
from abc import ABC, abstractmethod
from collections.abc import Callable, Sequence
from functools import cached_property
from itertools import compress
from typing import NamedTuple

import torch
from captum.attr import FeatureAblation
from memedesk.core.encoders.clip import ClipEncoder
from memedesk.core.knowledge.working_graph import WorkingGraph
from memedesk.core.progress import ProgressCallback
from PIL import Image
from torch import Tensor

HEAD_STEPS = 16
WordAttributions = dict[int, float]  # by the position of a word


class ModalityAttributions(NamedTuple):
    """The parts sum to the logit's difference from that of the baseline input."""

    patches: Tensor  # [tokens]
    words: float
    nodes: Tensor  # [nodes of `graph`]


class AttributionTarget(ABC):
    """A logit as a differentiable function of one meme's inputs.

    Args:
        patches: The tokens that `clip` gave for `image`, [tokens, width], or None without an image.
    """

    graph: WorkingGraph

    def __init__(self, clip: ClipEncoder, image: Image.Image | None, patches: Tensor | None) -> None:
        self.clip, self.image = clip, image
        self.patches = clip.baseline_patches if patches is None else patches[None]
        self.grid_size = math.isqrt(self.patches.shape[1])

    @abstractmethod
    def score_patches(self, patches: Tensor) -> Tensor:
        """Return the logits, [rows], with `patches`, [rows, tokens, width], in place of the image's."""

    def score_pixels(self, pixels: Tensor) -> Tensor:
        """Return the logits, [rows], with `pixels`, [rows, 3, height, width], in place of the image's."""
        return self.score_patches(self.clip.encode_pixels(pixels))

    def wrap_with_progress(
        self, on_progress: ProgressCallback, pass_count: int
    ) -> Callable[[Tensor], Tensor]:
        """Return `score_pixels`, reporting its progress towards `pass_count` passes through the tower."""
        done_count = 0

        def forward(pixels: Tensor) -> Tensor:
            nonlocal done_count
            on_progress("Explaining", done_count, pass_count)
            done_count += len(pixels)
            return self.score_pixels(pixels)

        return forward

    @property
    def pixels(self) -> Tensor:
        return self.clip.baseline_pixels if self.image is None else self.clip.preprocess_images([self.image])

    def reshape_to_grid(self, tokens: Tensor) -> Tensor:
        """Reshape [tokens] to [side, side], dropping any class tokens."""
        return tokens[-(self.grid_size**2) :].reshape(self.grid_size, self.grid_size)

    def pool_pixels_to_grid(self, weights: Tensor) -> Tensor:
        """Sum `weights`, [1, channels, height, width], over each patch, to [side, side]."""
        means = torch.nn.functional.adaptive_avg_pool2d(
            weights.sum(dim=1).float(), (self.grid_size, self.grid_size)
        )[0]
        return means * weights[0, 0].numel() / self.grid_size**2

    @cached_property
    @abstractmethod
    def attributions(self) -> ModalityAttributions:
        """Integrated Gradients from the baseline input, at the encoders' outputs."""

    @abstractmethod
    def attribute_words(self) -> tuple[WordAttributions, WordAttributions]:
        """Return the attributions of the text's and of the caption's words that an encoder read."""

    @abstractmethod
    def find_decisive_name(self, text_weights: Sequence[float | None]) -> str | None:
        """Return the name of the entity that alone decides the output, if there is one."""


def compute_deletion_attributions(
    words: Sequence[str], score_texts: Callable[[list[str]], Tensor], max_deletions: int
) -> WordAttributions:
    """Return the drop in the logit when each word is deleted, which a backbone's gradients track poorly.

    Args:
        score_texts: Maps texts to their logits, [texts].
        max_deletions: With more words than this, adjacent ones are deleted together and divide the drop.
    """
    if not words:
        return {}
    groups = torch.arange(len(words)) * min(max_deletions, len(words)) // len(words)

    def forward(masks: Tensor) -> Tensor:
        return score_texts([" ".join(compress(words, row)) for row in masks.tolist()]).cpu()

    drops = FeatureAblation(forward).attribute(
        torch.ones(1, len(words)), feature_mask=groups[None], perturbations_per_eval=max_deletions
    )
    return dict(enumerate((drops[0] / groups.bincount()[groups]).tolist()))
