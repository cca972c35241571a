"""Fits KID-VLM's parts outside the training loop: the probe, the image gate and the novelty detector.

Embeddings are [memes, width]; targets and masks are [memes].
"""

from collections.abc import Sequence
from copy import deepcopy
from typing import Any

import numpy as np
import torch
from memedesk.core.scorers.kidvlm.model import FEATURE_SCALE, KidVlm
from memedesk.core.scorers.kidvlm.probe import KernelFeatures, Probe
from scipy.sparse.csgraph import connected_components
from sklearn.cluster import KMeans
from sklearn.linear_model import LogisticRegression
from sklearn.model_selection import StratifiedGroupKFold
from sklearn.neighbors import radius_neighbors_graph
from sklearn.preprocessing import OneHotEncoder
from torch import Tensor
from torch.nn.functional import normalize, pad

FOLD_COUNT = 5
MAX_DUPLICATE_DISTANCE = 0.05
# Chosen by cross-validation on HarMeme: the scale of each feature group, and the L2 penalty.
LINEAR_SCALE, TEXT_SCALE, L2_PENALTY = 0.4, 0.2, 1 / 4
GATE_L2_PENALTY, GATE_SCALE, GATE_REAL_QUANTILE = 1 / 30, 2, 0.95
OUT_OF_DISTRIBUTION_QUANTILE = 0.03


def split_grouped_folds(
    image_embeddings: Tensor, group_keys: Sequence[str], targets: Tensor, fold_count: int = FOLD_COUNT
) -> list[tuple[Any, Any]]:
    """Return each fold's train and test indices. Similar images and equal group keys share a fold."""
    key_matrix: Any = OneHotEncoder().fit_transform(np.array(group_keys, object)[:, None])
    adjacency = (
        radius_neighbors_graph(image_embeddings.numpy(), MAX_DUPLICATE_DISTANCE, metric="cosine")
        + key_matrix @ key_matrix.T
    )
    groups = connected_components(adjacency)[1]
    if len(set(groups)) < 4 * fold_count:  # A few images are shared by many texts: group by text only.
        groups = key_matrix.indices
    return list(
        StratifiedGroupKFold(fold_count, shuffle=True, random_state=0).split(
            image_embeddings, targets, groups
        )
    )


def compute_centroids(vectors: Tensor, count: int) -> Tensor:
    """Return unit k-means centroids, [count, width], rounded to fp16 as they will be saved.

    With fewer than `count` distinct vectors, the last rows are zero.
    """
    cluster_count = min(count, len(vectors.unique(dim=0)))
    if not cluster_count:
        return torch.zeros(count, vectors.shape[1])
    kmeans = KMeans(cluster_count, init="random", max_iter=10, random_state=0).fit(vectors.unique(dim=0))
    centroids = normalize(torch.from_numpy(kmeans.cluster_centers_).float())
    return pad(centroids, (0, 0, 0, count - cluster_count)).half().float()


def _fit_landmarks(kernel: KernelFeatures, vectors: Tensor) -> None:
    kernel.centre.copy_(vectors.mean(dim=0).half())
    kernel.landmarks.copy_(compute_centroids(kernel.normalize_inputs(vectors), len(kernel.landmarks)))


def _compute_nystroem_map(kernel: KernelFeatures) -> Tensor:
    eigenvalues, eigenvectors = torch.linalg.eigh(kernel.apply_kernel(kernel.landmarks @ kernel.landmarks.T))
    return eigenvectors / eigenvalues.clamp(min=1e-2).sqrt()


def compute_weight_basis(probe: Probe, text_scale: float = TEXT_SCALE) -> Tensor:
    """Return the basis in which an L2 penalty on the probe's weights equals the kernel norm."""
    linear = torch.eye(len(probe.picture.centre), device=probe.weight.device) * LINEAR_SCALE
    return torch.block_diag(
        linear, _compute_nystroem_map(probe.picture), _compute_nystroem_map(probe.text) * text_scale
    )


def fit_probe(probe: Probe, image_embeddings: Tensor, sentence_embeddings: Tensor, targets: Tensor) -> Probe:
    """Fit the landmarks, weights and bias of `probe` in place, and return it."""
    _fit_landmarks(probe.picture, image_embeddings)
    _fit_landmarks(probe.text, sentence_embeddings)
    basis = compute_weight_basis(probe)
    regression: Any = LogisticRegression(alpha=L2_PENALTY, max_iter=1000).fit(
        probe.build_features(image_embeddings, sentence_embeddings) @ basis, targets
    )
    probe.weight.copy_(basis @ torch.from_numpy(regression.coef_[0]).float())
    probe.bias.copy_(torch.from_numpy(regression.intercept_))
    return probe


def predict_out_of_fold(
    probe: Probe,
    image_embeddings: Tensor,
    sentence_embeddings: Tensor,
    targets: Tensor,
    group_keys: Sequence[str],
) -> Tensor:
    """Return each meme's logit from a probe that was fitted on neither it nor its duplicates."""
    logits = torch.zeros(len(targets))
    for train_indices, test_indices in split_grouped_folds(image_embeddings, group_keys, targets):
        fold_probe = fit_probe(
            deepcopy(probe),
            image_embeddings[train_indices],
            sentence_embeddings[train_indices],
            targets[train_indices],
        )
        logits[test_indices] = fold_probe(image_embeddings[test_indices], sentence_embeddings[test_indices])
    return logits


def fit_image_gate(model: KidVlm, image_embeddings: Tensor, is_rendered: Tensor) -> None:
    """Fit the direction from real memes to rendered texts, offset so that most real memes score below 0."""
    regression: Any = LogisticRegression(alpha=GATE_L2_PENALTY, max_iter=1000).fit(
        image_embeddings, is_rendered
    )
    direction = GATE_SCALE * torch.from_numpy(regression.coef_[0]).float()
    offset = ((image_embeddings[~is_rendered] - model.centres[0]) @ direction).quantile(GATE_REAL_QUANTILE)
    model.picture_trust.copy_(torch.cat([direction / FEATURE_SCALE, -offset[None]]))


def fit_out_of_distribution_detector(model: KidVlm, image_embeddings: Tensor, is_holdout: Tensor) -> None:
    """Fit the reference centroids and the similarity threshold.

    Pass real memes only: rendered backgrounds would put noise images in distribution.
    """
    model.typical.copy_(compute_centroids(image_embeddings[~is_holdout], len(model.typical)))
    min_similarity = model.compute_training_similarity(image_embeddings[is_holdout]).quantile(
        OUT_OF_DISTRIBUTION_QUANTILE
    )
    model.least_likeness.copy_(min_similarity - 1e-3)  # The margin covers rounding to fp16 on save.
