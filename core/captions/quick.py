"""SmolVLM on a CPU: merged patches, int8 arithmetic where that is faster, and one sentence only."""

import re
from functools import cached_property
from typing import Any

import torch
from memedesk.core.captions.local import LocalCaptioner
from memedesk.core.captions.token_merging import TokenMergingEncoder
from memedesk.core.runtime.hardware import convert_embeddings_to_half, has_fast_int8
from memedesk.core.runtime.linear_layers import Int8Linear, PackedLinear, replace_linear_layers

# Not the full stop of "Dr." or "U.S.".
SENTENCE_END = re.compile(r"(\b[a-z]\w*|\w{4}|\d|[\"')])\.$|\.\"$")


class QuickCaptioner(LocalCaptioner):
    @property
    def name(self) -> str:
        return f"{super().name} (quick)"

    @property
    def loading_dtype(self) -> torch.dtype:
        """The stored dtype if the weights will be quantized: an fp32 copy would take 2 GB."""
        return torch.bfloat16 if has_fast_int8() else super().loading_dtype

    @cached_property
    def processor_and_model(self) -> tuple[Any, Any]:
        processor, model = super().processor_and_model
        vision = model.model.vision_model
        vision.encoder = TokenMergingEncoder(vision.encoder.layers)
        if has_fast_int8():
            replace_linear_layers(model, Int8Linear)
            convert_embeddings_to_half(model.float())
        elif model.dtype == torch.bfloat16:
            replace_linear_layers(model, PackedLinear)
            for parameter in model.parameters():  # Otherwise they keep the whole 1 GB file mapped.
                parameter.data = parameter.data.clone()
        return processor, model

    def generate(self, inputs: Any) -> list[str]:
        """Decode greedily, like the model's `generate`, but remove finished captions from the batch."""
        processor, model = self.processor_and_model
        sequences: list[list[int]] = [[] for _ in inputs.input_ids]
        active_sequences, output = sequences, model(**inputs, logits_to_keep=1)
        while True:
            tokens = output.logits[:, -1].argmax(dim=1)
            for ids, token in zip(active_sequences, tokens.tolist(), strict=True):
                ids.append(token)
            if not (
                active_rows := [row for row, ids in enumerate(active_sequences) if not self._is_finished(ids)]
            ):
                return processor.batch_decode(sequences, skip_special_tokens=True)
            if len(active_rows) < len(active_sequences):
                active_sequences = [active_sequences[row] for row in active_rows]
                output.cache.batch_select_indices(torch.tensor(active_rows))
            output = model(input_ids=tokens[active_rows, None], cache=output.cache)

    def _is_finished(self, ids: list[int]) -> bool:
        processor, model = self.processor_and_model
        has_ended = ids[-1] == model.generation_config.eos_token_id or len(ids) == self.max_tokens
        return has_ended or bool(SENTENCE_END.search(processor.decode(ids)))
