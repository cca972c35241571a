"""Integrated Gradients on the pixels, from a grey image."""

from typing import Any

from captum.attr import IntegratedGradients
from memedesk.core.progress import ProgressCallback
from memedesk.explain.targets.base import AttributionTarget
from torch import Tensor

STEPS, STEPS_PER_BATCH = 50, 5


def compute_heat_map(target: AttributionTarget, on_progress: ProgressCallback, steps: int = STEPS) -> Tensor:
    """Return signed attributions summed per patch, [side, side], from `steps` integration steps."""
    attributions: Any = IntegratedGradients(target.wrap_with_progress(on_progress, steps)).attribute(
        target.pixels, target.clip.baseline_pixels, n_steps=steps, internal_batch_size=STEPS_PER_BATCH
    )
    return target.pool_pixels_to_grid(attributions)
