"""The AUC gain from retraining on decisions about a held-out topic of HarMeme.

Everything but the hostility classifier is first trained without that topic. The last line is JSON.
"""

import json
import os
import shutil
import subprocess
import sys
import time
from collections import defaultdict
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched
from pathlib import Path
from tempfile import TemporaryDirectory
from uuid import uuid4

import numpy as np
import torch
from memedesk.core.domain.enums import DecisionKind, ModelTask, QueueOrder
from memedesk.core.domain.explanation import EMPTY_EXPLANATION
from memedesk.core.domain.meme import Labels, Prediction
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.core.progress import ignore_progress
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.core.scorers.kidvlm.inputs import HarmBatch
from memedesk.core.scorers.kidvlm.model import KidVlm
from memedesk.core.weights.versions import compute_version_hash, get_version_directory
from memedesk.jobs.model_jobs import retrain_models
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.analysis.embeddings import save_embeddings
from memedesk.store.analysis.predictions import add_prediction
from memedesk.store.memes.importer import MemeImporter
from memedesk.store.review.decisions import DecisionRequest, record_decision
from memedesk.store.review.queue import ReviewQueue, claim_next_meme
from memedesk.store.versions.holdout import load_labelled_memes
from memedesk.store.versions.jobs import run_model_job
from memedesk.store.workspace import Workspace
from memedesk.training.data.datasets import get_group_key
from memedesk.training.data.rendering import RENDERED_SOURCE
from memedesk.training.engine.run import TrainingRun
from memedesk.training.evaluation.metrics import compute_auc
from memedesk.training.harm.examples import HarmExample, stack_input_field
from memedesk.training.harm.hostility import encode_harm_labels
from memedesk.training.harm.probe import FOLD_COUNT, split_grouped_folds
from memedesk.training.harm.trainer import HarmDataset, fit_kidvlm
from memedesk.training.retraining.frozen_features import FrozenFeatureExtractor, FrozenFeatures
from memedesk.training.retraining.harm import build_rendered_replay_features
from memedesk.training.retraining.preconditions import find_unmet_precondition
from sklearn.cluster import KMeans
from support.cross_validation import select_by_indices
from support.datasets import ON_PROGRESS, SETTINGS, prepare_harm_dataset
from support.timing import MEMEDESK_EXECUTABLE
from torch.nn.functional import normalize

TOPIC_COUNT, SEED_COUNT, LABEL_COUNTS = 5, 3, (50, 100, 200)
TOPIC_INDEX = int(os.environ.get("TOPIC", 0))
# The memes are imported in random order.
QUEUE_ORDERS = {"uncertain_first": QueueOrder.UNCERTAIN, "random": QueueOrder.OLDEST}
# One cache serves all workspaces, since they hold the same memes.
FEATURES_DIRECTORY = SETTINGS.cache / "features" / "retrain-benchmark"


def cluster_topics(examples: list[HarmExample], labels: np.ndarray) -> np.ndarray:
    """Cluster by image and text. Index 0 is the most harmful cluster: the memes about Donald Trump."""
    modalities = (stack_input_field(examples, field) for field in ("image", "text"))
    features = torch.cat([normalize(embeddings - embeddings.mean(dim=0)) for embeddings in modalities], dim=1)
    clusters = KMeans(TOPIC_COUNT, n_init=5, random_state=0).fit_predict(features)  # pyright: ignore[reportArgumentType]
    return np.argsort(np.argsort(-np.bincount(clusters, labels) / np.bincount(clusters)))[clusters]


class HeldOutTopicExperiment:
    """A model trained without the topic, and the frozen features of its held-out memes."""

    def __init__(
        self, run: TrainingRun, dataset: HarmDataset, examples: list[HarmExample], topic: int, weights: Path
    ) -> None:
        self.examples = [example for example in examples if example.row.location != RENDERED_SOURCE]
        self.labels = encode_harm_labels([example.row for example in self.examples]).numpy()
        is_in_topic = cluster_topics(self.examples, self.labels) == topic
        self.topic_splits = self._split_folds(np.flatnonzero(is_in_topic), SEED_COUNT)
        (train_indices, self.off_topic_indices), *_ = self._split_folds(
            np.flatnonzero(~is_in_topic), FOLD_COUNT
        )

        train_examples = select_by_indices(self.examples, train_indices)
        rendered_examples = [example for example in examples if example.row.location == RENDERED_SOURCE]
        input_provenance = dataset.feature_extractor.get_provenance(dataset.meme_rows) | {
            "hostility": compute_version_hash(SETTINGS.weights, HostilityClassifier.part)
        }
        self.weights = shutil.copytree(SETTINGS.weights, weights)
        model, provenance = fit_kidvlm(
            run, train_examples + rendered_examples, dataset.config, **input_provenance
        )
        model.save(weights, provenance)
        self.model, self.graph_name = KidVlm.load(weights), dataset.feature_extractor.graph.name
        self.held_out_indices = np.union1d(np.flatnonzero(is_in_topic), self.off_topic_indices)
        self.frozen_features = FrozenFeatures.concatenate(
            *map(
                self._compute_frozen_features,
                batched(select_by_indices(self.examples, self.held_out_indices), 32, strict=False),
            )
        )
        # Warm the feature cache, or each retraining would reload the encoders for its few new memes.
        settings = SETTINGS.model_copy(update={"weights": weights})
        frozen_extractor = FrozenFeatureExtractor(
            settings, self.model, lambda *_: dataset.feature_extractor, ON_PROGRESS
        )
        frozen_extractor.extract_text_features(
            [example.row for example in select_by_indices(self.examples, np.flatnonzero(is_in_topic))],
            FEATURES_DIRECTORY,
        )
        build_rendered_replay_features(frozen_extractor)

    def _split_folds(self, indices: np.ndarray, fold_count: int) -> list[tuple[np.ndarray, np.ndarray]]:
        examples = select_by_indices(self.examples, indices)
        rows = [example.row for example in examples]
        splits = split_grouped_folds(
            stack_input_field(examples, "image"),
            [*map(get_group_key, rows)],
            encode_harm_labels(rows),
            fold_count,
        )
        return [(indices[train_indices], indices[test_indices]) for train_indices, test_indices in splits]

    def _compute_frozen_features(self, examples: Sequence[HarmExample]) -> FrozenFeatures:
        batch = HarmBatch.from_inputs([example.inputs for example in examples], self.model.centres.device)
        return FrozenFeatures(*(part.cpu() for part in (*batch[:4], self.model.encode_graphs(batch))))

    def compute_aucs(self, model: KidVlm, test_indices: np.ndarray) -> np.ndarray:
        """Return the AUC on the topic's test memes, and on the held-out memes of other topics."""
        scores = np.zeros(len(self.examples))
        scores[self.held_out_indices] = self.frozen_features.run_model(model).harm.cpu()
        return np.array(
            [
                100 * compute_auc(self.labels[indices], scores[indices])
                for indices in (test_indices, self.off_topic_indices)
            ]
        )

    def populate_workspace(self, workspace: Workspace, pool_indices: list[int]) -> dict[int, Labels]:
        """Import and score the memes without their labels. Return the labels by meme id."""
        examples = select_by_indices(self.examples, pool_indices)
        MemeImporter(workspace, "topic").import_rows(
            replace(example.row, labels=Labels()) for example in examples
        )
        harms = self.model.decode_verdicts(
            self.frozen_features.select_rows(
                self.held_out_indices.searchsorted(pool_indices).tolist()
            ).run_model(self.model)
        )
        version = compute_version_hash(self.weights)
        for meme_id, (example, harm) in enumerate(zip(examples, harms, strict=True), 1):
            texts, harm_input = (example.row.text or "", example.row.caption or ""), example.inputs
            embeddings = Embeddings(self.model.config.clip, harm_input.image.numpy(), harm_input.text.numpy())
            prediction = Prediction(*texts, None, self.graph_name, version, False, harm, [])
            with workspace.begin_write(durable=False) as connection:
                add_prediction(connection, meme_id, prediction, EMPTY_EXPLANATION)
                save_embeddings(connection, meme_id, embeddings)
        group_duplicates(workspace)
        return {meme_id: example.row.labels for meme_id, example in enumerate(examples, 1)}


def submit_decisions(
    workspace: Workspace, queue: ReviewQueue, labels: dict[int, Labels], decision_count: int
) -> None:
    for _ in range(decision_count):
        ((meme_id, _),) = claim_next_meme(workspace, "benchmark", queue, 1)
        record_decision(
            workspace,
            "benchmark",
            DecisionRequest(
                uuid4().hex, meme_id, DecisionKind.DECIDE, labels[meme_id], prediction_id=meme_id
            ),
        )


def retrain_harm_model(workspace: Workspace, weights: Path, seed: int) -> KidVlm | None:
    """Return None if the labels are too few, or nearly all of one class."""
    if find_unmet_precondition(load_labelled_memes(workspace), ModelTask.HARM):
        return None
    settings = SETTINGS.model_copy(update={"workspace": workspace.directory, "weights": weights})
    with run_model_job(workspace, "benchmark", ignore_progress) as job:
        version = retrain_models(job, settings, [ModelTask.HARM], seed)
    return KidVlm.load(get_version_directory(workspace.directory, version.id))


def time_retrain_command(workspace: Path, weights: Path) -> float:
    """Return the seconds from start to exit, with nothing cached for these memes but their analyses."""
    start = time.perf_counter()
    command = [MEMEDESK_EXECUTABLE, "retrain", "--only", "harm", "--workspace", workspace]
    subprocess.run(
        command, env=os.environ | {"MEMEDESK_WEIGHTS": str(weights)}, check=True, stdout=sys.stderr
    )
    return round(time.perf_counter() - start, 1)


def run_experiment(experiment: HeldOutTopicExperiment, temporary_directory: Path) -> dict[str, object]:
    aucs_before, aucs_after, rejected_runs = [], defaultdict(list), []
    for seed, (candidate_indices, test_indices) in enumerate(experiment.topic_splits):
        pool_indices = np.random.default_rng(seed).permutation(candidate_indices).tolist()
        aucs_before.append(experiment.compute_aucs(experiment.model, test_indices))
        for name, order in QUEUE_ORDERS.items():
            workspace = Workspace(temporary_directory / f"{name}-{seed}")
            workspace.features_directory = FEATURES_DIRECTORY
            labels = experiment.populate_workspace(workspace, pool_indices)
            for previous_label_count, label_count in zip((0, *LABEL_COUNTS), LABEL_COUNTS, strict=False):
                submit_decisions(
                    workspace, ReviewQueue(order=order), labels, label_count - previous_label_count
                )
                if (model := retrain_harm_model(workspace, experiment.weights, seed)) is None:
                    rejected_runs.append(f"{name} {label_count}, seed {seed}")
                aucs_after[name, label_count].append(
                    experiment.compute_aucs(model or experiment.model, test_indices)
                )
                ON_PROGRESS(
                    "Retraining",
                    sum(map(len, aucs_after.values())),
                    SEED_COUNT * len(QUEUE_ORDERS) * len(LABEL_COUNTS),
                )

    def summarize_aucs(runs: list[np.ndarray]) -> dict[str, object]:
        topic, off_topic = np.array(runs).mean(axis=0).round(1)
        topic_by_seed = np.round(runs, 1)[:, 0].tolist()
        return {"topic": topic, "topic_by_seed": topic_by_seed, "elsewhere": off_topic}

    final_aucs = np.array(aucs_after["uncertain_first", LABEL_COUNTS[-1]])
    gain, change = final_aucs.mean(axis=0) - np.array(aucs_before).mean(axis=0)
    return {
        "memes": {
            "topic": sum(map(len, experiment.topic_splits[0])),
            "elsewhere": len(experiment.off_topic_indices),
        },
        "before": summarize_aucs(aucs_before),
        **{
            name: {label_count: summarize_aucs(aucs_after[name, label_count]) for label_count in LABEL_COUNTS}
            for name in QUEUE_ORDERS
        },
        "refused": rejected_runs,
        "auc_gain": round(gain, 1),
        "auc_lost_elsewhere": round(-change, 1),
    }


def main() -> None:
    run, dataset = prepare_harm_dataset()
    examples = dataset.build_examples(run, HostilityClassifier.load(SETTINGS.weights), dataset.config)
    with TemporaryDirectory() as temporary_directory:
        experiment = HeldOutTopicExperiment(
            run, dataset, examples, TOPIC_INDEX, Path(temporary_directory, "weights")
        )
        metrics = run_experiment(experiment, Path(temporary_directory))
        seconds = time_retrain_command(Path(temporary_directory, "uncertain_first-0"), experiment.weights)
        print(json.dumps(metrics | {"seconds": seconds}))


if __name__ == "__main__":
    main()
