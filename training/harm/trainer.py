"""Trains KID-VLM."""

import random
from collections.abc import Sequence
from dataclasses import dataclass, replace
from typing import Any

import numpy as np
import torch
from memedesk.core.domain.meme import INTENSITIES, TARGETS, Labels
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.core.scorers.kidvlm.encoder import HarmEncoder
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.inputs import HarmBatch, HarmInput
from memedesk.core.scorers.kidvlm.model import HarmOutput, KidVlm
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.auxiliary_data import build_hostility_rows, build_rendered_rows
from memedesk.training.data.datasets import get_group_key, is_holdout_row, split_train_holdout
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.data.rendering import RENDERED_SOURCE
from memedesk.training.engine.loop import Hyperparameters, TrainingTask
from memedesk.training.engine.run import TrainingRun
from memedesk.training.evaluation.metrics import compute_auc, compute_soft_macro_f1
from memedesk.training.harm.examples import HarmExample, build_harm_examples, predict_harm, stack_input_field
from memedesk.training.harm.hostility import encode_harm_labels, train_hostility_classifier
from memedesk.training.harm.probe import (
    fit_image_gate,
    fit_out_of_distribution_detector,
    fit_probe,
    predict_out_of_fold,
)
from sklearn.linear_model import LogisticRegression
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, cross_entropy

DEFAULT_HYPERPARAMETERS = Hyperparameters(epochs=3, batch_size=32, learning_rate=1e-3, weight_decay=0.1)
AUXILIARY_LOSS_WEIGHT = 0.3
IGNORE_INDEX = -100


def _apply_input_dropout(example: HarmExample, probability: float) -> HarmInput:
    """Drop the caption's concepts, and the whole graph, each with `probability`."""
    graph = example.graph_without_caption if random.random() < probability else example.inputs.graph
    return replace(
        example.inputs, graph=graph.select_nodes(graph.kinds == 0) if random.random() < probability else graph
    )


def compute_auxiliary_loss(output: HarmOutput, labels: Sequence[Labels], config: KidVlmConfig) -> Tensor:
    """Return the weighted intensity and target losses, summed over members and over labelled memes."""
    loss = output.harm.new_zeros(())
    heads = (
        (config.intensity, output.intensity, INTENSITIES, [label.intensity for label in labels]),
        (config.target, output.target, TARGETS, [label.target for label in labels]),
    )
    for is_enabled, logits, classes, values in heads:
        if is_enabled:
            indices = [[classes.index(value) if value else IGNORE_INDEX] * config.members for value in values]
            targets = torch.tensor(indices, device=get_device())
            loss = loss + cross_entropy(
                logits.transpose(1, 2), targets, ignore_index=IGNORE_INDEX, reduction="sum"
            )
    return AUXILIARY_LOSS_WEIGHT * loss


def _compute_loss(output: HarmOutput, examples: Sequence[HarmExample], config: KidVlmConfig) -> Tensor:
    """Return the loss of equation 6, computed for each ensemble member independently."""
    targets = encode_harm_labels([example.row for example in examples]).to(get_device())
    # Also training each network on its own logit decorrelates its errors from the probe's.
    logits = torch.stack([output.member_logits, output.network_logits])
    loss = binary_cross_entropy_with_logits(logits, targets[:, None].expand_as(logits), reduction="sum") / 2
    loss += compute_auxiliary_loss(output, [example.row.labels for example in examples], config)
    for predicted_embedding, example in zip(output.caption, examples, strict=True):
        if config.distillation and example.caption_embedding is not None:
            difference = predicted_embedding - example.caption_embedding.to(get_device())
            loss += config.distillation_weight * difference.square().sum()  # equation 1
    return loss / output.member_logits.numel()


def _fit_probe(model: KidVlm, examples: Sequence[HarmExample]) -> Tensor:
    """Fit the probe on all real memes, and return each example's out-of-sample logit, [examples]."""
    if not model.config.probe:
        return torch.zeros(len(examples))
    images, sentence_embeddings = (
        stack_input_field(examples, "image"),
        stack_input_field(examples, "sentence_embedding"),
    )
    is_real = torch.tensor([example.row.location != RENDERED_SOURCE for example in examples])
    rows = [example.row for example in examples if example.row.location != RENDERED_SOURCE]
    real_data = images[is_real], sentence_embeddings[is_real], encode_harm_labels(rows)
    probe_logits = fit_probe(model.probe, *real_data)(images, sentence_embeddings)
    probe_logits[is_real] = predict_out_of_fold(model.probe, *real_data, [*map(get_group_key, rows)])
    return probe_logits


def _fit_calibration(model: KidVlm, logits: Tensor, targets: Tensor) -> None:
    """Fit Platt scaling, and then the threshold that maximizes soft macro-F1."""
    platt: Any = LogisticRegression().fit(logits[:, None], targets)
    model.calibration.copy_(torch.tensor([platt.coef_.item(), platt.intercept_.item()]))
    probabilities = torch.from_numpy(platt.predict_proba(logits[:, None])[:, 1])

    def compute_threshold_score(threshold: float) -> float:
        soft_predictions = ((probabilities - threshold) / 0.05).sigmoid()
        return compute_soft_macro_f1(
            torch.stack([targets, 1 - targets], 1), torch.stack([soft_predictions, 1 - soft_predictions], 1)
        )

    model.threshold.fill_(max(np.arange(0.25, 0.76, 1 / 64).tolist(), key=compute_threshold_score))


def _fit_closed_form_parts(model: KidVlm, examples: Sequence[HarmExample]) -> Tensor:
    """Fit everything that precedes the training loop, and return `_fit_probe`'s logits."""
    images = stack_input_field(examples, "image")
    model.centres.copy_(torch.stack([images.mean(dim=0), stack_input_field(examples, "text").mean(dim=0)]))
    is_rendered = torch.tensor([example.row.location == RENDERED_SOURCE for example in examples])
    is_holdout = torch.tensor([is_holdout_row(example.row) for example in examples])
    fit_out_of_distribution_detector(model, images[~is_rendered], is_holdout[~is_rendered])
    if is_rendered.any():
        fit_image_gate(model, images, is_rendered)
    return _fit_probe(model, examples)


def fit_kidvlm(
    run: TrainingRun, examples: Sequence[HarmExample], config: KidVlmConfig, **provenance: object
) -> tuple[KidVlm, dict[str, Any]]:
    """Return a trained and calibrated model, and its training record, which includes `provenance`."""
    train_indices = [index for index, example in enumerate(examples) if not is_holdout_row(example.row)]
    holdout_indices = [index for index, example in enumerate(examples) if is_holdout_row(example.row)]
    holdout = [examples[index] for index in holdout_indices]
    targets = encode_harm_labels([example.row for example in holdout])
    torch.manual_seed(run.overrides.seed)
    model = KidVlm(config)
    probe_logits = _fit_closed_form_parts(model, examples)

    def compute_loss(wrapped_model: nn.Module, indices: list[int]) -> Tensor:
        batch = [examples[index] for index in indices]
        inputs = HarmBatch.from_inputs(
            [_apply_input_dropout(example, config.input_dropout) for example in batch], get_device()
        )
        return _compute_loss(wrapped_model(inputs, probe_logits[indices].to(get_device())), batch, config)

    def predict_holdout() -> Tensor:
        return predict_harm(model, holdout, probe_logits[holdout_indices]).harm

    def compute_holdout_score() -> float:
        return float(compute_auc(targets.numpy(), predict_holdout().numpy()))

    task = TrainingTask(model, train_indices, compute_loss, compute_holdout_score)
    record = run.fit(task, DEFAULT_HYPERPARAMETERS, [example.row for example in examples], **provenance)
    _fit_calibration(model, predict_holdout(), targets)
    return model, record


@dataclass
class HarmDataset:
    """A run's rows and frozen encoders, on which any number of configs can be fitted."""

    meme_rows: list[ManifestRow]
    text_rows: list[ManifestRow]
    config: KidVlmConfig
    feature_extractor: FeatureExtractor

    @classmethod
    def prepare(cls, run: TrainingRun, rows: Sequence[ManifestRow]) -> HarmDataset:
        """Load the encoders, and fill in missing texts and captions.

        Rows with an image train KID-VLM, and rows that name no image train the hostility classifier.

        Raises:
            MemeDeskError: There are too few memes, or a split has only one class.
        """
        meme_rows = [row for row in rows if row.labels.harm and row.path]
        text_rows = [row for row in rows if row.labels.harm and not row.image]
        for split_rows in split_train_holdout(meme_rows):
            if len({row.labels.harm for row in split_rows}) < 2:
                raise MemeDeskError(
                    f"Training needs both harmful and not harmful memes, but all {len(split_rows)} memes of "
                    f"one split are {split_rows[0].labels.harm}. Add more of the other class."
                )
        config = run.overrides.apply_to_config(KidVlm.read_config(run.settings.weights))
        feature_extractor = FeatureExtractor(
            run.overrides.apply_to_settings(run.settings), config.clip, config.embedder, run.report_progress
        )
        config = replace(
            config, clip_width=feature_extractor.clip.width, embedder_width=feature_extractor.embedder.width
        )
        # Disable a head that has no labels, since its output would be random.
        config = replace(
            config,
            intensity=config.intensity and any(row.labels.intensity for row in meme_rows),
            target=config.target and any(row.labels.target for row in meme_rows),
        )
        return cls(
            feature_extractor.fill_text_and_captions(meme_rows, run.caption_limit),
            text_rows,
            config,
            feature_extractor,
        )

    def build_examples(
        self,
        run: TrainingRun,
        classifier: HostilityClassifier,
        config: KidVlmConfig,
        extra_rows: Sequence[ManifestRow] = (),
    ) -> list[HarmExample]:
        """Return examples for the memes, `extra_rows` and the rendered texts, in that order."""
        rendered_rows = (
            build_rendered_rows(self.meme_rows, self.text_rows, run.settings.cache / "drawn")
            if config.reader
            else []
        )
        encoder = HarmEncoder(
            config, self.feature_extractor.clip, self.feature_extractor.embedder, classifier
        )
        return build_harm_examples(
            [*self.meme_rows, *extra_rows, *rendered_rows], self.feature_extractor, encoder
        )


def train_harm(run: TrainingRun, rows: Sequence[ManifestRow]) -> None:
    """Train KID-VLM, and the hostility classifier if there are text rows, into `run.output_directory`."""
    dataset = HarmDataset.prepare(run, rows)
    if dataset.text_rows and dataset.config.reader:
        hostility_rows = build_hostility_rows(dataset.meme_rows, dataset.text_rows)
        train_hostility_classifier(run, hostility_rows, HostilityClassifier.read_config(run.settings.weights))
    classifier = HostilityClassifier.load(run.output_directory)
    examples = dataset.build_examples(run, classifier, dataset.config)
    provenance = dataset.feature_extractor.get_provenance(dataset.meme_rows) | {
        "hostility": classifier.version
    }
    model, record = fit_kidvlm(run, examples, dataset.config, **provenance)
    model.save(run.output_directory, record)
