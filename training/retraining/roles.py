"""Fine-tunes VECTOR on a workspace's roles, with replay of its own outputs on synthetic texts."""

import random
from collections.abc import Sequence

import torch
from memedesk.core.domain.enums import ModelTask
from memedesk.core.domain.meme import ROLES
from memedesk.core.roles.model import VectorModel
from memedesk.core.runtime.hardware import get_device
from memedesk.store.formats.rows import ManifestRow
from memedesk.store.versions.jobs import ModelJob
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.data.synthetic import generate_role_rows
from memedesk.training.engine.loop import Hyperparameters
from memedesk.training.retraining.loop import fit_with_loss_history
from memedesk.training.roles.trainer import (
    RoleExample,
    build_role_examples,
    collect_role_targets,
    compute_class_weights,
    predict_role_logits,
)
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

EPOCHS, BATCH_SIZE, LEARNING_RATE = 3, 6, 2e-4
MEMES_PER_REPLAY_ROW, MIN_REPLAY_ROWS = 3, 20
LOSS_CURVE_SAMPLE_SIZE = 40  # examples per split
SoftLabelExample = tuple[RoleExample, Tensor]  # with target probabilities, [entities, roles]


def retrain_roles(
    job: ModelJob,
    model: VectorModel,
    feature_extractor: FeatureExtractor,
    training_rows: Sequence[ManifestRow],
    holdout_rows: Sequence[ManifestRow],
    seed: int,
) -> VectorModel:
    """Fine-tune `model`, from `load_for_training`, in place. Append the loss curve to `job.losses`."""
    rng, model = random.Random(seed), model.to(get_device()).eval()
    synthetic_rows = generate_role_rows(
        max(MIN_REPLAY_ROWS, len(training_rows) // MEMES_PER_REPLAY_ROW), seed=2
    )
    train_examples, holdout_examples, replay_examples = (
        build_role_examples(rows, feature_extractor, model.config)
        for rows in (training_rows, holdout_rows, synthetic_rows)
    )
    job.report_progress("Noting what the roles model knows", 0, 0)
    # As in initial training, the loss excludes the logit offsets; otherwise training would cancel them.
    offsets = model.offsets.cpu()
    replay_targets = (
        (predict_role_logits(model, replay_examples) - offsets)
        .softmax(1)
        .split([len(example.role_indices) for example in replay_examples])
    )
    soft_examples: list[SoftLabelExample] = [
        (example, one_hot(collect_role_targets([example]), len(ROLES)).float()) for example in train_examples
    ]
    soft_examples += zip(replay_examples, replay_targets, strict=True)
    class_weights = compute_class_weights([*train_examples, *replay_examples])

    def compute_loss(wrapped_model: nn.Module, batch: list[SoftLabelExample]) -> Tensor:
        logits = wrapped_model(model.build_batch([example.inputs for example, _ in batch])) - model.offsets
        targets = torch.cat([probabilities for _, probabilities in batch]).to(logits.device)
        losses = cross_entropy(logits, targets, reduction="none")
        entity_weights = targets @ class_weights.to(logits.device)
        return losses @ entity_weights / entity_weights.sum()

    def measure_loss(examples: Sequence[RoleExample]) -> float:
        return cross_entropy(
            predict_role_logits(model, examples) - offsets, collect_role_targets(examples), class_weights
        ).item()

    train_sample, holdout_sample = (
        rng.sample(examples, min(len(examples), LOSS_CURVE_SAMPLE_SIZE))
        for examples in (train_examples, holdout_examples)
    )

    def measure_losses() -> tuple[float, float | None]:
        return measure_loss(train_sample), measure_loss(holdout_sample) if holdout_sample else None

    hyperparameters = Hyperparameters(EPOCHS, BATCH_SIZE, LEARNING_RATE, weight_decay=0, seed=seed)
    fit_with_loss_history(
        job, ModelTask.ROLES, model, soft_examples, compute_loss, measure_losses, hyperparameters
    )
    return model
