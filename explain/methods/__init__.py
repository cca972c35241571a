"""Heat map methods. To add one, write a module here with `compute_heat_map`, and add it to `METHODS`."""

from collections.abc import Callable
from importlib import import_module
from typing import TYPE_CHECKING

from memedesk.core.errors import MemeDeskError
from memedesk.core.progress import ProgressCallback

if TYPE_CHECKING:
    from memedesk.explain.targets.base import AttributionTarget
    from torch import Tensor

DEFAULT_METHOD = "patch_gradients"
METHODS = {
    DEFAULT_METHOD: "Patch gradients",
    "attention": "Attention",
    "pixel_gradients": "Pixel gradients",
    "occlusion": "Occlusion",
}
UNSIGNED_METHODS = {"attention"}  # Their weights are non-negative fractions, without a direction.


def load_method(name: str) -> Callable[[AttributionTarget, ProgressCallback], Tensor]:
    """Return the function that computes the method's weight for each patch, [rows, columns].

    Raises:
        MemeDeskError: `name` is not in `METHODS`.
    """
    if name not in METHODS:
        raise MemeDeskError(f"There is no method {name}. The methods are {', '.join(METHODS)}.")
    return import_module(f"{__name__}.{name}").compute_heat_map
