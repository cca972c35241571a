"""Converts labelled rows to KID-VLM inputs, through the feature cache."""

from collections.abc import Sequence
from dataclasses import dataclass
from itertools import batched

import torch
from memedesk.core.knowledge.working_graph import WorkingGraph
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.encoder import HarmEncoder
from memedesk.core.scorers.kidvlm.inputs import HarmBatch, HarmInput
from memedesk.core.scorers.kidvlm.model import HarmOutput, KidVlm
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.features import FeatureExtractor
from torch import Tensor


@dataclass(frozen=True)
class HarmExample:
    """A row with its inputs. `caption_embedding` is the distillation target, if the row has a caption."""

    row: ManifestRow
    inputs: HarmInput
    caption_embedding: Tensor | None
    graph_without_caption: WorkingGraph


def build_harm_examples(
    rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor, encoder: HarmEncoder
) -> list[HarmExample]:
    """Return one example per row. A row without an image gets a zero image embedding."""
    image_embeddings = feature_extractor.encode_images([row.path for row in rows if row.path])
    texts, blank_image = [row.text or "" for row in rows], torch.zeros(feature_extractor.clip.width)
    text_features = zip(
        feature_extractor.encode_texts(texts),
        encoder.embed_sentences(texts),
        feature_extractor.compute_hostility_logits(encoder.hostility_classifier, texts),
        strict=True,
    )
    caption_embeddings = encoder.embed_sentences([row.caption or "" for row in rows])
    build_graph, examples = encoder.graph_builder.build_graph, []
    for index, (row, text_tensors) in enumerate(zip(rows, text_features, strict=True)):
        graph = graph_without_caption = build_graph(texts[index], "", feature_extractor.graph)
        if row.caption:
            graph = build_graph(texts[index], row.caption, feature_extractor.graph)
        inputs = HarmInput(image_embeddings[row.path] if row.path else blank_image, *text_tensors, graph)
        caption_embedding = caption_embeddings[index] if row.caption else None
        examples.append(HarmExample(row, inputs, caption_embedding, graph_without_caption))
        feature_extractor.report_progress("Building working graphs", index + 1, len(rows))
    return examples


def stack_input_field(examples: Sequence[HarmExample], field: str) -> Tensor:
    """Stack one tensor field of `HarmInput` into [examples, width]."""
    return torch.stack([getattr(example.inputs, field) for example in examples])


@torch.no_grad()
def predict_harm(
    model: KidVlm, examples: Sequence[HarmExample], probe_logits: Tensor | None = None
) -> HarmOutput:
    """Return the outputs on the CPU, in fp32. `probe_logits`, [examples], replaces the probe's own output."""
    outputs = [
        model(
            HarmBatch.from_inputs([examples[index].inputs for index in indices], get_device()),
            None if probe_logits is None else probe_logits[indices].to(get_device()),
        )
        for indices in map(list, batched(range(len(examples)), 32, strict=False))
    ]
    return HarmOutput(*(torch.cat(tensors).float().cpu() for tensors in zip(*outputs, strict=True)))
