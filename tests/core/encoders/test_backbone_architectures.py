import pytest
import torch
from memedesk.core.encoders.backbone import Backbone
from memedesk.core.roles.config import VectorConfig
from memedesk.training.engine.overrides import ConfigOverrides
from tiny_models import TINY_TRANSFORMER_CONFIG
from transformers import AutoModel, AutoTokenizer, BartConfig, DebertaConfig, DebertaV2Config

pytestmark = pytest.mark.models
DEBERTA_OPTIONS = {"relative_attention": True, "pos_att_type": ["c2p", "p2c"], **TINY_TRANSFORMER_CONFIG}


@pytest.mark.parametrize(
    "config",
    [
        DebertaConfig(**DEBERTA_OPTIONS),
        DebertaV2Config(vocab_size=50265, position_buckets=16, share_att_key=True, **DEBERTA_OPTIONS),
        BartConfig(d_model=16, encoder_layers=1, decoder_layers=1, encoder_ffn_dim=8, decoder_ffn_dim=8),
    ],
    ids=lambda config: config.model_type,
)
def test_backbone_output_matches_the_pretrained_encoder(tiny_weights, config, tmp_path):
    """The checkpoint is not in safetensors format, like that of DeBERTa-large."""
    original = AutoModel.from_config(config).eval()
    torch.save(original.state_dict(), tmp_path / "pytorch_model.bin")
    config.save_pretrained(tmp_path)
    AutoTokenizer.from_pretrained(tiny_weights.parent / "text").save_pretrained(tmp_path)
    overrides = ConfigOverrides.load("roles", "paper").merge_values(**{"backbone.name": str(tmp_path)})
    backbone = Backbone(overrides.apply_to_config(VectorConfig()).backbone)
    encoder = original.get_encoder() if config.is_encoder_decoder else original
    for length in (5, 13, 40):
        token_ids = torch.arange(10, 10 + length)[None]
        torch.testing.assert_close(backbone(token_ids), encoder(token_ids).last_hidden_state)
