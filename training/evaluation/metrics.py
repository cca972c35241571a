"""Classification metrics and their 95% confidence intervals. Arrays are [cases] unless stated."""

from collections.abc import Callable
from typing import Any

import numpy as np

BOOTSTRAP_RESAMPLE_COUNT, CALIBRATION_BIN_COUNT = 1000, 10
Z_SCORE_95 = 1.96
MetricFunction = Callable[[np.ndarray, np.ndarray], Any]  # takes targets and predictions
Metrics = dict[str, Any]


def to_percent(fraction: Any) -> float:
    """Return `fraction` in percent, to one decimal."""
    return round(100 * float(fraction), 1)


def _compute_placement_values(scores: np.ndarray, other_scores: np.ndarray) -> np.ndarray:
    """Return the fraction of `other_scores` below each score. A tie counts as half."""
    other_scores = np.sort(other_scores)
    return (other_scores.searchsorted(scores, "left") + other_scores.searchsorted(scores, "right")) / (
        2 * len(other_scores)
    )


# A bootstrap calls these thousands of times; scikit-learn's input validation would take most of a minute.
def compute_auc(targets: np.ndarray, scores: np.ndarray) -> float:
    """Return the area under the ROC curve. `targets` must contain both classes."""
    return _compute_placement_values(np.sort(scores[targets == 1]), scores[targets == 0]).mean()


def compute_auc_interval(targets: np.ndarray, scores: np.ndarray) -> np.ndarray:
    """Return DeLong's interval as fractions. A bootstrap would be too slow for an interactive page."""
    class_scores = scores[targets == 1], scores[targets == 0]
    variance = sum(
        _compute_placement_values(own_scores, other_scores).var() / len(own_scores)
        for own_scores, other_scores in (class_scores, class_scores[::-1])
    )
    return (compute_auc(targets, scores) + np.array([-Z_SCORE_95, Z_SCORE_95]) * variance**0.5).clip(0, 1)


def compute_wilson_interval(count: Any, total: Any) -> tuple[Any, Any]:
    """Return the Wilson interval of `count / total`, which holds for small totals and near 0 and 1."""
    margin = Z_SCORE_95 * (count * (total - count) / total + Z_SCORE_95**2 / 4) ** 0.5
    centre, denominator = count + Z_SCORE_95**2 / 2, total + Z_SCORE_95**2
    return (centre - margin) / denominator, (centre + margin) / denominator


def compute_accuracy(targets: np.ndarray, predictions: np.ndarray) -> float:
    """Return the fraction of predictions that equal their target."""
    return (targets == predictions).mean()


def compute_f1(targets: np.ndarray, predictions: np.ndarray) -> float:
    """Return the F1 score of boolean arrays, or 0 if neither has a positive."""
    return 2 * (targets & predictions).sum() / max(1, targets.sum() + predictions.sum())


def compute_macro_f1(targets: np.ndarray, predictions: np.ndarray) -> float:
    """Return the mean F1 score over the classes that occur in either array."""
    return float(
        np.mean(
            [compute_f1(targets == label, predictions == label) for label in np.union1d(targets, predictions)]
        )
    )


def compute_soft_macro_f1(targets: Any, probabilities: Any) -> float:
    """Return macro-F1 from one-hot targets and probabilities, both [cases, classes].

    As a tuning objective it is less sensitive to the few cases near a decision boundary.
    """
    return float((2 * (targets * probabilities).sum(0) / (targets + probabilities).sum(0).clip(1)).mean())


def compute_calibration_error(targets: np.ndarray, probabilities: np.ndarray) -> float:
    """Return the expected calibration error, over bins of equal width."""
    bins = np.minimum(probabilities * CALIBRATION_BIN_COUNT, CALIBRATION_BIN_COUNT - 1).astype(int)
    return np.abs(np.bincount(bins, probabilities - targets)).sum() / len(targets)


def compute_bootstrap_interval(
    metric: MetricFunction,
    targets: np.ndarray,
    predictions: np.ndarray,
    group_indices: np.ndarray | None = None,
) -> list[float]:
    """Return the percentile bootstrap interval of `metric`, in percent.

    Args:
        group_indices: Each case's group, numbered from 0. A group's cases are resampled together.
    """
    group_indices = np.arange(len(targets)) if group_indices is None else group_indices
    rng, count = np.random.default_rng(0), group_indices.max() + 1
    repeat_counts = (
        np.bincount(rng.integers(count, size=count), minlength=count)[group_indices]
        for _ in range(BOOTSTRAP_RESAMPLE_COUNT)
    )
    samples = (np.repeat(np.arange(len(targets)), repeats) for repeats in repeat_counts)
    scores = [
        metric(targets[sample], predictions[sample]) for sample in samples if np.ptp(1 * targets[sample])
    ]
    return [*map(to_percent, np.percentile(scores, [2.5, 97.5]))]


def compute_binary_metrics(
    targets: np.ndarray, probabilities: np.ndarray, threshold: float = 0.5
) -> dict[str, Any]:
    """Return each metric in percent, with its bootstrap interval under `NAME_interval`."""
    threshold_metrics: dict[str, MetricFunction] = {
        "accuracy": compute_accuracy,
        "macro_f1": compute_macro_f1,
        "precision": lambda targets, is_flagged: (targets & is_flagged).sum() / max(1, is_flagged.sum()),
        "recall": lambda targets, is_flagged: is_flagged[targets].mean(),
    }
    metric_inputs = [
        ("auc", compute_auc, probabilities),
        *((name, metric, probabilities >= threshold) for name, metric in threshold_metrics.items()),
        ("calibration_error", compute_calibration_error, probabilities),
    ]
    metrics = {}
    for name, metric, predictions in metric_inputs:
        metrics[name] = to_percent(metric(targets, predictions))
        metrics[f"{name}_interval"] = compute_bootstrap_interval(metric, targets, predictions)
    return metrics
