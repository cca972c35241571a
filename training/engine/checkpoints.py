"""Saves and restores a run's state after an epoch."""

from pathlib import Path

import torch
from memedesk.core.runtime.files import write_file_atomically
from memedesk.core.runtime.permissions import restrict_directory
from memedesk.core.weights.component import TrainedComponent
from safetensors.torch import load_file, save_file
from torch import Tensor


def save_checkpoint(
    path: Path,
    model: TrainedComponent,
    optimizer: torch.optim.AdamW,
    scores: list[float],
    best_state: dict[str, Tensor],
) -> None:
    """Atomically write the model's and optimizer's state, each epoch's score, and the best state so far."""
    groups = {"last": model.get_trained_state(), "best": best_state, **optimizer.state_dict()["state"]}
    tensors = {
        f"{group}/{name}": tensor.cpu() for group, state in groups.items() for name, tensor in state.items()
    }
    with write_file_atomically(path) as temporary_path:
        save_file(tensors | {"epochs/scores": torch.tensor(scores, dtype=torch.float64)}, temporary_path)
    restrict_directory(path.parent, r"\w+-[0-9a-f]{16}\.safetensors")


def load_checkpoint(
    path: Path, model: TrainedComponent, optimizer: torch.optim.AdamW
) -> tuple[list[float], dict[str, Tensor]]:
    """Restore `model` and `optimizer` in place. Return each epoch's score, and the best state so far."""
    groups: dict[str, dict[str, Tensor]] = {}
    for key, tensor in load_file(path).items():
        group, name = key.split("/")
        groups.setdefault(group, {})[name] = tensor.clone()
    model.load_trained_state(groups["last"])
    optimizer_state = {int(group): state for group, state in groups.items() if group.isdigit()}
    optimizer.load_state_dict(optimizer.state_dict() | {"state": optimizer_state})
    return groups["epochs"]["scores"].tolist(), groups["best"]
