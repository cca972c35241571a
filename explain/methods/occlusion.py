"""The drop in the logit when a square of the image is filled with grey."""

import math

from captum.attr import Occlusion
from memedesk.core.progress import ProgressCallback
from memedesk.explain.targets.base import AttributionTarget
from torch import Tensor

SQUARES_PER_SIDE = 7


def compute_heat_map(target: AttributionTarget, on_progress: ProgressCallback) -> Tensor:
    """Return signed logit drops, [side, side]. Each square's drop is divided among its patches."""
    pixels = target.pixels
    square = (3, *(math.ceil(length / SQUARES_PER_SIDE) for length in pixels.shape[2:]))
    drops = Occlusion(target.wrap_with_progress(on_progress, SQUARES_PER_SIDE**2 + 1)).attribute(
        pixels, square, square, target.clip.baseline_pixels, perturbations_per_eval=SQUARES_PER_SIDE
    )
    # Captum gives each pixel the drop of its whole square.
    return target.pool_pixels_to_grid(drops / math.prod(square))
