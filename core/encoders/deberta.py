"""DeBERTa projects all 512 relative distances in every layer, which dominates the time for a short text."""

from copy import copy
from typing import Any

from torch import Tensor, nn
from transformers.models.deberta_v2.modeling_deberta_v2 import DisentangledSelfAttention


class _ShortRangeAttention(DisentangledSelfAttention):
    def disentangled_attention_bias(
        self,
        query_layer: Tensor,
        key_layer: Tensor,
        relative_pos: Tensor,
        rel_embeddings: Tensor,
        scale_factor: int,
    ) -> Any:
        """Return the same bias from only the `rel_embeddings` within the sequence length."""
        attention, centre = copy(self), self.pos_ebd_size  # A copy, as two threads share the model.
        attention.pos_ebd_size = max_distance = min(centre, key_layer.shape[-2])
        return DisentangledSelfAttention.disentangled_attention_bias(
            attention,
            query_layer,
            key_layer,
            relative_pos,
            rel_embeddings[centre - max_distance : centre + max_distance],
            scale_factor,
        )


def skip_unused_distances(encoder: nn.Module) -> None:
    """Project only the distances that occur. Outputs do not change, and other encoders are not modified."""
    for module in encoder.modules():
        if type(module) is DisentangledSelfAttention:
            module.__class__ = _ShortRangeAttention
