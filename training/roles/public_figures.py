"""Fits the similarity thresholds for recognizing public figures in images."""

from collections.abc import Iterable, Sequence
from dataclasses import replace

import numpy as np
from memedesk.core.roles.config import VectorConfig
from memedesk.core.roles.names import canonicalize_name, compute_match_key
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.features import FeatureExtractor

# Above the documented 95% precision, because a threshold is slightly less precise on unseen memes.
TARGET_PRECISION, MIN_MATCHES = 0.97, 30


def match_public_figures(
    rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor, config: VectorConfig
) -> list[str | None]:
    """Return the name of the public figure in each row's image, or None."""
    image_embeddings = feature_extractor.encode_images([row.path for row in rows if row.path])
    return [
        feature_extractor.public_figure_matcher.match_figure(
            row.path and image_embeddings[row.path], feature_extractor.public_figures, config
        )
        for row in rows
    ]


def is_labelled_entity(name: str, row: ManifestRow) -> bool:
    """Return whether `name` matches an entity that has a role in the row's labels."""
    return compute_match_key(name) in map(compute_match_key, row.labels.roles)


def _find_min_similarity(matches: Iterable[tuple[tuple[str, float], ManifestRow]]) -> float | None:
    """Return the lowest threshold that reaches `TARGET_PRECISION` on `MIN_MATCHES` matches, or None."""
    ranked = sorted(
        ((similarity, is_labelled_entity(name, row)) for (name, similarity), row in matches), reverse=True
    )
    counts = np.arange(1, len(ranked) + 1)
    is_precise = (np.cumsum([is_correct for _, is_correct in ranked]) >= TARGET_PRECISION * counts) & (
        counts >= MIN_MATCHES
    )
    return round(ranked[counts[is_precise][-1] - 1][0], 4) if is_precise.any() else None


def fit_match_thresholds(
    config: VectorConfig, rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor
) -> VectorConfig:
    """Return `config` with per-figure thresholds, and a shared one for the remaining figures.

    A per-figure threshold ignores all other figures, so it remains valid when a team shortens the list.
    """
    image_embeddings = feature_extractor.encode_images([row.path for row in rows if row.path])
    find_nearest = feature_extractor.public_figure_matcher.find_nearest_figure
    image_rows = [(image_embeddings[row.path], row) for row in rows if row.path]
    thresholds = {
        name: _find_min_similarity((find_nearest(embedding, [name]), row) for embedding, row in image_rows)
        for name in feature_extractor.public_figures
    }
    figure_thresholds = {name: threshold for name, threshold in thresholds.items() if threshold is not None}
    best_matches = (
        (find_nearest(embedding, feature_extractor.public_figures), row) for embedding, row in image_rows
    )
    return replace(
        config,
        least_match=_find_min_similarity(
            (match, row) for match, row in best_matches if match[0] not in figure_thresholds
        ),
        own_least_matches={
            canonicalize_name(name): threshold for name, threshold in figure_thresholds.items()
        },
    )
