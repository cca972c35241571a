"""Token merging (Bolya et al. 2023) for SmolVLM's vision encoder: similar patches share one token.

A smaller image would be faster still, but the model then hallucinates.
"""

import torch
from torch import Tensor, nn
from torch.nn.functional import normalize
from transformers.modeling_outputs import BaseModelOutput

# How many of the 1,024 patches are merged before each layer. Earlier or more degrades the captions.
MERGE_COUNT_BY_LAYER = {1: 256, 2: 192, 3: 128, 5: 64}


def _assign_groups(keys: Tensor, merge_count: int) -> Tensor:
    """Return each token's new index after the `merge_count` most similar even tokens join odd ones."""
    keys = normalize(keys, dim=1)
    similarities, partners = (keys[::2] @ keys[1::2].T).max(dim=1)
    merged_rows, group_ids = similarities.topk(merge_count).indices, torch.arange(len(keys))
    group_ids[2 * merged_rows] = 2 * partners[merged_rows] + 1
    return group_ids.unique(return_inverse=True)[1]


class TokenMergingEncoder(nn.Module):
    """Replaces the vision encoder, reusing its `layers`. Output shapes do not change."""

    def __init__(self, layers: nn.ModuleList) -> None:
        super().__init__()
        self.layers = layers

    def forward(self, inputs_embeds: Tensor, **_: object) -> BaseModelOutput:
        """Map `inputs_embeds`, [images, patches, width], to a `last_hidden_state` of the same shape."""
        return BaseModelOutput(torch.stack([*map(self._encode_image, inputs_embeds)]))  # type: ignore

    def _encode_image(self, tokens: Tensor) -> Tensor:
        """Encode one image, [patches, width]. A patch's output is its token plus its residual from it."""
        token_by_patch, sizes, residuals = (
            torch.arange(len(tokens)),
            torch.ones_like(tokens[:, :1]),
            0 * tokens,
        )
        for depth, layer in enumerate(self.layers):
            if depth in MERGE_COUNT_BY_LAYER:
                keys = layer.get_submodule("self_attn.k_proj")(layer.get_submodule("layer_norm1")(tokens))
                group, count = (
                    _assign_groups(keys, MERGE_COUNT_BY_LAYER[depth]),
                    len(tokens) - MERGE_COUNT_BY_LAYER[depth],
                )
                sums = tokens.new_zeros(count, tokens.shape[1]).index_add_(0, group, tokens * sizes)
                sizes = sizes.new_zeros(count, 1).index_add_(0, group, sizes)
                residuals += (tokens - (sums / sizes)[group])[token_by_patch]
                tokens, token_by_patch = sums / sizes, group[token_by_patch]
            # The bias gives a token the attention of all its patches.
            tokens = layer(tokens[None], sizes.log().view(1, 1, 1, -1))[0]
        return tokens[token_by_patch] + residuals
