"""Captions from a vision-language model that runs on this machine."""

import logging
from collections.abc import Sequence
from dataclasses import dataclass, field
from functools import cached_property
from itertools import batched, chain
from typing import Any

import torch
from memedesk.core.captions.base import create_probe_image
from memedesk.core.captions.replies import extract_caption
from memedesk.core.errors import UnavailableError
from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.runtime.hub import fetch_model
from memedesk.core.runtime.model_references import is_pinned, normalize_reference
from PIL import Image
from transformers import AutoModelForImageTextToText, AutoProcessor


@dataclass
class LocalCaptioner:
    """Generates greedily with the Transformers image-text-to-text model that `model` references."""

    model: str
    prompt: str
    max_tokens: int
    batch_size: int
    processor_options: dict[str, Any] = field(default_factory=dict)
    on_progress: ProgressCallback = ignore_progress

    @property
    def name(self) -> str:
        """The model at its commit, which keys the caption cache. A branch is fetched to resolve it."""
        if not is_pinned(self.model):
            fetch_model(self.model, self.on_progress)
        return normalize_reference(self.model)

    @property
    def loading_dtype(self) -> torch.dtype:
        return get_inference_dtype()

    @cached_property
    def processor_and_model(self) -> tuple[Any, Any]:
        """Loaded on first use: memes that bring their own captions never need it."""
        directory = fetch_model(self.model, self.on_progress)
        self.on_progress(f"Loading {self.model}", 0, 0)
        try:
            processor: Any = AutoProcessor.from_pretrained(directory, **self.processor_options)
            model = AutoModelForImageTextToText.from_pretrained(
                directory, dtype=self.loading_dtype, device_map=get_device()
            )
        except (OSError, ValueError, RuntimeError) as error:
            raise UnavailableError(f"The caption model {self.model} cannot be loaded: {error}") from error
        processor.tokenizer.padding_side = "left"
        return processor, model

    def caption_images(self, images: Sequence[Image.Image]) -> list[str]:
        """A failed batch is retried image by image. A truncated last sentence is dropped."""
        batches = batched(images, self.batch_size, strict=False)
        replies = chain.from_iterable(map(self._generate_isolated, batches))
        return [_drop_truncated_sentence(extract_caption(reply)) for reply in replies]

    def _generate_isolated(self, images: Sequence[Image.Image]) -> list[str]:
        """Retries a failed batch image by image. An image that fails alone gets an empty reply."""
        try:
            return self._generate_batch(images)
        except UnavailableError:
            raise
        except Exception as error:
            cause = repr(error)  # Leaving the handler frees the batch's tensors before the retry.
        if len(images) > 1:
            return [reply for image in images for reply in self._generate_isolated([image])]
        try:
            self._generate_batch([create_probe_image()])
        except Exception as error:
            raise UnavailableError(f"The caption model {self.model} fails to run: {error!r}") from error
        logging.getLogger(__name__).warning("An image gets no caption: %s failed with %s", self.model, cause)
        return [""]

    @torch.no_grad()
    def _generate_batch(self, images: Sequence[Image.Image]) -> list[str]:
        processor, model = self.processor_and_model
        messages = [{"role": "user", "content": [{"type": "image"}, {"type": "text", "text": self.prompt}]}]
        prompt = processor.apply_chat_template(messages, add_generation_prompt=True)
        batch = [[_limit_aspect_ratio(image)] for image in images]
        inputs = processor(text=[prompt] * len(batch), images=batch, padding=True, return_tensors="pt")
        return self.generate(inputs.to(model.device, model.dtype))

    def generate(self, inputs: Any) -> list[str]:
        """Return the decoded reply for each row of the processor's output `inputs`."""
        processor, model = self.processor_and_model
        output = model.generate(**inputs, max_new_tokens=self.max_tokens, do_sample=False)
        return processor.batch_decode(output[:, inputs.input_ids.shape[1] :], skip_special_tokens=True)


def _limit_aspect_ratio(image: Image.Image) -> Image.Image:
    """Stretch a thin image. Processors scale it to zero, and mistake a height of 1 or 3 for channels."""
    min_side = max(16, max(image.size) // 16)
    return image.resize((max(image.width, min_side), max(image.height, min_side)))


def _drop_truncated_sentence(caption: str) -> str:
    """Drop a last sentence that the token limit truncated."""
    complete_text, separator, _ = caption.rpartition(". ")
    return complete_text + "." if separator and not caption.endswith((".", "!", "?", '"')) else caption
