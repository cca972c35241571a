import numpy as np
import pytest
from memedesk.training.evaluation.metrics import (
    compute_auc,
    compute_auc_interval,
    compute_bootstrap_interval,
    compute_calibration_error,
    compute_macro_f1,
    compute_wilson_interval,
)
from scipy.stats import binomtest
from sklearn.metrics import f1_score, roc_auc_score


@pytest.fixture
def targets_and_tied_scores():
    rng = np.random.default_rng(0)
    return rng.random(200) < 0.3, rng.random(200).round(1)


def test_auc_matches_scikit_learn(targets_and_tied_scores):
    assert compute_auc(*targets_and_tied_scores) == pytest.approx(roc_auc_score(*targets_and_tied_scores))


def test_macro_f1_matches_scikit_learn(targets_and_tied_scores):
    targets, scores = targets_and_tied_scores
    expected = f1_score(targets, scores > 0.5, average="macro")
    assert compute_macro_f1(targets, scores > 0.5) == pytest.approx(expected)


def test_calibration_error_weights_each_bin_by_its_size():
    targets, probabilities = np.array([1, 1, 0, 0, 0]), np.array([0.9, 0.9, 0.9, 0.9, 0.25])
    assert compute_calibration_error(targets, probabilities) == pytest.approx((4 * 0.4 + 0.25) / 5)


def test_wilson_interval_matches_scipy():
    expected = tuple(binomtest(6, 30).proportion_ci(method="wilson"))
    assert compute_wilson_interval(6, 30) == pytest.approx(expected, abs=1e-4)


def test_delong_interval_matches_the_bootstrap():
    rng = np.random.default_rng(0)
    targets = rng.random(400) < 0.3
    scores = targets + rng.normal(size=400)
    expected = compute_bootstrap_interval(compute_auc, targets, scores)
    assert 100 * compute_auc_interval(targets, scores) == pytest.approx(expected, abs=0.7)
