"""Integrated Gradients at the tokens that enter the pooling head, which spares the tower a backward pass."""

from memedesk.core.progress import ProgressCallback
from memedesk.explain.methods import pixel_gradients
from memedesk.explain.targets.base import AttributionTarget
from torch import Tensor

FALLBACK_STEPS = 8


def compute_heat_map(target: AttributionTarget, on_progress: ProgressCallback) -> Tensor:
    """Return signed attributions, [side, side]. Falls back to pixels unless `pools_patches` is set."""
    if not target.clip.tower.pools_patches:
        return pixel_gradients.compute_heat_map(target, on_progress, FALLBACK_STEPS)
    return target.reshape_to_grid(target.attributions.patches)
