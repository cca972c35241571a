"""Migrates weights of earlier formats as they load. Their outputs do not change."""

import re
from functools import partial
from typing import Any

import torch
from torch import Tensor
from torch.nn.functional import pad

# Format 5 pins each pretrained model in config.json. Earlier ones use `DEFAULT_REVISIONS`.
WEIGHTS_FORMAT = 5
State = dict[str, Tensor]


def migrate_config(part: str, format_version: int, config: dict[str, Any]) -> dict[str, Any]:
    """Return `config` with the values that `format_version` implied for fields added since."""
    if part == "harm" and format_version < 2:
        return config | {"members": 1, "landmarks": 0}
    if part == "roles" and format_version < 3:
        return config | {"pictured": False, "mentions": False}
    if part == "entities" and format_version < 4:
        return config | {"least_implied": 0.7}
    return config


def migrate_state(part: str, format_version: int, state: State) -> State:
    """Return the tensors of `part`, stored in `format_version`, in the current layout."""
    # For each part, the format that changed it, and the migration.
    changed_in, migrate = {
        "harm": (2, _migrate_harm_to_ensemble),
        "hostility": (2, _add_literal_logit),
        "entities": (4, partial(_pad_extractor_features, 7 if format_version < 3 else 15)),
    }.get(part, (0, dict))
    return migrate(state) if format_version < changed_in else state


def _pad_extractor_features(feature_count: int, state: State) -> State:
    """Add zero weights for the later features and for the contextual embedding of a phrase."""
    width = state["hidden.weight"].shape[1] - feature_count
    return state | {"hidden.weight": pad(state["hidden.weight"], (0, 24 - feature_count + width))}


def _add_literal_logit(state: State) -> State:
    heads = {name: state[name] for name in ("head.weight", "head.bias")}
    return state | {name: torch.cat([tensor, 0 * tensor]) for name, tensor in heads.items()}


def _migrate_harm_to_ensemble(old_state: State) -> State:
    clip_width, embedder_width = old_state["centres"].shape[1], len(old_state["to_caption.bias"])
    state = {
        "centres": old_state.pop("centres"),
        "calibration": old_state.pop("calibration"),
        "picture_trust": torch.cat([old_state.pop("trust.weight")[0], torch.zeros(1)]),
        "text_trust": torch.tensor([0, old_state.pop("trust.bias").item()]),
        "prior_shift": torch.tensor(0.0),
        "shares": torch.ones(2),
        "floors": torch.full((2,), -1e4),
        "threshold": torch.tensor(0.5),
        "typical": torch.zeros(256, clip_width),
        "least_likeness": torch.tensor(0.0),
        "probe.weight": old_state.pop("probe.weight")[0],
        "probe.bias": old_state.pop("probe.bias"),
    }
    for name, width in (("picture", clip_width), ("text", embedder_width)):
        state |= {
            f"probe.{name}.centre": torch.zeros(width),
            f"probe.{name}.landmarks": torch.zeros(0, width),
        }
    for name, tensor in old_state.items():
        name = re.sub(r"^(node_map|convolutions|graph_map)", r"knowledge.\1", name)
        state["members.0." + re.sub("^gate", "fusion.gate", name)] = tensor
    return state
