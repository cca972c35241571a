"""Filters label noise: hate speech datasets label insults harmless unless they target a protected group."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import torch
from memedesk.core.domain.enums import Verdict
from memedesk.core.encoders.deberta import skip_unused_distances
from memedesk.core.progress import ProgressCallback
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.runtime.hub import fetch_model
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.synthetic import SYNTHETIC_SOURCE
from transformers import AutoConfig, AutoModelForSequenceClassification, AutoTokenizer

INSULT_HYPOTHESIS, ENTAILMENT_LABEL = "This text insults or threatens someone.", "entailment"
MIN_INSULT_PROBABILITY = 0.98  # Many texts below this value only quote or rebut an insult.


@torch.no_grad()
def compute_insult_probabilities(
    backbone: str, texts: Sequence[str], on_progress: ProgressCallback
) -> dict[str, float]:
    """Return each text's zero-shot probability of being an insult; nothing if `backbone` has no NLI head."""
    model_directory = fetch_model(backbone, on_progress)
    label_indices: Any = AutoConfig.from_pretrained(model_directory).label2id
    if ENTAILMENT_LABEL not in label_indices:
        return {}
    tokenizer: Any = AutoTokenizer.from_pretrained(model_directory)
    model: Any = AutoModelForSequenceClassification.from_pretrained(
        model_directory, dtype=get_inference_dtype()
    ).to(get_device())
    skip_unused_distances(model)
    probabilities, texts = {}, sorted(set(texts), key=lambda text: (len(text), text))
    for batch in map(list, batched(texts, 32, strict=False)):
        inputs = tokenizer(
            batch,
            [INSULT_HYPOTHESIS] * len(batch),
            padding=True,
            truncation=True,
            max_length=128,
            return_tensors="pt",
        )
        entailment = (
            model(**inputs.to(get_device())).logits.float().softmax(1)[:, label_indices[ENTAILMENT_LABEL]]
        )
        probabilities.update(zip(batch, entailment.tolist(), strict=True))
        on_progress("Looking for insults", len(probabilities), len(texts))
    return probabilities


def drop_insults_labelled_harmless(
    rows: Sequence[ManifestRow], backbone: str, on_progress: ProgressCallback
) -> list[ManifestRow]:
    """Return the rows without the real texts that are labelled harmless but are very probably insults."""

    def needs_check(row: ManifestRow) -> bool:
        return row.labels.harm == Verdict.NOT_HARMFUL and row.location != SYNTHETIC_SOURCE

    probabilities = compute_insult_probabilities(
        backbone, [row.text for row in rows if row.text and needs_check(row)], on_progress
    )
    return [
        row
        for row in rows
        if not needs_check(row) or probabilities.get(row.text or "", 0) < MIN_INSULT_PROBABILITY
    ]
