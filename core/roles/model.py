"""VECTOR: the role of each entity, from text, image and common sense. Equation numbers are the paper's."""

from collections.abc import Sequence
from pathlib import Path
from typing import Self

import torch
from memedesk.core.domain.meme import ROLES
from memedesk.core.encoders.backbone import Backbone
from memedesk.core.roles.config import VectorConfig
from memedesk.core.roles.inputs import ENTITY_FEATURE_COUNT, RoleBatch, RoleInput
from memedesk.core.roles.otke import Otke
from memedesk.core.runtime.hardware import has_fast_int8
from memedesk.core.runtime.linear_layers import Int8Linear, replace_linear_layers
from memedesk.core.weights.component import TrainedComponent
from torch import Tensor, nn
from torch_geometric.nn import GCNConv, global_max_pool


class Reduction(nn.Module):
    """A non-linear reduction followed by self-attention (equation 1)."""

    def __init__(self, input_width: int, width: int) -> None:
        super().__init__()
        self.project = nn.Sequential(nn.LayerNorm(input_width), nn.Linear(input_width, width), nn.GELU())
        self.attention = nn.MultiheadAttention(width, num_heads=4, batch_first=True)

    def forward(self, items: Tensor, mask: Tensor | None = None) -> Tensor:
        """Map `items`, [rows, items, input_width], to [rows, items, width].

        `mask`, [rows, items], is False at padding.
        """
        items = self.project(items)
        padding = None if mask is None else ~mask
        return items + self.attention(items, items, items, key_padding_mask=padding, need_weights=False)[0]


class VectorModel(TrainedComponent):
    part, config_type = "roles", VectorConfig
    offsets: Tensor

    def __init__(self, config: VectorConfig) -> None:
        super().__init__(config)
        width = config.width
        self.backbone = Backbone(config.backbone)
        self.text = Reduction(self.backbone.width, width)
        self.marker = nn.Parameter(torch.randn(width))
        self.vision = Reduction(config.patch_width, width)
        self.vision_otke = Otke(width, config.supports)
        self.convolutions = nn.ModuleList([GCNConv(config.embedder_width, width), GCNConv(width, width)])
        self.commonsense = Reduction(width, width)
        self.commonsense_otke = Otke(width, config.supports)
        self.fusion = Reduction(width, width)
        self.name = nn.Sequential(nn.Dropout(0.3), nn.Linear(config.embedder_width, width), nn.GELU())
        self.classify = nn.Sequential(
            nn.Dropout(config.dropout), nn.Linear(self.backbone.width + 2 * width, len(ROLES))
        )
        if config.mentions:
            self.context = nn.Sequential(
                nn.Dropout(config.dropout), nn.Linear(self.backbone.width + ENTITY_FEATURE_COUNT, len(ROLES))
            )
            self.clue_marker = nn.Linear(ENTITY_FEATURE_COUNT, width)
        # Set by training: what to add to each role's logit for the best macro-F1.
        self.register_buffer("offsets", torch.zeros(len(ROLES)))

    @classmethod
    def load(cls, weights: Path) -> Self:
        """Also quantize the backbone where int8 is faster. No explanation needs its gradient."""
        model = super().load(weights)
        if has_fast_int8():
            replace_linear_layers(model.backbone, Int8Linear)
        return model

    def build_batch(self, inputs: Sequence[RoleInput], entity_index: int | None = None) -> RoleBatch:
        """Collate `inputs`. With `entity_index`, all names are read but only that one is scored."""
        scored = slice(None) if entity_index is None else slice(entity_index, entity_index + 1)
        return RoleBatch.from_inputs(inputs, scored, self.backbone, self.config, self.offsets.device)

    def forward(self, batch: RoleBatch, backbone_states: Tensor | None = None) -> Tensor:
        """Return role logits, [entities, roles]. `backbone_states` skips the backbone pass."""
        # Text module: once per meme. From here on there is one row per entity, with its name marked.
        states: Tensor = self.backbone(batch.ids) if backbone_states is None else backbone_states
        config, mask = self.config, self.backbone.build_attention_mask(batch.ids)
        marker = (
            self.marker + self.clue_marker(batch.entity_features)[:, None] if config.mentions else self.marker
        )
        text = self.text(states, mask)[batch.meme_indices] + batch.name_masks[:, :, None] * marker
        states, mask = states[batch.meme_indices], mask[batch.meme_indices]  # [entities, tokens, …]

        def prepend_text(items: Tensor, item_mask: Tensor) -> tuple[Tensor, Tensor]:
            return torch.cat([text, items], dim=1), torch.cat([mask, item_mask], dim=1)

        def infuse(items: Tensor, item_mask: Tensor, otke: Otke) -> tuple[Tensor, Tensor]:
            """Equation 2. An item that is not present gets no mass in the transport plan."""
            if config.fusion != "otke":
                return items, item_mask.expand(items.shape[:2])
            pooled = otke(
                *prepend_text(items, item_mask.expand(items.shape[:2]))
            )  # [entities, supports, width]
            return pooled, mask[:, :1].expand(pooled.shape[:2])

        # Vision module.
        patches = self.vision(batch.patches)[batch.meme_indices]  # [entities, patches, width]
        modules = [infuse(patches, batch.has_image[batch.meme_indices, None], self.vision_otke)]

        # Commonsense module.
        scale = config.embedder_width**0.5
        if config.commonsense:
            nodes = batch.nodes * scale
            for convolution in self.convolutions:
                nodes = convolution(nodes, batch.edges).relu()
            graph = self.commonsense(
                global_max_pool(nodes, batch.node_entity_indices)[:, None]
            )  # [entities, 1, width]
            modules.append(infuse(graph, mask[:, :1], self.commonsense_otke))

        # Information fusion module.
        if config.fusion == "early":
            fused = _compute_masked_mean(text, batch.name_masks) + sum(
                _compute_masked_mean(*module) for module in modules
            )
        else:
            extra = (torch.cat(parts, dim=1) for parts in zip(*modules, strict=True))
            fused = _compute_masked_mean(
                self.fusion(*prepend_text(*extra))[:, : text.shape[1]], batch.name_masks
            )
        features = torch.cat(
            [fused, _compute_masked_mean(states, batch.name_masks), self.name(batch.name_embeddings * scale)],
            dim=1,
        )
        logits = self.classify(features) + self.offsets  # [entities, roles]
        if config.mentions:
            logits = logits + self.context(
                torch.cat(
                    [_compute_masked_mean(states, batch.mention_masks), 3 * batch.entity_features], dim=1
                )
            )
        return logits


def _compute_masked_mean(items: Tensor, mask: Tensor) -> Tensor:
    """Average [rows, items, width] over the items in `mask`. Zero where it is empty."""
    return (items * mask[:, :, None]).sum(dim=1) / mask.sum(dim=1, keepdim=True).clamp(min=1)
