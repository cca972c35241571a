"""Fine-tunes KID-VLM on a workspace's verdicts, with replay of the parent's outputs against forgetting."""

import math
from collections.abc import Sequence
from dataclasses import replace

import torch
from memedesk.assets import ASSETS
from memedesk.core.domain.enums import ModelTask, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.model import HarmOutput, KidVlm
from memedesk.store.versions.jobs import ModelJob
from memedesk.training.data.rendering import render_rows
from memedesk.training.data.synthetic import generate_harm_rows
from memedesk.training.engine.loop import Hyperparameters
from memedesk.training.harm.probe import compute_centroids, compute_weight_basis
from memedesk.training.harm.trainer import compute_auxiliary_loss
from memedesk.training.retraining.frozen_features import FrozenFeatureExtractor, FrozenFeatures
from memedesk.training.retraining.loop import fit_with_loss_history
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, normalize

EPOCHS, MIN_BATCHES_PER_EPOCH, MAX_BATCH_SIZE, LEARNING_RATE = 12, 8, 128, 1e-4
# The probe needs much larger updates than the networks, but shares their optimizer's learning rate.
PROBE_LEARNING_RATE_MULTIPLIER = 1000
MEMES_PER_LANDMARK, MAX_NEW_LANDMARKS, MAX_LANDMARKS = 3, 128, 1024
RENDERED_ROW_COUNT, REPLAY_BATCH_SIZE = 48, 64
# The replay loss weighs as much as this many labelled memes.
REPLAY_WEIGHT = 1500
# Weaker regularization than in initial training. Chosen on the benchmark's other four topics.
L2_PENALTY, TEXT_SCALE = 0.05, 0.7


def build_rendered_replay_features(feature_extractor: FrozenFeatureExtractor) -> FrozenFeatures:
    """Return rendered friendly and hostile texts, like those from which it learnt that a name is not harm."""
    background_paths = sorted((ASSETS / "demo").glob("*.webp"))
    rows = render_rows(
        generate_harm_rows(RENDERED_ROW_COUNT, seed=2),
        background_paths,
        feature_extractor.settings.cache / "drawn",
    )
    return feature_extractor.extract_synthetic_features(rows)


def _sample_replay_features(model: KidVlm, training_features: FrozenFeatures, count: int) -> FrozenFeatures:
    """Approximate the parent's training memes, which are unavailable, by the centroids in its weights.

    Weights without centroids fall back on `training_features`, so the replay then opposes the new labels.
    """

    def sample_rows(rows: Tensor) -> Tensor:
        return rows[torch.randint(len(rows), [count])].cpu()

    features = training_features.select_rows(torch.randint(len(training_features.image), [count]))
    if len(image_centroids := model.typical[model.typical.any(dim=1)]):
        features = features._replace(image=sample_rows(image_centroids))
    if len(text_landmarks := model.probe.text.landmarks):
        features = features._replace(
            sentence_embedding=normalize(model.probe.text.centre.cpu() + sample_rows(text_landmarks))
        )
    return features


def _clone_with_new_landmarks(parent: KidVlm, features: FrozenFeatures) -> KidVlm:
    """Return a copy whose probe has extra landmarks among `features`, so that it can change locally."""
    config, state = parent.config, parent.get_trained_state()
    capacity = max(0, MAX_LANDMARKS - config.landmarks) if config.probe else 0
    count = min(len(features.image) // MEMES_PER_LANDMARK, MAX_NEW_LANDMARKS, capacity)
    linear_weights, *kernel_weights = state["probe.weight"].split(
        [config.clip_width, config.landmarks, config.landmarks]
    )
    state["probe.weight"] = torch.cat(
        [linear_weights, *(nn.functional.pad(weights, (0, count)) for weights in kernel_weights)]
    )
    for name, kernel, vectors in (
        ("picture", parent.probe.picture, features.image),
        ("text", parent.probe.text, features.sentence_embedding),
    ):
        centroids = compute_centroids(kernel.normalize_inputs(vectors.to(get_device())).cpu(), count)
        state[f"probe.{name}.landmarks"] = torch.cat([state[f"probe.{name}.landmarks"], centroids])
    model = KidVlm(replace(config, landmarks=config.landmarks + count))
    model.load_trained_state(state)
    return model.to(get_device())


def _encode_harm_labels(labels: Sequence[Labels]) -> Tensor:
    return torch.tensor([float(label.harm == Verdict.HARMFUL) for label in labels], device=get_device())


def retrain_harm(
    job: ModelJob,
    parent: KidVlm,
    features: FrozenFeatures,
    labels: Sequence[Labels],
    holdout_mask: Sequence[bool],
    rendered_features: FrozenFeatures,
    seed: int,
) -> KidVlm:
    """Return a fine-tuned copy of `parent`, and append the loss curve to `job.losses`.

    Args:
        features: One row per labelled meme, aligned with `labels` and `holdout_mask`.
        holdout_mask: True for the memes that are only measured, never trained on.
        rendered_features: From `build_rendered_replay_features`.
    """
    train_indices = [index for index, is_held_out in enumerate(holdout_mask) if not is_held_out]
    holdout_indices = [index for index, is_held_out in enumerate(holdout_mask) if is_held_out]
    targets, training_features = _encode_harm_labels(labels), features.select_rows(train_indices)
    torch.manual_seed(seed)
    model = _clone_with_new_landmarks(parent, training_features)
    for name, parameter in model.named_parameters():
        parameter.requires_grad_(".knowledge." not in name)
    basis = compute_weight_basis(model.probe, TEXT_SCALE) * PROBE_LEARNING_RATE_MULTIPLIER
    model.register_parameter(
        "probe_update", probe_update := nn.Parameter(torch.zeros(len(basis), device=get_device()))
    )

    def run_model(wrapped_model: nn.Module, batch: FrozenFeatures) -> HarmOutput:
        probe_inputs = batch.image.to(get_device()), batch.sentence_embedding.to(get_device())
        return batch.run_model(
            wrapped_model,
            model.probe(*probe_inputs) + model.probe.build_features(*probe_inputs) @ (basis @ probe_update),
        )

    def compute_loss(wrapped_model: nn.Module, indices: list[int]) -> Tensor:
        model.eval()
        output = run_model(wrapped_model, features.select_rows(indices))
        label_loss = binary_cross_entropy_with_logits(output.harm, targets[indices])
        auxiliary_loss = (
            compute_auxiliary_loss(output, [labels[index] for index in indices], model.config)
            / output.member_logits.numel()
        )
        rendered_batch = rendered_features.select_rows(
            torch.randint(len(rendered_features.image), [REPLAY_BATCH_SIZE // 4])
        )
        replay_batch = FrozenFeatures.concatenate(
            _sample_replay_features(parent, training_features, REPLAY_BATCH_SIZE), rendered_batch
        )
        replay_loss = binary_cross_entropy_with_logits(
            run_model(wrapped_model, replay_batch).harm, replay_batch.run_model(parent).harm.sigmoid()
        )
        penalty = L2_PENALTY * (PROBE_LEARNING_RATE_MULTIPLIER * probe_update).square().sum() / 2
        return label_loss + auxiliary_loss + (REPLAY_WEIGHT * replay_loss + penalty) / len(train_indices)

    def measure_loss(indices: list[int]) -> float:
        return binary_cross_entropy_with_logits(
            run_model(model, features.select_rows(indices)).harm, targets[indices]
        ).item()

    def measure_losses() -> tuple[float, float | None]:
        return measure_loss(train_indices), measure_loss(holdout_indices) if holdout_indices else None

    batch_size = min(MAX_BATCH_SIZE, math.ceil(len(train_indices) / MIN_BATCHES_PER_EPOCH))
    hyperparameters = Hyperparameters(
        EPOCHS, batch_size, LEARNING_RATE, weight_decay=0, patience=EPOCHS, seed=seed
    )
    fit_with_loss_history(
        job, ModelTask.HARM, model, train_indices, compute_loss, measure_losses, hyperparameters
    )
    model.probe.weight += basis @ probe_update.detach()
    del model.probe_update
    return model.requires_grad_(False)
