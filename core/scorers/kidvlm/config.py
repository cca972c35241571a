"""The variants of KID-VLM. The defaults are the shipped model's."""

from dataclasses import dataclass
from typing import Annotated, Literal

from memedesk.core.runtime.model_references import ModelReference
from pydantic import Field, NonNegativeFloat, NonNegativeInt, PositiveInt

DropoutRate = Annotated[float, Field(ge=0, lt=1)]


@dataclass(frozen=True)
class KidVlmConfig:
    """Field names are stored config keys. `reader` enables the hostility classifier."""

    clip: ModelReference = "timm/ViT-B-16-SigLIP2"
    embedder: ModelReference = "sentence-transformers/all-MiniLM-L6-v2"
    # Training sets these two from the encoders.
    clip_width: int = 768
    embedder_width: int = 384

    infusion: bool = True
    hops: Annotated[int, Field(ge=1, le=2)] = 1
    nodes: PositiveInt = 750
    relevance: Literal["cosine", "perplexity"] = "cosine"
    perplexity_model: ModelReference = "FacebookAI/roberta-base"
    gnn: Literal["rgcn", "gat"] = "rgcn"
    graph_width: PositiveInt = 32
    graph_layers: PositiveInt = 2
    fusion: Literal["gated", "multiplicative", "bilinear", "hierarchical"] = "gated"
    distillation: bool = True
    distillation_weight: NonNegativeFloat = 0.5
    width: PositiveInt = 128
    dropout: DropoutRate = 0.5
    intensity: bool = True
    target: bool = True

    # Not in the paper.
    members: PositiveInt = 3  # ensemble size; the members' logits are averaged
    probe: bool = True
    landmarks: NonNegativeInt = 256
    reader: bool = True
    input_dropout: DropoutRate = 0.1  # the rate of dropping the image, text, caption or graph
