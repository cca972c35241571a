"""Compares two model versions on the hold-out, with a paired bootstrap."""

from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from typing import Any, NamedTuple

import numpy as np
import pandas as pd
from memedesk.core.domain.enums import Split, Verdict
from memedesk.core.domain.meme import ROLES
from memedesk.core.errors import MemeDeskError
from memedesk.store.reporting.model_queries import (
    load_display_names,
    load_external_training_images,
    load_lineages,
)
from memedesk.store.review.visibility import UNRESTRICTED, VisibilityPolicy
from memedesk.store.versions.holdout import LabelledMeme, load_labelled_memes
from memedesk.store.versions.registry import HoldoutScore, Version, load_scores, load_version
from memedesk.store.workspace import Workspace
from memedesk.training.evaluation.metrics import (
    MetricFunction,
    compute_accuracy,
    compute_auc,
    compute_bootstrap_interval,
    compute_macro_f1,
    to_percent,
)

ScoresByMemeId = Mapping[int, HoldoutScore]
MIN_RELIABLE_HOLDOUT_SIZE = 100
METRIC_COLUMNS = ["figure", "cases", "before", "after", "difference", "low", "high"]
CHANGE_COLUMNS = ["id", "name", "entity", "label", "before", "after", "outcome"]


class UnscoredHoldoutError(MemeDeskError):
    """A version has no current score for some hold-out memes. Scoring them requires loading the models."""


@dataclass(frozen=True)
class Comparison:
    """The result of `compare`.

    Attributes:
        figures: The metrics in percent. `low` and `high` bound the difference with 95% confidence.
        changes: Each verdict and role that was fixed or broken.
        meme_count: The size of the hold-out.
        warnings: Warnings about the comparison's reliability.
    """

    figures: pd.DataFrame
    changes: pd.DataFrame
    meme_count: int
    warnings: list[str]


class _MetricInput(NamedTuple):
    name: str
    metric: MetricFunction
    targets: np.ndarray
    predictions: np.ndarray
    group_indices: np.ndarray  # The bootstrap resamples duplicates together.


def find_unscored_memes(holdout: Sequence[LabelledMeme], scores: ScoresByMemeId) -> list[LabelledMeme]:
    """Return the memes that have no score, or whose inputs have changed since they were scored."""
    return [meme for meme in holdout if meme.id not in scores or scores[meme.id].inputs != meme.input_hash]


def _build_prediction_table(holdout: Sequence[LabelledMeme], scores: ScoresByMemeId) -> pd.DataFrame:
    """Return one row for each role, and one with an empty `entity` for each verdict."""
    rows: list[tuple[Any, ...]] = []
    for meme in holdout:
        score, labels = scores[meme.id], meme.labels
        if labels.harm:
            rows.append((meme.id, meme.duplicate_group, "", labels.harm, score.verdict, score.probability))
        rows += [
            (meme.id, meme.duplicate_group, name, role, (score.roles or {})[name], 0)
            for name, role in labels.roles.items()
        ]
    return pd.DataFrame(rows, columns=["id", "group", "entity", "label", "predicted", "probability"])


def _iter_metric_inputs(table: pd.DataFrame) -> Iterator[_MetricInput]:
    harm, roles = table.loc[table.entity == ""], table.loc[table.entity != ""]
    if harm.label.nunique() > 1:
        targets, predictions = ((harm[name] == Verdict.HARMFUL).to_numpy() for name in ("label", "predicted"))
        groups = pd.factorize(harm.group)[0]
        yield _MetricInput("Harm AUC", compute_auc, targets, harm.probability.to_numpy(), groups)
        yield _MetricInput("Harm macro-F1", compute_macro_f1, targets, predictions, groups)
        yield _MetricInput("Harm accuracy", compute_accuracy, targets, predictions, groups)
    if roles.label.nunique() > 1:
        targets, predictions = (roles[name].map(ROLES.index).to_numpy() for name in ("label", "predicted"))
        groups = pd.factorize(roles.group)[0]
        yield _MetricInput("Roles macro-F1", compute_macro_f1, targets, predictions, groups)
        yield _MetricInput("Roles accuracy", compute_accuracy, targets, predictions, groups)


def compute_holdout_metrics(holdout: Sequence[LabelledMeme], scores: ScoresByMemeId) -> dict[str, float]:
    """Return one version's metrics in percent, by name. A task with fewer than two classes has none."""
    return {
        name: to_percent(metric(targets, predictions))
        for name, metric, targets, predictions, _ in _iter_metric_inputs(
            _build_prediction_table(holdout, scores)
        )
    }


def _compare_metric(before: _MetricInput, after: _MetricInput) -> tuple[Any, ...]:
    """Return one row of `METRIC_COLUMNS`."""
    metric, targets = before.metric, before.targets

    def compute_difference(targets: np.ndarray, pairs: np.ndarray) -> float:
        return metric(targets, pairs[:, 1]) - metric(targets, pairs[:, 0])

    pairs = np.c_[before.predictions, after.predictions]
    values = metric(targets, before.predictions), metric(targets, after.predictions)
    interval = compute_bootstrap_interval(compute_difference, targets, pairs, before.group_indices)
    difference = to_percent(compute_difference(targets, pairs))
    return before.name, len(targets), *map(to_percent, values), difference, *interval


def _build_change_table(
    workspace: Workspace, before: pd.DataFrame, after: pd.DataFrame, visibility: VisibilityPolicy
) -> pd.DataFrame:
    was_correct, is_correct = before.predicted == before.label, after.predicted == after.label
    outcomes = np.where(is_correct, "fixed", "broken")
    changes = before.assign(before=before.predicted, after=after.predicted, outcome=outcomes)
    changes = changes.loc[was_correct != is_correct]
    names = load_display_names(workspace, changes.id, visibility)
    changes = changes.loc[changes.id.isin(names)]
    return changes.assign(name=changes.id.map(names)).loc[:, CHANGE_COLUMNS].reset_index(drop=True)


def load_unseen_holdout(workspace: Workspace, *version_ids: str) -> list[LabelledMeme]:
    """Return the hold-out, without the images on which any of the versions was trained elsewhere."""
    holdout = [meme for meme in load_labelled_memes(workspace) if meme.held_out]
    training_images = load_external_training_images(workspace, version_ids)
    return [meme for meme in holdout if meme.image_file not in training_images]


def _iter_warnings(holdout: Sequence[LabelledMeme], ancestors: Mapping[str, Version]) -> Iterator[str]:
    if len(holdout) < MIN_RELIABLE_HOLDOUT_SIZE:
        yield f"A hold-out of {len(holdout)} is too small to show any but a large difference."
    if count := sum(meme.split == Split.TRAIN for meme in holdout):
        yield f"{count:,} of these memes came in a train split, which the first weights may have learnt from."
    if trained_ids := [
        version_id for version_id, version in ancestors.items() if version.origin == "trained"
    ]:
        yield f"`memedesk train` made {' and '.join(trained_ids)}, and its data may have held these memes."


def compare(
    workspace: Workspace, before: str, after: str, visibility: VisibilityPolicy = UNRESTRICTED
) -> Comparison:
    """Compare two versions against the current final labels.

    Args:
        before: The baseline version's id, or a unique prefix of it.
        after: Likewise, the other version.
        visibility: Restricts the memes that `Comparison.changes` lists.

    Raises:
        UnscoredHoldoutError: A version must score the hold-out first.
        MemeDeskError: A version is unknown, or the hold-out is empty.
    """
    version_ids = [load_version(workspace, name).id for name in (before, after)]
    if not (holdout := load_unseen_holdout(workspace, *version_ids)):
        raise MemeDeskError(
            "The hold-out is empty. It takes about one in five of the memes that get a label."
        )
    scores = [load_scores(workspace, version) for version in version_ids]
    if any(find_unscored_memes(holdout, version_scores) for version_scores in scores):
        raise UnscoredHoldoutError(
            f"The hold-out has to be scored first: run `memedesk models compare {' '.join(version_ids)}`."
        )
    before_table, after_table = (
        _build_prediction_table(holdout, version_scores) for version_scores in scores
    )
    metric_rows = map(
        _compare_metric, _iter_metric_inputs(before_table), _iter_metric_inputs(after_table), strict=True
    )
    return Comparison(
        pd.DataFrame(metric_rows, columns=METRIC_COLUMNS),
        _build_change_table(workspace, before_table, after_table, visibility),
        len(holdout),
        [*_iter_warnings(holdout, load_lineages(workspace, version_ids))],
    )
