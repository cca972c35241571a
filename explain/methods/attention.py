"""The attention of the image tower's pooling. It is unsigned, and the same for every target."""

from collections.abc import Callable
from typing import Any

from memedesk.core.errors import MemeDeskError
from memedesk.core.progress import ProgressCallback
from memedesk.explain.targets.base import AttributionTarget
from torch import Tensor
from torch.nn.functional import scaled_dot_product_attention
from torch.overrides import TorchFunctionMode


class _AttentionRecorder(TorchFunctionMode):
    """Recomputes the weights of fused attention, which never materializes them, from its arguments."""

    weights: Tensor | None = None

    def __torch_function__(self, func: Callable, types: Any, args: Any = (), kwargs: Any = None) -> Any:
        if func is scaled_dot_product_attention:
            query, keys = args[0][0, :, :1].float(), args[1][0].float()  # [heads, tokens, width]
            self.weights = (query @ keys.mT / keys.shape[2] ** 0.5).softmax(dim=2).mean(dim=(0, 1))
        return func(*args, **kwargs or {})


def compute_heat_map(target: AttributionTarget, on_progress: ProgressCallback) -> Tensor:
    """Return attention weights, [side, side]. Raise `MemeDeskError` without attention pooling."""
    recorder = _AttentionRecorder()
    with recorder:
        target.clip.pool_patches(target.patches)
    if recorder.weights is None:
        raise MemeDeskError(f"The image tower of {target.clip.name} does not pool by attention.")
    return target.reshape_to_grid(recorder.weights)
