"""Trained parts on disk: `config.json` beside `model.safetensors`, which holds only what was trained."""

import json
from collections.abc import Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import Any, ClassVar, Self

import torch
from memedesk.core.encoders.backbone import Backbone
from memedesk.core.errors import UnavailableError
from memedesk.core.runtime.files import write_file_atomically
from memedesk.core.runtime.hardware import get_device
from memedesk.core.weights.migrations import WEIGHTS_FORMAT, migrate_config, migrate_state
from memedesk.core.weights.versions import compute_version_hash
from pydantic import TypeAdapter
from safetensors import SafetensorError
from safetensors.torch import load_file, save_file
from torch import Tensor, nn


class TrainedComponent(nn.Module):
    """A model that is stored in the subdirectory `part` of a weights directory.

    Attribute names of subclasses are tensor names in stored weights, so they never change. The loading
    methods raise `UnavailableError` for missing, damaged or newer weights.
    """

    part: ClassVar[str]
    config_type: ClassVar[type]
    version: str  # set by `load`

    def __init__(self, config: Any) -> None:
        super().__init__()
        self.config = config

    def get_trained_state(self) -> dict[str, Tensor]:
        """Return a CPU copy of the state, without the frozen backbone."""
        return {
            name: tensor.detach().cpu().clone()
            for name, tensor in self.state_dict().items()
            if "backbone." not in name or "lora_" in name
        }

    def load_trained_state(self, state: dict[str, Tensor]) -> None:
        """Load `state`. Raise `ValueError` if it is partial, which would leave random weights."""
        if mismatched_keys := state.keys() ^ self.get_trained_state().keys():
            raise ValueError(f"tensors are missing or unknown, such as {min(mismatched_keys)}")
        self.load_state_dict(state, strict=False)

    def dump_config(self) -> dict[str, Any]:
        """Return the config as config.json stores it, with every Hugging Face model pinned."""
        return TypeAdapter(self.config_type).dump_python(self.config, mode="json")

    def save(self, weights: Path, provenance: dict[str, Any]) -> None:
        """Write the trained state in float16, and the config with `provenance`, under `weights`."""
        with write_file_atomically(weights / self.part / "model.safetensors") as draft:
            save_file(
                {name: tensor.to(torch.float16) for name, tensor in self.get_trained_state().items()}, draft
            )
        with write_file_atomically(weights / self.part / "config.json") as draft:
            record = {"format": WEIGHTS_FORMAT, "config": self.dump_config(), "training": provenance}
            draft.write_text(json.dumps(record, indent=2) + "\n", "utf-8")

    @classmethod
    @contextmanager
    def _open_record(cls, weights: Path) -> Iterator[dict[str, Any]]:
        try:
            record = json.loads((weights / cls.part / "config.json").read_bytes())
            if record["format"] > WEIGHTS_FORMAT:
                raise ValueError("a newer MemeDesk wrote them")
            yield record
        except (OSError, ValueError, KeyError, RuntimeError, SafetensorError) as error:
            raise UnavailableError(f"The {cls.part} weights in {weights} cannot be used: {error}") from error

    @classmethod
    def read_config(cls, weights: Path) -> Any:
        """Return the stored config, migrated to the current format."""
        with cls._open_record(weights) as record:
            config = migrate_config(cls.part, record["format"], record["config"])
            return TypeAdapter(cls.config_type).validate_python(config)

    @classmethod
    def load_for_training(cls, weights: Path) -> Self:
        """Return the model on the CPU, with any adapter trainable."""
        model = cls(cls.read_config(weights))
        with cls._open_record(weights) as record:
            state = load_file(weights / cls.part / "model.safetensors")
            model.load_trained_state(migrate_state(cls.part, record["format"], state))
        return model

    @classmethod
    def load(cls, weights: Path) -> Self:
        """Return the model for inference: frozen, on the device, with any adapter merged."""
        model = cls.load_for_training(weights)
        model.version = compute_version_hash(weights, cls.part)
        for module in model.modules():
            if isinstance(module, Backbone):
                module.freeze_for_serving()
        return model.to(get_device()).eval().requires_grad_(False)
