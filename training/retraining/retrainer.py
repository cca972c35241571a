"""Creates a new model version from the active one, and scores versions on the hold-out."""

import shutil
from collections.abc import Sequence
from functools import cache
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import torch
from memedesk.core.domain.enums import EntityRole, ModelTask
from memedesk.core.knowledge.conceptnet import STARTER_GRAPH_NAME, ConceptNet
from memedesk.core.roles.model import VectorModel
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.settings import Settings
from memedesk.core.weights.versions import compute_version_hash, get_version_directory
from memedesk.store.review.policies import load_policy
from memedesk.store.versions.holdout import LabelledMeme
from memedesk.store.versions.jobs import ModelJob
from memedesk.store.versions.promotion import get_active_version
from memedesk.store.versions.registry import (
    HoldoutScore,
    Version,
    add_version,
    describe_weights,
    load_scores,
    save_scores,
)
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.retraining.comparison import compute_holdout_metrics, find_unscored_memes
from memedesk.training.retraining.frozen_features import FrozenFeatureExtractor, convert_to_row
from memedesk.training.retraining.harm import build_rendered_replay_features, retrain_harm
from memedesk.training.retraining.preconditions import get_task_labels
from memedesk.training.retraining.roles import retrain_roles
from memedesk.training.roles.trainer import predict_role_assignments


class Retrainer:
    """Runs within one model job, and shares the loaded encoders between its steps."""

    def __init__(self, settings: Settings, job: ModelJob) -> None:
        self.settings, self.job, self.workspace = settings, job, job.workspace
        self.get_feature_extractor = cache(self._load_feature_extractor)
        self.role_prediction_cache: dict[tuple[str, int], dict[str, EntityRole]] = {}

    def _load_feature_extractor(self, clip_name: str, embedder_name: str) -> FeatureExtractor:
        feature_extractor = FeatureExtractor(
            self.settings, clip_name, embedder_name, self.job.report_progress
        )
        # Features of users' memes are cached in the workspace, where a purge deletes them.
        feature_extractor.cache_directory = self.workspace.features_directory
        feature_extractor.public_figures = load_policy(self.workspace).figures
        return feature_extractor

    def _create_frozen_feature_extractor(self, weights: Path) -> FrozenFeatureExtractor:
        settings = self.settings.model_copy(update={"weights": weights})
        return FrozenFeatureExtractor(
            settings, KidVlm.load(weights), self.get_feature_extractor, self.job.report_progress
        )

    def _retrain_harm(self, weights: Path, memes: Sequence[LabelledMeme], seed: int) -> KidVlm:
        feature_extractor = self._create_frozen_feature_extractor(weights)
        features = feature_extractor.extract_meme_features(self.workspace, memes)
        labels, holdout_mask = [meme.labels for meme in memes], [meme.held_out for meme in memes]
        return retrain_harm(
            self.job,
            feature_extractor.model,
            features,
            labels,
            holdout_mask,
            build_rendered_replay_features(feature_extractor),
            seed,
        )

    def _retrain_roles(self, weights: Path, memes: Sequence[LabelledMeme], seed: int) -> VectorModel:
        self.job.report_progress("Loading the roles model", 0, 0)
        model = VectorModel.load_for_training(weights)
        feature_extractor = self.get_feature_extractor(model.config.clip, model.config.embedder)
        training_rows, holdout = (
            [convert_to_row(self.workspace, meme) for meme in memes if meme.held_out == is_holdout]
            for is_holdout in (False, True)
        )
        return retrain_roles(self.job, model, feature_extractor, training_rows, holdout, seed)

    def _retrain_task(
        self,
        task: ModelTask,
        parent_id: str,
        memes: Sequence[LabelledMeme],
        seed: int,
        output_directory: Path,
    ) -> int:
        """Save the fine-tuned component in `output_directory`, and return its number of training memes."""
        task_memes = [meme for meme in memes if get_task_labels(meme, task)]
        training_memes = [meme for meme in task_memes if not meme.held_out]
        conceptnet = ConceptNet(self.settings)
        record: dict[str, Any] = {
            "retrained_from": parent_id,
            "rows": len(training_memes),
            "captioners": sorted({meme.captioner for meme in training_memes if meme.captioner}),
            "graph": conceptnet.name if conceptnet.is_installed() else STARTER_GRAPH_NAME,
            "seed": seed,
        }
        retrain_model = self._retrain_harm if task == ModelTask.HARM else self._retrain_roles
        model = retrain_model(get_version_directory(self.workspace.directory, parent_id), task_memes, seed)
        model.save(output_directory, record)
        return len(training_memes)

    def retrain(self, memes: Sequence[LabelledMeme], tasks: Sequence[ModelTask], seed: int) -> Version:
        """Fine-tune the active version, score both on the hold-out, and register the new version.

        Args:
            memes: All labelled memes, including the hold-out.

        Raises:
            CancelledError: The job was cancelled. No version is added.
        """
        parent = get_active_version(self.workspace, self.settings)
        parent_directory = get_version_directory(self.workspace.directory, parent.id)
        holdout = [meme for meme in memes if meme.held_out]
        with TemporaryDirectory(prefix="memedesk-") as temporary_directory:
            staging_directory = shutil.copytree(parent_directory, Path(temporary_directory, "weights"))
            meme_counts = {
                task: self._retrain_task(task, parent.id, memes, seed, staging_directory) for task in tasks
            }
            self.score_holdout(parent.id, holdout)
            scores = self._compute_scores(staging_directory, holdout)
            self.job.report_progress("Saving the version", 0, 0)  # the last cancellation point
            version = describe_weights(
                staging_directory, origin="retrained", parent=parent.id, author=self.job.author
            )
            metrics = compute_holdout_metrics(holdout, scores)
            version = version.model_copy(
                update={"learnt": meme_counts, "losses": self.job.losses, "figures": metrics}
            )
            used_memes = [meme for meme in memes if any(get_task_labels(meme, task) for task in tasks)]
            add_version(self.workspace, version, staging_directory, used_memes)
        save_scores(self.workspace, version.id, scores)
        return version

    def score_holdout(self, version_id: str, holdout: Sequence[LabelledMeme]) -> None:
        """Compute and store the version's predictions for the memes whose scores are missing or stale."""
        unscored_memes = find_unscored_memes(holdout, load_scores(self.workspace, version_id))
        weights = get_version_directory(self.workspace.directory, version_id)
        save_scores(self.workspace, version_id, self._compute_scores(weights, unscored_memes))

    @torch.no_grad()
    def _compute_scores(self, weights: Path, memes: Sequence[LabelledMeme]) -> dict[int, HoldoutScore]:
        if not memes:
            return {}
        self.job.report_progress("Scoring the hold-out", 0, 0)
        feature_extractor = self._create_frozen_feature_extractor(weights)
        predictions = feature_extractor.model.decode_verdicts(
            feature_extractor.extract_meme_features(self.workspace, memes).run_model(feature_extractor.model)
        )
        roles: dict[int, Any] = self._predict_roles(weights, [meme for meme in memes if meme.labels.roles])
        return {
            meme.id: HoldoutScore(
                meme.input_hash, prediction.probability, prediction.label, roles.get(meme.id)
            )
            for meme, prediction in zip(memes, predictions, strict=True)
        }

    def _predict_roles(
        self, weights: Path, memes: Sequence[LabelledMeme]
    ) -> dict[int, dict[str, EntityRole]]:
        """Predict the labelled entities' roles. Versions with the same roles model share the results."""
        model_hash = compute_version_hash(weights, VectorModel.part)
        if unscored_memes := [
            meme for meme in memes if (model_hash, meme.id) not in self.role_prediction_cache
        ]:
            model = VectorModel.load(weights)
            feature_extractor = self.get_feature_extractor(model.config.clip, model.config.embedder)
            for batch in batched(unscored_memes, 64, strict=False):
                rows = [convert_to_row(self.workspace, meme) for meme in batch]
                for meme, roles in zip(
                    batch, predict_role_assignments(model, rows, feature_extractor), strict=True
                ):
                    self.role_prediction_cache[model_hash, meme.id] = roles
        return {meme.id: self.role_prediction_cache[model_hash, meme.id] for meme in memes}
