"""VECTOR's settings. Each row of the paper's ablation is one choice of them."""

from dataclasses import dataclass, field
from typing import Annotated, Literal

from memedesk.core.encoders.backbone import BackboneConfig
from memedesk.core.runtime.model_references import ModelReference
from pydantic import Field, NonNegativeFloat, PositiveInt


@dataclass(frozen=True)
class VectorConfig:
    """Field names are stored config keys. `pictured` gives the model the matched public figure's name."""

    backbone: BackboneConfig = field(default_factory=BackboneConfig)
    clip: ModelReference = "timm/ViT-B-16-SigLIP2"
    embedder: ModelReference = "sentence-transformers/all-MiniLM-L6-v2"
    caption: bool = True
    pictured: bool = True
    commonsense: bool = True
    fusion: Literal["early", "concatenation", "otke"] = "otke"
    mentions: bool = True  # also read each entity where the text names it
    min_edge_weight: NonNegativeFloat = 1.0
    width: Annotated[int, Field(gt=0, multiple_of=4)] = 64
    supports: PositiveInt = 4
    dropout: Annotated[float, Field(ge=0, lt=1)] = 0.1
    # Set by training, from the encoders and the data.
    patch_width: int = 768
    embedder_width: int = 384
    least_match: float | None = None  # the minimum similarity at which a public figure is matched
    own_least_matches: dict[str, float] = field(default_factory=dict)  # the same, for each frequent figure
