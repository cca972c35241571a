"""Tiny encoders with random weights, built from configs."""

import json

import open_clip
import torch
from memedesk.core.encoders.backbone import BackboneConfig
from memedesk.core.roles.config import VectorConfig
from memedesk.core.roles.entity_extractor import EntityExtractor, EntityExtractorConfig
from memedesk.core.roles.model import VectorModel
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier, HostilityConfig
from memedesk.core.scorers.kidvlm.model import KidVlm
from safetensors.torch import save_file
from transformers import AutoTokenizer, RobertaConfig, RobertaForMaskedLM

TINY_TRANSFORMER_CONFIG = {
    "hidden_size": 32,
    "intermediate_size": 32,
    "num_hidden_layers": 1,
    "num_attention_heads": 2,
}
VISION_TOWER_CONFIGS = {
    "pooled": {"image_size": 160, "timm_model_name": "test_vit", "timm_pool": "map", "timm_proj": "none"},
    "class token": {"image_size": 160, "timm_model_name": "test_vit", "timm_pool": "token"},
    "convolutional": {"image_size": 96, "timm_model_name": "test_convnext", "timm_pool": ""},
    "transformer": {"image_size": 48, "patch_size": 16, "width": 32, "head_width": 16, "layers": 2},
    "resnet": {"image_size": 96, "layers": [1, 1, 1, 1], "width": 8},
}


def save_tiny_clip(directory, tower, tokenizer=None):
    text_config = {"context_length": 16, "width": 16, "heads": 2, "layers": 1}
    if tokenizer:
        tokenizer.save_pretrained(directory)
        text_config |= {"vocab_size": len(tokenizer), "hf_tokenizer_name": "here", "pool_type": "last"}
    model_config = {
        "embed_dim": 64 if tower == "pooled" else 24,
        "vision_cfg": VISION_TOWER_CONFIGS[tower],
        "text_cfg": text_config,
    }
    directory.mkdir(exist_ok=True)
    config = {"model_cfg": model_config | {"custom_text": bool(tokenizer)}}
    (directory / "open_clip_config.json").write_text(json.dumps(config))
    model = (open_clip.CustomTextCLIP if tokenizer else open_clip.CLIP)(**model_config)
    save_file(model.state_dict(), directory / "open_clip_model.safetensors")
    return str(directory)


def save_tiny_weights(directory):
    torch.manual_seed(0)
    tokenizer = AutoTokenizer.from_pretrained(fetch_model("FacebookAI/roberta-base"))
    tokenizer.save_pretrained(directory / "text")
    RobertaForMaskedLM(RobertaConfig(vocab_size=len(tokenizer), **TINY_TRANSFORMER_CONFIG)).save_pretrained(
        directory / "text"
    )
    backbone = BackboneConfig(str(directory / "text"))
    clip = save_tiny_clip(directory / "clip", "pooled", tokenizer)
    sizes = {"clip_width": 64, "nodes": 20, "members": 2, "landmarks": 4, "width": 32, "graph_width": 8}
    for component in (
        KidVlm(KidVlmConfig(clip, perplexity_model=backbone.name, **sizes)),
        HostilityClassifier(HostilityConfig(backbone)),
        VectorModel(VectorConfig(backbone, clip, patch_width=64, width=16)),
        EntityExtractor(EntityExtractorConfig()),
    ):
        component.save(directory / "weights", {})
    return directory / "weights"
