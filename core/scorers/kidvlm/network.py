"""The paper's network: a student on frozen towers that learns from captions and from ConceptNet.

Equation numbers are the paper's.
"""

from typing import NamedTuple

import torch
from memedesk.core.domain.meme import INTENSITIES, TARGETS
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.core.scorers.kidvlm.fusions import FUSIONS
from memedesk.core.scorers.kidvlm.inputs import EDGE_TYPES, NODE_EXTRAS, HarmBatch
from torch import Tensor, nn
from torch_geometric.nn import GATConv, RGCNConv, global_mean_pool


class StudentOutput(NamedTuple):
    evidence: Tensor  # [memes], logits of harm
    gate: Tensor  # [memes], logits of the gate on the hostility classifier
    intensity: Tensor  # [memes, 2], given that the meme is harmful
    target: Tensor  # [memes, 4], likewise
    caption: Tensor  # [memes, embedder width], the student's side of equation 1


class GraphEncoder(nn.Module):
    """Maps each working graph of a batch to one vector, [memes, width]."""

    def __init__(self, config: KidVlmConfig) -> None:
        super().__init__()
        width, self.is_relational = config.graph_width, config.gnn == "rgcn"
        self.scale = config.embedder_width**0.5
        self.node_map = nn.Linear(config.embedder_width + NODE_EXTRAS, width)
        self.convolutions = nn.ModuleList(
            RGCNConv(width, width, EDGE_TYPES) if self.is_relational else GATConv(width, width)
            for _ in range(config.graph_layers)
        )
        self.graph_map = nn.Linear(width, config.width)

    def forward(self, batch: HarmBatch) -> Tensor:
        """Map `batch.nodes`, [nodes, embedder_width + NODE_EXTRAS], to [memes, width] by mean pooling."""
        edges = (batch.edges, batch.edge_types) if self.is_relational else (batch.edges,)
        nodes = self.node_map(batch.nodes * self.scale)  # [nodes, graph width]
        for convolution in self.convolutions:
            nodes = convolution(nodes, *edges).relu()  # equation 3 or 7
        return self.graph_map(
            global_mean_pool(nodes, batch.node_meme_indices, len(batch.image))
        )  # equation 8


class StudentNetwork(nn.Module):
    def __init__(self, config: KidVlmConfig) -> None:
        super().__init__()
        width = config.width
        self.dropout, self.input_dropout = nn.Dropout(config.dropout), nn.Dropout1d(config.input_dropout)
        self.image_map = nn.Linear(config.clip_width, width)
        self.text_map = nn.Linear(config.clip_width, width)
        self.student = nn.Sequential(self.dropout, nn.Linear(width, width), nn.GELU())
        self.to_caption = nn.Linear(width, config.embedder_width)
        nn.init.zeros_(self.to_caption.weight)  # A random start would dominate the first epochs' loss.
        self.knowledge = GraphEncoder(config) if config.infusion else None
        self.fusion = FUSIONS[config.fusion](width) if config.infusion else None
        self.harm = nn.Linear(width, 2)
        nn.init.zeros_(self.harm.weight[1])  # The gate initially depends on text and image only.
        self.intensity = nn.Linear(width, len(INTENSITIES))
        self.target = nn.Linear(width, len(TARGETS))

    def forward(self, towers: Tensor, graph: Tensor) -> StudentOutput:
        """`towers` is the image and text embeddings, [memes, 2, clip width]; `graph` is [memes, width]."""
        image, text = self.dropout(self.input_dropout(towers)).unbind(dim=1)  # [memes, clip width] each
        # Align fusion. The offsets of 1 preserve either modality when the other is zero.
        fused = distilled = self.student((1 + self.image_map(image)) * (1 + self.text_map(text)))
        if self.fusion:
            fused = self.fusion(graph, distilled)  # [memes, width]
        fused = self.dropout(fused)
        evidence, gate = torch.unbind(self.harm(fused), dim=1)
        return StudentOutput(
            evidence, gate, self.intensity(fused), self.target(fused), self.to_caption(distilled)
        )
