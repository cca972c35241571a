"""Baselines for the harm model. Each fits `training_rows`, and returns P(harmful) for `rows`, [rows]."""

from collections.abc import Sequence
from typing import Any

import numpy as np
import torch
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.harm.hostility import encode_harm_labels
from sklearn.feature_extraction.text import CountVectorizer
from sklearn.linear_model import LogisticRegression

MAX_KEYWORDS = 25


def predict_majority_baseline(
    training_rows: Sequence[ManifestRow], rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor
) -> np.ndarray:
    """Predict the harmful fraction of the training rows for every row."""
    return np.full(len(rows), encode_harm_labels(training_rows).mean().item())


def predict_keyword_baseline(
    training_rows: Sequence[ManifestRow], rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor
) -> np.ndarray:
    """Predict from whether the text contains one of the words most associated with harmful memes."""
    vectorizer, targets = CountVectorizer(binary=True), encode_harm_labels(training_rows).numpy()
    training_counts: Any = vectorizer.fit_transform([f"meme {row.text or ''}" for row in training_rows])
    association = (training_counts.T @ (targets - targets.mean())) / np.sqrt(
        training_counts.T @ np.ones(len(training_rows))
    )
    keyword_indices = np.argsort(-association)[: min(MAX_KEYWORDS, (association > 1e-6).sum())]

    def has_keyword(counts: Any) -> np.ndarray:
        return counts[:, keyword_indices].toarray().any(axis=1).astype(int)

    rates = (np.bincount(has_keyword(training_counts), targets, 2) + targets.mean()) / (
        np.bincount(has_keyword(training_counts), None, 2) + 1
    )
    return rates[has_keyword(vectorizer.transform([row.text or "" for row in rows]))]


def predict_linear_probe_baseline(
    training_rows: Sequence[ManifestRow], rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor
) -> np.ndarray:
    """Predict with a logistic regression on the normalized image embeddings."""
    image_embeddings = feature_extractor.encode_images(
        [row.path for row in [*training_rows, *rows] if row.path]
    )
    blank = torch.zeros(feature_extractor.clip.width)

    def stack_embeddings(split_rows: Sequence[ManifestRow]) -> torch.Tensor:
        return torch.stack([image_embeddings[row.path] if row.path else blank for row in split_rows])

    probe = LogisticRegression(max_iter=1000).fit(
        stack_embeddings(training_rows), encode_harm_labels(training_rows)
    )
    return probe.predict_proba(stack_embeddings(rows))[:, 1]


BASELINES = {
    "majority": predict_majority_baseline,
    "keyword": predict_keyword_baseline,
    "linear_probe": predict_linear_probe_baseline,
}
