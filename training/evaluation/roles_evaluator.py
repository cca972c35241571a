"""Evaluates VECTOR, the entity extractor, and the two end to end."""

from collections import Counter
from collections.abc import Sequence
from dataclasses import replace
from itertools import batched, compress

import numpy as np
from memedesk.core.domain.enums import EntityRole
from memedesk.core.domain.meme import ROLES, Labels
from memedesk.core.errors import MemeDeskError
from memedesk.core.progress import ProgressCallback
from memedesk.core.roles.entity_extractor import EntityExtractor, ExtractionInput
from memedesk.core.roles.model import VectorModel
from memedesk.core.roles.names import compute_match_key, is_partial_match
from memedesk.core.settings import Settings
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.features import FeatureExtractor
from memedesk.training.evaluation.metrics import (
    Metrics,
    compute_bootstrap_interval,
    compute_f1,
    compute_macro_f1,
    to_percent,
)
from memedesk.training.roles.public_figures import is_labelled_entity, match_public_figures
from memedesk.training.roles.trainer import predict_role_assignments

RoleAssignments = dict[str, EntityRole]  # by entity name


def _compute_mean_percent(values: Sequence[float]) -> float | None:
    return to_percent(np.mean(values)) if values else None


def _compute_role_metrics(pairs: Sequence[tuple[str, str]]) -> Metrics:
    """Score pairs of a labelled and a predicted role. An empty string means that the entity is absent."""
    targets, predictions = np.array(pairs).reshape(-1, 2).T
    scores = {role: compute_f1(targets == role, predictions == role) for role in ROLES}
    present = [scores[role] for role in ROLES if role in targets or role in predictions]
    return {
        "entities": len(pairs),
        "macro_f1": _compute_mean_percent(present),
        "f1": {role: to_percent(score) for role, score in scores.items()},
    }


def match_entities(roles: RoleAssignments, proposed: Sequence[str], allow_partial: bool) -> dict[str, str]:
    """Match labelled names to proposed names, one to one.

    Args:
        allow_partial: Whether a name also matches one that contains all its words, as "china" matches
            "china government". Exact matches take precedence.

    Returns:
        The proposed name for each labelled name that has a match.
    """
    # Labels often list an entity twice, such as "covid19" (villain) and "covid" (other). Main roles go first.
    label_names = sorted(roles, key=lambda name: roles[name] == EntityRole.OTHER)
    keys = {name: compute_match_key(name) for name in [*label_names, *proposed]}
    pairs = [
        (label_name, name)
        for label_name in label_names
        for name in proposed
        if keys[label_name].strip() and keys[name].strip()
    ]
    exact = [(label_name, name) for label_name, name in pairs if keys[label_name] == keys[name]]
    partial = [
        (label_name, name) for label_name, name in pairs if is_partial_match(keys[label_name], keys[name])
    ]
    matches: dict[str, str] = {}
    for label_name, name in exact + partial * allow_partial:
        if label_name not in matches and name not in matches.values():
            matches[label_name] = name
    return matches


class RolesEvaluator:
    """Evaluates the role models of `settings.weights`. Entities not in `training_rows` count as unseen."""

    def __init__(
        self, settings: Settings, training_rows: Sequence[ManifestRow], on_progress: ProgressCallback
    ) -> None:
        self.model = VectorModel.load(settings.weights)
        self.entity_extractor = EntityExtractor.load(settings.weights)
        self.feature_extractor = FeatureExtractor(
            settings, self.model.config.clip, self.model.config.embedder, on_progress
        )
        self.training_entity_keys = {
            compute_match_key(name) for row in training_rows for name in row.labels.roles
        }

    def predict_labelled_entity_roles(self, rows: Sequence[ManifestRow]) -> list[RoleAssignments]:
        """Return the predicted role of each row's labelled entities."""
        return predict_role_assignments(self.model, rows, self.feature_extractor)

    def extract_entities(self, rows: Sequence[ManifestRow]) -> list[list[str]]:
        """Return the entity names that the extractor proposes for each row."""
        row_figures = zip(
            rows, match_public_figures(rows, self.feature_extractor, self.model.config), strict=True
        )
        memes = [ExtractionInput(row.text or "", row.caption or "", figure) for row, figure in row_figures]
        return [
            names
            for batch in map(list, batched(memes, 32, strict=False))
            for names in self.entity_extractor.extract_entities(batch, (), self.feature_extractor.embedder)
        ]

    def _compute_classification_metrics(self, rows: Sequence[ManifestRow]) -> Metrics:
        """Score the predicted roles of the labelled entities."""
        row_indices, names, pairs = [], [], []
        for index, assignments in enumerate(self.predict_labelled_entity_roles(rows)):
            row_indices += [index] * len(assignments)
            names += assignments
            pairs += [(rows[index].labels.roles[name], role) for name, role in assignments.items()]
        targets, predictions = np.array([[*map(ROLES.index, pair)] for pair in pairs]).T
        if not np.ptp(targets):
            raise MemeDeskError(
                f"Evaluation needs at least two roles, but every label is {ROLES[targets[0]]}."
            )
        interval = compute_bootstrap_interval(compute_macro_f1, targets, predictions, np.array(row_indices))
        metrics = _compute_role_metrics(pairs)
        metrics |= {"macro_f1_interval": interval, "accuracy": to_percent((targets == predictions).mean())}
        if self.training_entity_keys:
            is_unseen = (compute_match_key(name) not in self.training_entity_keys for name in names)
            metrics["unseen_entities"] = _compute_role_metrics([*compress(pairs, is_unseen)])
        return metrics

    def compute_metrics(self, rows: Sequence[ManifestRow]) -> Metrics:
        """Return the metrics in percent. Labels with only one role raise `MemeDeskError`."""
        metrics = self._compute_classification_metrics(rows)
        all_proposals = self.extract_entities(rows)
        # Omit memes whose image file is missing, since an entity may appear only in the image.
        indices = [index for index, row in enumerate(rows) if row.path or not row.image] or range(len(rows))
        complete_rows, proposals = (
            [rows[index] for index in indices],
            [all_proposals[index] for index in indices],
        )
        figures = zip(
            match_public_figures(rows, self.feature_extractor, self.model.config), rows, strict=True
        )
        figure_matches = [is_labelled_entity(name, row) for name, row in figures if name]
        recall = _compute_extraction_metrics(rows, all_proposals, allow_partial=False)["found"]
        return metrics | {
            "heroes_villains_victims_found": recall,
            "pictured": {"named": len(figure_matches), "precision": _compute_mean_percent(figure_matches)},
            "without_a_list": {
                "memes": len(complete_rows),
                "entities_a_meme": round(float(np.mean([*map(len, proposals)])), 1),
                "same_name": _compute_extraction_metrics(complete_rows, proposals, allow_partial=False),
                "name_or_part": _compute_extraction_metrics(complete_rows, proposals, allow_partial=True),
                "end_to_end": self._compute_end_to_end_metrics(complete_rows, proposals),
            },
        }

    def predict_extracted_entity_roles(
        self, rows: Sequence[ManifestRow], proposals: Sequence[list[str]]
    ) -> list[RoleAssignments]:
        """Return the predicted role of each row's `proposals`."""
        placeholder_labels = (Labels(roles=dict.fromkeys(names, EntityRole.OTHER)) for names in proposals)
        return self.predict_labelled_entity_roles(
            [replace(row, labels=labels) for row, labels in zip(rows, placeholder_labels, strict=True)]
        )

    def _compute_end_to_end_metrics(
        self, rows: Sequence[ManifestRow], proposals: Sequence[list[str]]
    ) -> Metrics:
        """A missed entity counts as a false negative, and an unlabelled proposal as a false positive."""
        pairs = []
        for row, assignments in zip(rows, self.predict_extracted_entity_roles(rows, proposals), strict=True):
            matches = match_entities(row.labels.roles, [*assignments], allow_partial=True)
            pairs += [
                (role, assignments[matches[name]] if name in matches else "")
                for name, role in row.labels.roles.items()
            ]
            pairs += [("", role) for name, role in assignments.items() if name not in matches.values()]
        return _compute_role_metrics(pairs)


def _compute_extraction_metrics(
    rows: Sequence[ManifestRow], proposals: Sequence[list[str]], allow_partial: bool
) -> Metrics:
    """Return the recall of heroes, villains and victims, and the precision of all proposals."""
    outcomes, match_count = [], 0
    for row, names in zip(rows, proposals, strict=True):
        matches = match_entities(row.labels.roles, names, allow_partial)
        outcomes += [
            (compute_match_key(name), name in matches)
            for name, role in row.labels.roles.items()
            if role != EntityRole.OTHER
        ]
        match_count += len(matches)
    most_frequent = dict(Counter(key for key, _ in outcomes).most_common(1))
    return {
        "found": _compute_mean_percent([is_found for _, is_found in outcomes]),
        "found_apart_from_the_commonest": _compute_mean_percent(
            [is_found for key, is_found in outcomes if key not in most_frequent]
        ),
        "precision": to_percent(match_count / max(1, sum(map(len, proposals)))),
    }
