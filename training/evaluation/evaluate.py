"""`memedesk evaluate`: the active weights' metrics on labelled rows, in percent."""

import logging
from collections.abc import Sequence
from pathlib import Path

import numpy as np
from memedesk.core.domain.enums import ModelTask, Split, Verdict
from memedesk.core.domain.meme import INTENSITIES, TARGETS
from memedesk.core.errors import MemeDeskError
from memedesk.core.progress import ProgressCallback
from memedesk.core.scorers.kidvlm.encoder import HarmEncoder
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.model import HarmOutput, KidVlm
from memedesk.core.settings import Settings
from memedesk.core.weights.versions import compute_version_hash
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import find_manifests, list_split_manifests, read_split
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.evaluation.baselines import BASELINES
from memedesk.training.evaluation.metrics import Metrics, compute_binary_metrics, compute_macro_f1, to_percent
from memedesk.training.evaluation.roles_evaluator import RolesEvaluator
from memedesk.training.harm.examples import build_harm_examples, predict_harm
from memedesk.training.harm.hostility import encode_harm_labels

logger = logging.getLogger(__name__)


class HarmEvaluator:
    """Evaluates the harm model of `settings.weights`. The baselines are fitted on `training_rows`."""

    def __init__(
        self, settings: Settings, training_rows: Sequence[ManifestRow], on_progress: ProgressCallback
    ) -> None:
        self.model = KidVlm.load(settings.weights)
        self.training_rows = [row for row in training_rows if row.labels.harm]
        config, classifier = self.model.config, HostilityClassifier.load(settings.weights)
        self.feature_extractor = extractor = FeatureExtractor(
            settings, config.clip, config.embedder, on_progress
        )
        self.encoder = HarmEncoder(config, extractor.clip, extractor.embedder, classifier)

    def _run_model(self, rows: Sequence[ManifestRow]) -> HarmOutput:
        return predict_harm(self.model, build_harm_examples(rows, self.feature_extractor, self.encoder))

    def predict_probabilities(self, rows: Sequence[ManifestRow]) -> np.ndarray:
        """Return each row's probability of being harmful."""
        return self._run_model(rows).harm.sigmoid().numpy()

    def _compute_detail_metrics(self, rows: Sequence[ManifestRow], output: HarmOutput) -> Metrics:
        metrics, config = {}, self.model.config
        heads = (
            (
                "intensity",
                config.intensity,
                output.intensity,
                INTENSITIES,
                [row.labels.intensity for row in rows],
            ),
            ("target", config.target, output.target, TARGETS, [row.labels.target for row in rows]),
        )
        for name, is_enabled, logits, classes, labels in heads:
            pairs = zip(labels, logits.mean(1).argmax(1), strict=True)
            if is_enabled and (matches := [label == classes[index] for label, index in pairs if label]):
                metrics[f"{name}_accuracy"] = to_percent(np.mean(matches))
        if "intensity_accuracy" in metrics:
            levels = [
                (row.labels.intensity or Verdict.NOT_HARMFUL, verdict.intensity or Verdict.NOT_HARMFUL)
                for row, verdict in zip(rows, self.model.decode_verdicts(output), strict=True)
                if row.labels.intensity or row.labels.harm == Verdict.NOT_HARMFUL
            ]
            metrics["three_level_macro_f1"] = to_percent(compute_macro_f1(*np.array(levels).T))
        return metrics

    def compute_metrics(self, rows: Sequence[ManifestRow]) -> Metrics:
        """Return the metrics in percent. Rows of only one class raise `MemeDeskError`."""
        targets = encode_harm_labels(rows).bool().numpy()
        if targets.all() or not targets.any():
            raise MemeDeskError(
                f"Evaluation needs both harmful and not harmful memes, but {targets.sum()} of {len(rows)} "
                "are harmful."
            )
        output, threshold = self._run_model(rows), self.model.threshold.item()
        metrics: Metrics = {"threshold": to_percent(threshold)}
        metrics |= compute_binary_metrics(targets, output.harm.sigmoid().numpy(), threshold)
        metrics |= self._compute_detail_metrics(rows, output)
        if len({row.labels.harm for row in self.training_rows}) == 2:
            metrics["baselines"] = {
                name: compute_binary_metrics(
                    targets, predict(self.training_rows, rows, self.feature_extractor)
                )
                for name, predict in BASELINES.items()
            }
        return metrics


def _read_labelled_rows(manifest: Path, task: str, image_directory: Path | None) -> list[ManifestRow]:
    rows = read_split([manifest], Split.VALIDATION, image_directory)
    rows = [row for row in rows if (row.labels.harm if task == ModelTask.HARM else row.labels.roles)]
    if not rows:
        raise MemeDeskError(f"No row of {manifest} has a label for {task}.")
    return rows


def _read_training_rows(manifests: Sequence[Path], image_directory: Path | None) -> list[ManifestRow]:
    train_manifests = {
        path for manifest in manifests for path in list_split_manifests(manifest.parent, Split.TRAIN)
    }
    if not (train_manifests := sorted(train_manifests - set(manifests))):
        logger.warning("There is no train manifest beside the data, so the baselines are omitted.")
    return read_split(train_manifests, Split.TRAIN, image_directory)


def evaluate_weights(
    task: str,
    data_paths: Sequence[Path],
    image_directory: Path | None,
    caption_limit: int | None,
    settings: Settings,
    on_progress: ProgressCallback,
    baselines: bool = True,
) -> Metrics:
    """Evaluate `settings.weights` on the union of the validation manifests.

    Args:
        task: A `ModelTask` value.
        data_paths: Manifests, or directories that contain validation manifests.
        baselines: Whether to read the adjacent train manifests, for baselines and unseen entities.

    Returns:
        The metrics. With several manifests, `splits` also has those of each.

    Raises:
        MemeDeskError: A manifest is invalid or has no labels for `task`, or the labels have one class.
    """
    manifests = find_manifests(data_paths, Split.VALIDATION)
    splits = {manifest: _read_labelled_rows(manifest, task, image_directory) for manifest in manifests}
    training_rows = _read_training_rows(manifests, image_directory) if baselines else []
    evaluator = (HarmEvaluator if task == ModelTask.HARM else RolesEvaluator)(
        settings, training_rows, on_progress
    )

    def evaluate_rows(rows: Sequence[ManifestRow]) -> Metrics:
        rows = evaluator.feature_extractor.fill_text_and_captions(rows, caption_limit)
        return {
            "memes": len(rows),
            **evaluator.feature_extractor.get_provenance(rows),
            **evaluator.compute_metrics(rows),
        }

    # The unseen development split of Hateful Memes repeats most of the seen one.
    unique_rows = {
        (row.id or (path, row.location), row.path, row.text): row
        for path, rows in splits.items()
        for row in rows
    }
    metrics = {"model": compute_version_hash(settings.weights), **evaluate_rows([*unique_rows.values()])}
    if len(splits) > 1:
        metrics["splits"] = {str(manifest): evaluate_rows(rows) for manifest, rows in splits.items()}
    return metrics
