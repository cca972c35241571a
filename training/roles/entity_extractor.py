"""Trains the scorer that selects a meme's entities from the candidate phrases."""

from collections import Counter
from collections.abc import Collection, Sequence
from dataclasses import replace
from itertools import batched, chain
from typing import Any

import numpy as np
import torch
from memedesk.core.domain.enums import EntityRole
from memedesk.core.domain.meme import ROLES
from memedesk.core.roles.candidates import MIN_MEME_COUNT, Candidate, build_candidates
from memedesk.core.roles.entity_extractor import EntityExtractor, EntityExtractorConfig
from memedesk.core.roles.names import canonicalize_name, compute_match_key, is_partial_match
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import split_train_holdout
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.data.synthetic import generate_role_rows
from memedesk.training.engine.loop import Hyperparameters, TrainingTask
from memedesk.training.engine.run import TrainingRun
from sklearn.linear_model import LogisticRegression
from sklearn.metrics import average_precision_score
from torch import Tensor, nn
from torch.nn.functional import binary_cross_entropy_with_logits, dropout

DEFAULT_HYPERPARAMETERS = Hyperparameters(epochs=12, batch_size=32, learning_rate=2e-3, weight_decay=0.1)
# Loss weights, relative to an entity whose role is `other`. The main roles are hero, villain and victim.
MAIN_ROLE_WEIGHT, PARTIAL_MATCH_WEIGHT = 6.0, 2.0
MAX_TOPICS, MIN_MEMES_PER_TOPIC, MAX_FREQUENT_ENTITIES = 40, 10, 1000
MIN_CAPTIONS = 100
EMBEDDING_BATCH_SIZE = 256
# One meme's features, [candidates, width], and weights, [candidates]. A negative has weight 0.
CandidateExample = tuple[Tensor, Tensor]


def _get_entity_weights(row: ManifestRow) -> dict[str, float]:
    return {
        compute_match_key(name): 1.0 if role == EntityRole.OTHER else MAIN_ROLE_WEIGHT
        for name, role in row.labels.roles.items()
    }


def _count_frequent_entities(
    rows: Sequence[ManifestRow], roles: Collection[EntityRole], max_entity_count: int, min_meme_count: int
) -> dict[str, int]:
    """Return the meme count of each entity in `roles`, by its most frequent spelling."""
    names_per_meme = [
        [canonicalize_name(name) for name, role in row.labels.roles.items() if role in roles] for row in rows
    ]
    spellings = {
        compute_match_key(name): name for name, _ in reversed(Counter(chain(*names_per_meme)).most_common())
    }
    counts = Counter(
        key for names in names_per_meme for key in dict.fromkeys(map(compute_match_key, names)) if key
    )
    return {
        spellings[key]: count
        for key, count in counts.most_common(max_entity_count)
        if count >= min_meme_count
    }


def _fit_topics(
    extractor: EntityExtractor, rows: Sequence[ManifestRow], feature_extractor: FeatureExtractor
) -> None:
    """Fit one logistic regression per topic, from a text's embedding to whether the topic is labelled."""
    embeddings = feature_extractor.embedder.embed_sentences([row.text or "" for row in rows]).astype(
        np.float32
    )
    row_weights = [*map(_get_entity_weights, rows)]
    for index, key in enumerate(map(compute_match_key, extractor.config.topics)):
        regression: Any = LogisticRegression(alpha=0.5).fit(
            embeddings, [key in weights for weights in row_weights]
        )
        extractor.implies[index] = torch.from_numpy(np.r_[regression.coef_[0], regression.intercept_])


def _compute_candidate_weights(candidates: Sequence[Candidate], weights: dict[str, float]) -> Tensor:
    """Return each candidate's weight. A partial match counts for a main entity that has no exact match."""
    keys = [compute_match_key(candidate.name) for candidate in candidates]
    unmatched_keys = [key for key in weights.keys() - keys if weights[key] == MAIN_ROLE_WEIGHT]
    partial_keys = {key for key in keys for name in unmatched_keys if is_partial_match(key, name)}
    return torch.tensor(
        [max(weights.get(key, 0.0), PARTIAL_MATCH_WEIGHT * (key in partial_keys)) for key in keys]
    )


def _build_examples(
    rows: Sequence[ManifestRow],
    extractor: EntityExtractor,
    feature_extractor: FeatureExtractor,
    is_in_counts: bool,
) -> list[CandidateExample]:
    """`is_in_counts` says that `rows` contributed to the extractor's entity counts, which must omit them."""
    examples = []
    for batch_number, batch in enumerate(batched(rows, EMBEDDING_BATCH_SIZE, strict=False), 1):
        memes = [(row.text or "", row.caption or "") for row in batch]
        row_weights = [*map(_get_entity_weights, batch)]
        candidate_sets = build_candidates(
            memes, extractor.vocabulary, feature_extractor.embedder, row_weights if is_in_counts else ()
        )
        for (text, caption), weights in zip(candidate_sets, row_weights, strict=True):
            if candidates := text.candidates + caption.candidates:
                examples.append(
                    (
                        torch.cat([text.features, caption.features]),
                        _compute_candidate_weights(candidates, weights),
                    )
                )
        feature_extractor.report_progress(
            "Embedding phrases", min(EMBEDDING_BATCH_SIZE * batch_number, len(rows)), len(rows)
        )
    return examples


def _apply_embedding_dropout(inputs: Tensor, width: int) -> Tensor:
    """Apply 50% dropout to both embeddings, so that the scorer cannot memorize the training names."""
    phrase_embedding, scalar_features, context_embedding = inputs.tensor_split([width, -width], dim=1)
    return torch.cat([dropout(phrase_embedding), scalar_features, dropout(context_embedding)], dim=1)


def train_entity_extractor(
    run: TrainingRun,
    rows: Sequence[ManifestRow],
    feature_extractor: FeatureExtractor,
    config: EntityExtractorConfig,
) -> None:
    """Train the extractor on `rows` and synthetic rows, and save it in `run.output_directory`."""
    train_rows, holdout_rows = split_train_holdout(rows)
    topics = tuple(
        _count_frequent_entities(train_rows, set(ROLES) - {EntityRole.OTHER}, MAX_TOPICS, MIN_MEMES_PER_TOPIC)
    )
    frequent_entities = _count_frequent_entities(train_rows, ROLES, MAX_FREQUENT_ENTITIES, MIN_MEME_COUNT)
    if sum(bool(row.caption) for row in train_rows) >= MIN_CAPTIONS:
        config = replace(config, caption_share=1.0)
    synthetic_rows = generate_role_rows(len(rows) // 3, seed=0)
    torch.manual_seed(run.overrides.seed)
    extractor = EntityExtractor(replace(config, topics=topics, familiar=frequent_entities))
    _fit_topics(extractor, train_rows + synthetic_rows, feature_extractor)
    holdout_inputs, holdout_weights = map(
        torch.cat,
        zip(*_build_examples(holdout_rows, extractor, feature_extractor, is_in_counts=False), strict=True),
    )

    def compute_loss(wrapped_model: nn.Module, batch: list[CandidateExample]) -> Tensor:
        logits = wrapped_model(
            _apply_embedding_dropout(torch.cat([inputs for inputs, _ in batch]), config.embedder_width)
        )
        weights = torch.cat([weights for _, weights in batch]).to(logits.device)
        return binary_cross_entropy_with_logits(logits, weights.sign(), weights.clamp(min=1))

    def compute_holdout_score() -> float:
        return float(average_precision_score(holdout_weights.sign(), extractor(holdout_inputs).cpu()))

    examples = _build_examples(train_rows, extractor, feature_extractor, is_in_counts=True)
    examples += _build_examples(synthetic_rows, extractor, feature_extractor, is_in_counts=False)
    task = TrainingTask(extractor, examples, compute_loss, compute_holdout_score)
    extractor.save(run.output_directory, run.fit(task, DEFAULT_HYPERPARAMETERS, train_rows + synthetic_rows))
