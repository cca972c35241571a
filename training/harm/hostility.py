"""Trains the classifier that scores how hostile and how literal a text is."""

from collections.abc import Sequence
from itertools import batched
from typing import Any

import torch
from memedesk.core.domain.enums import Verdict
from memedesk.core.scorers.kidvlm.hostility import HOSTILE_LOGIT, HostilityClassifier, HostilityConfig
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import split_train_holdout
from memedesk.training.data.insult_filter import drop_insults_labelled_harmless
from memedesk.training.engine.loop import Hyperparameters, TrainingTask
from memedesk.training.engine.run import TrainingRun
from sklearn.metrics import roc_auc_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits

DEFAULT_HYPERPARAMETERS = Hyperparameters(epochs=1, batch_size=24, learning_rate=6e-4)


def encode_harm_labels(rows: Sequence[ManifestRow]) -> Tensor:
    """Return 1.0 for each harmful row and 0.0 for the others, [rows]."""
    return torch.tensor([float(row.labels.harm == Verdict.HARMFUL) for row in rows])


def _build_targets_and_weights(rows: Sequence[ManifestRow]) -> tuple[Tensor, Tensor]:
    """Return the targets and loss weights of the hostile and literal logits, each [rows, 2].

    Meme text is not literal. A harmful meme's hostile logit is masked, as the harm may be in the image.
    """
    is_meme = torch.tensor([float(bool(row.image)) for row in rows])
    targets = encode_harm_labels(rows)
    weights = torch.stack([1 - targets * is_meme, 0.3 + is_meme / 2], dim=1)
    return torch.stack([targets, 1 - is_meme], dim=1), weights


def train_hostility_classifier(
    run: TrainingRun, rows: Sequence[ManifestRow], config: HostilityConfig
) -> None:
    """Train the classifier, and save it in `run.output_directory`."""
    train_rows, holdout_rows = split_train_holdout(
        drop_insults_labelled_harmless(rows, config.backbone.name, run.report_progress)
    )
    holdout_rows = sorted((row for row in holdout_rows if not row.image), key=lambda row: len(row.text or ""))
    torch.manual_seed(run.overrides.seed)
    classifier = HostilityClassifier(config)

    def compute_loss(wrapped_model: nn.Module, batch: list[ManifestRow]) -> Tensor:
        logits = wrapped_model(classifier.tokenize_batch([row.text or "" for row in batch]))
        targets, weights = (tensor.to(logits.device) for tensor in _build_targets_and_weights(batch))
        return binary_cross_entropy_with_logits(logits, targets, weights, reduction="sum") / len(batch)

    def compute_holdout_score() -> float:
        batches = batched((row.text or "" for row in holdout_rows), 32, strict=False)
        logits = torch.cat([classifier.classify_texts(list(batch)) for batch in batches])
        auc: Any = roc_auc_score(encode_harm_labels(holdout_rows), logits[:, HOSTILE_LOGIT].cpu())
        return float(auc)

    task = TrainingTask(
        classifier,
        train_rows,
        compute_loss,
        compute_holdout_score,
        lambda row: len(classifier.tokenize(row.text or "")[0]),
    )
    classifier.save(run.output_directory, run.fit(task, DEFAULT_HYPERPARAMETERS, train_rows))
