import pytest
import torch
from memedesk.core.captions.token_merging import TokenMergingEncoder
from transformers import Idefics3VisionConfig, Idefics3VisionTransformer

pytestmark = pytest.mark.models


@torch.no_grad()
def test_merging_equal_patches_changes_nothing():
    torch.manual_seed(0)
    config = Idefics3VisionConfig(
        hidden_size=32,
        intermediate_size=32,
        num_hidden_layers=6,
        num_attention_heads=2,
        initializer_range=0.3,
    )
    encoder = Idefics3VisionTransformer(config).eval().encoder
    patches = torch.randn(1, 8, 32)[:, torch.randint(8, (1024,))]
    merged = TokenMergingEncoder(encoder.layers)(patches).last_hidden_state
    torch.testing.assert_close(merged, encoder(patches).last_hidden_state, atol=1e-3, rtol=1e-3)
