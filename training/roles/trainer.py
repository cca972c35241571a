"""Trains VECTOR."""

import random
import re
from collections.abc import Sequence
from dataclasses import dataclass, replace
from itertools import batched, product
from typing import Any

import numpy as np
import torch
from memedesk.core.domain.enums import EntityRole
from memedesk.core.domain.meme import ROLES
from memedesk.core.roles.config import VectorConfig
from memedesk.core.roles.entity_extractor import EntityExtractorConfig
from memedesk.core.roles.inputs import RoleInput, build_role_input, split_into_passes
from memedesk.core.roles.model import VectorModel
from memedesk.core.roles.names import find_mentions
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import is_holdout_row, split_train_holdout
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.data.synthetic import SYNTHETIC_SOURCE, generate_role_rows
from memedesk.training.engine.loop import Hyperparameters, TrainingTask
from memedesk.training.engine.run import TrainingRun
from memedesk.training.evaluation.metrics import compute_macro_f1, compute_soft_macro_f1
from memedesk.training.roles.entity_extractor import train_entity_extractor
from memedesk.training.roles.public_figures import fit_match_thresholds, match_public_figures
from torch import Tensor, nn
from torch.nn.functional import cross_entropy, one_hot

DEFAULT_HYPERPARAMETERS = Hyperparameters(epochs=3, batch_size=12, learning_rate=4e-4)
IMAGE_DROPOUT, NAME_SWAP_PROBABILITY = 0.15, 0.15
SOFTMAX_TEMPERATURE = 0.5  # in logits


@dataclass(frozen=True)
class RoleExample:
    """One forward pass: a row, the inputs for some of its entities, and their class indices."""

    row: ManifestRow
    inputs: RoleInput
    role_indices: list[int]


def build_role_examples(
    rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor, config: VectorConfig
) -> list[RoleExample]:
    """Return the examples in row order. A row with many entities yields several."""
    examples = []
    figures = match_public_figures(rows, feature_extractor, config)
    for row_number, (row, figure) in enumerate(zip(rows, figures, strict=True), 1):
        patches = feature_extractor.encode_patches(row.path) if row.path else None
        for names in split_into_passes(row.labels.roles):
            inputs = build_role_input(
                row.text or "",
                row.caption or "",
                figure,
                names,
                patches,
                feature_extractor.graph,
                feature_extractor.embedder,
                config.min_edge_weight,
            )
            examples.append(RoleExample(row, inputs, [ROLES.index(row.labels.roles[name]) for name in names]))
        feature_extractor.report_progress("Building commonsense graphs", row_number, len(rows))
    return examples


def collect_role_targets(examples: Sequence[RoleExample]) -> Tensor:
    """Return the class index of every entity, [entities]."""
    return torch.tensor([role for example in examples for role in example.role_indices])


def _estimate_token_count(example: RoleExample) -> int:
    inputs = example.inputs
    return len(re.findall(r"\w{1,8}|\S", " . ".join([inputs.text, inputs.caption, *inputs.entities])))


@torch.no_grad()
def predict_role_logits(model: VectorModel, examples: Sequence[RoleExample]) -> Tensor:
    """Return the logits on the CPU, [entities, roles], in the order of `examples`."""
    logits = {}
    for batch in batched(sorted(examples, key=_estimate_token_count), 16, strict=False):
        output = model(model.build_batch([example.inputs for example in batch])).cpu()
        logits.update(
            zip(map(id, batch), output.split([len(example.role_indices) for example in batch]), strict=True)
        )
    return torch.cat([logits[id(example)] for example in examples])


def predict_role_assignments(
    model: VectorModel, rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor
) -> list[dict[str, EntityRole]]:
    """Return the predicted role of each row's labelled entities."""
    examples = build_role_examples(rows, feature_extractor, model.config)
    roles = iter(predict_role_logits(model, examples).argmax(1).tolist() if examples else ())
    return [
        {name: ROLES[next(roles)] for names in split_into_passes(row.labels.roles) for name in names}
        for row in rows
    ]


def compute_class_weights(examples: Sequence[RoleExample]) -> Tensor:
    """Return inverse square root frequencies, [roles]. With plain inverses the few heroes would dominate."""
    return collect_role_targets(examples).bincount(minlength=len(ROLES)).clamp(min=1) ** -0.5


def _swap_entity_name(inputs: RoleInput, donor: RoleInput) -> RoleInput:
    """Replace one entity's name with one from `donor`, so that the role must be inferred from context."""
    index, donor_index = random.randrange(len(inputs.entities)), random.randrange(len(donor.entities))
    ((word_indices, coverage),) = find_mentions([inputs.entities[index]], inputs.text)
    if coverage < 1 or donor.entities[donor_index] in inputs.entities:
        return inputs
    entities, embeddings, words = list(inputs.entities), inputs.name_embeddings.copy(), inputs.text.split()
    entities[index], embeddings[index] = donor.entities[donor_index], donor.name_embeddings[donor_index]
    for word_index in word_indices:
        words[word_index] = "" if word_index - 1 in word_indices else entities[index]
    return replace(inputs, text=" ".join(words), entities=entities, name_embeddings=embeddings, pictured=None)


def _augment_example(example: RoleExample, donors: Sequence[RoleExample]) -> RoleExample:
    """Shuffle the entities, and randomly swap a name or drop the image."""
    inputs, order = example.inputs, random.sample(range(len(example.role_indices)), len(example.role_indices))
    if random.random() < NAME_SWAP_PROBABILITY:
        inputs = _swap_entity_name(inputs, random.choice(donors).inputs)
    if random.random() < IMAGE_DROPOUT:
        inputs = replace(inputs, patches=None, pictured=None)
    inputs = replace(
        inputs, entities=[inputs.entities[i] for i in order], name_embeddings=inputs.name_embeddings[order]
    )
    return RoleExample(example.row, inputs, [example.role_indices[i] for i in order])


def _tune_logit_offsets(logits: Tensor, targets: Tensor) -> tuple[float, list[float]]:
    """Grid-search logit offsets for the rarest and commonest roles. Return the macro-F1 and the offsets."""
    one_hot_targets = one_hot(targets, len(ROLES))

    def compute_score(offsets: list[float]) -> float:
        return compute_soft_macro_f1(
            one_hot_targets, ((logits + torch.tensor(offsets)) / SOFTMAX_TEMPERATURE).softmax(dim=1)
        )

    grid = product((-0.5, 0.0, 0.5), np.arange(-1, 1.6, 0.25).tolist())
    offsets = max(
        ([hero_offset, 0.0, 0.0, other_offset] for hero_offset, other_offset in grid), key=compute_score
    )
    return compute_macro_f1(targets.numpy(), (logits + torch.tensor(offsets)).argmax(1).numpy()), offsets


def fit_vector(
    run: TrainingRun, examples: Sequence[RoleExample], config: VectorConfig, **provenance: object
) -> tuple[VectorModel, dict[str, Any]]:
    """Return a trained model with tuned offsets, and its training record, which includes `provenance`."""
    train_examples = [example for example in examples if not _is_real_holdout_row(example.row)]
    holdout = [example for example in examples if _is_real_holdout_row(example.row)]
    torch.manual_seed(run.overrides.seed)
    model = VectorModel(config)
    weights = compute_class_weights(train_examples)

    def compute_loss(wrapped_model: nn.Module, batch: list[RoleExample]) -> Tensor:
        batch = [_augment_example(example, train_examples) for example in batch]
        logits = wrapped_model(model.build_batch([example.inputs for example in batch]))
        return cross_entropy(logits, collect_role_targets(batch).to(logits.device), weights.to(logits.device))

    def tune_offsets() -> tuple[float, list[float]]:
        return _tune_logit_offsets(predict_role_logits(model, holdout), collect_role_targets(holdout))

    task = TrainingTask(model, train_examples, compute_loss, lambda: tune_offsets()[0], _estimate_token_count)
    record = run.fit(task, DEFAULT_HYPERPARAMETERS, [example.row for example in train_examples], **provenance)
    model.offsets.copy_(torch.tensor(tune_offsets()[1]))
    return model, record


def _is_real_holdout_row(row: ManifestRow) -> bool:
    return row.location != SYNTHETIC_SOURCE and is_holdout_row(row)


@dataclass
class RolesDataset:
    """A run's rows and frozen encoders, on which any number of configs can be fitted."""

    rows: list[ManifestRow]
    config: VectorConfig
    feature_extractor: FeatureExtractor

    @classmethod
    def prepare(cls, run: TrainingRun, rows: Sequence[ManifestRow]) -> RolesDataset:
        """Load the encoders, fill in texts and captions, and fit the public figure thresholds.

        Raises:
            MemeDeskError: Too few rows have role labels.
        """
        rows = [row for row in rows if row.labels.roles]
        split_train_holdout(rows)  # Raises for too few rows before any model is loaded.
        config = run.overrides.apply_to_config(VectorModel.read_config(run.settings.weights))
        feature_extractor = FeatureExtractor(
            run.overrides.apply_to_settings(run.settings), config.clip, config.embedder, run.report_progress
        )
        config = replace(
            config,
            patch_width=feature_extractor.clip.patch_width,
            embedder_width=feature_extractor.embedder.width,
        )
        return cls(
            feature_extractor.fill_text_and_captions(rows, run.caption_limit),
            fit_match_thresholds(config, rows, feature_extractor),
            feature_extractor,
        )

    def build_examples(self) -> list[RoleExample]:
        """Return the examples of the rows, followed by synthetic examples."""
        return build_role_examples(
            [*self.rows, *generate_role_rows(len(self.rows) // 5, seed=0)],
            self.feature_extractor,
            self.config,
        )


def train_roles(run: TrainingRun, rows: Sequence[ManifestRow]) -> None:
    """Train the entity extractor and VECTOR, and save both in `run.output_directory`."""
    dataset = RolesDataset.prepare(run, rows)
    extractor_config = EntityExtractorConfig(dataset.config.embedder, dataset.config.embedder_width)
    train_entity_extractor(run, dataset.rows, dataset.feature_extractor, extractor_config)
    model, record = fit_vector(
        run,
        dataset.build_examples(),
        dataset.config,
        **dataset.feature_extractor.get_provenance(dataset.rows),
    )
    model.save(run.output_directory, record)
