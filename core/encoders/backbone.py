"""A frozen Hugging Face text encoder with a small trainable LoRA adapter."""

import re
from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any, Self

import torch
from memedesk.core.encoders.deberta import skip_unused_distances
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.hardware import get_inference_dtype
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.runtime.model_references import ModelReference
from peft import LoraConfig, inject_adapter_in_model
from peft.tuners.lora import LoraLayer
from pydantic import PositiveInt
from torch import Tensor, nn
from torch.nn.utils.rnn import pad_sequence
from transformers import AutoModel, AutoTokenizer


@dataclass(frozen=True)
class BackboneConfig:
    name: ModelReference = "MoritzLaurer/deberta-v3-base-zeroshot-v2.0"
    tuned_layers: PositiveInt = 8
    rank: PositiveInt = 16


class Backbone(nn.Module):
    """The pretrained encoder, with LoRA on the linear modules of its last `tuned_layers` layers."""

    def __init__(self, config: BackboneConfig) -> None:
        super().__init__()
        directory = fetch_model(config.name)
        self.tokenizer: Any = AutoTokenizer.from_pretrained(directory, add_prefix_space=True)
        encoder: Any = AutoModel.from_pretrained(directory, dtype=torch.float32)
        encoder = encoder.get_encoder() if encoder.config.is_encoder_decoder else encoder
        encoder.pooler = None
        skip_unused_distances(encoder)
        depth = encoder.config.num_hidden_layers
        layer_pattern = "|".join(map(str, range(max(0, depth - config.tuned_layers), depth)))
        target_modules = [
            name
            for name, module in encoder.named_modules()
            if isinstance(module, nn.Linear) and re.search(rf"\blayers?\.({layer_pattern})\.", name)
        ]
        if not target_modules:
            raise MemeDeskError(f"{config.name} is not a text encoder with a stack of layers to tune.")
        adapter = LoraConfig(r=config.rank, lora_alpha=2 * config.rank, target_modules=target_modules)
        self.encoder: Any = inject_adapter_in_model(adapter, encoder.requires_grad_(False))
        self.width: int = encoder.config.hidden_size

    def train(self, mode: bool = True) -> Self:
        """Stay in evaluation mode: dropout would cost a quarter of a training step on a CPU."""
        return super().train(False)

    def tokenize(self, words: Sequence[str], max_tokens: int) -> tuple[list[int], list[int]]:
        """Return up to `max_tokens` token ids, without special tokens, and each one's word index."""
        if not words:
            return [], []
        # Capitals carry no meaning in a meme, and would split each word into many tokens.
        encoded = self.tokenizer(
            [word.lower() for word in words],
            is_split_into_words=True,
            add_special_tokens=False,
            verbose=False,
        )
        special_ids = set(self.tokenizer.all_special_ids)
        ids = [self.tokenizer.unk_token_id if token in special_ids else token for token in encoded.input_ids]
        return ids[:max_tokens], encoded.word_ids()[:max_tokens]

    def pad_sequences(self, sequences: Sequence[Sequence[int]]) -> Tensor:
        """Return the ids as one right-padded tensor, [sequences, tokens]."""
        rows = [torch.tensor(ids) for ids in sequences]
        return pad_sequence(rows, batch_first=True, padding_value=self.tokenizer.pad_token_id)

    def build_attention_mask(self, ids: Tensor) -> Tensor:
        """Return a boolean mask with the shape of `ids`, which is False at padding."""
        return ids != self.tokenizer.pad_token_id

    def forward(self, ids: Tensor) -> Tensor:
        """Map `ids`, [texts, tokens], to float32 hidden states, [texts, tokens, width]."""
        states = self.encoder(input_ids=ids, attention_mask=self.build_attention_mask(ids))
        return states.last_hidden_state.float()

    def freeze_for_serving(self) -> None:
        """Merge the adapter and convert to the inference dtype."""
        for layer in self.encoder.modules():
            if isinstance(layer, LoraLayer):
                layer.merge()
        self.encoder.to(get_inference_dtype())
