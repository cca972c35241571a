"""Five-fold cross-validation of the active harm model, against the linear probe. The last line is JSON.

Everything but the hostility classifier is trained from scratch in each fold.
"""

import json

import numpy as np
from memedesk.training.data.auxiliary_data import select_hostility_memes
from memedesk.training.evaluation.baselines import predict_linear_probe_baseline
from memedesk.training.evaluation.metrics import (
    compute_auc,
    compute_binary_metrics,
    compute_bootstrap_interval,
    to_percent,
)
from memedesk.training.harm.examples import predict_harm
from memedesk.training.harm.trainer import fit_kidvlm
from support.cross_validation import HarmFolds, select_by_indices


def main() -> None:
    folds = HarmFolds()
    labels = folds.labels.bool().numpy()
    model_scores, probe_scores = np.zeros((2, len(labels)))
    for train_indices, test_indices in folds.splits:
        model, _ = fit_kidvlm(
            folds.run,
            select_by_indices(folds.examples, train_indices) + folds.rendered_examples,
            folds.dataset.config,
        )
        model_scores[test_indices] = predict_harm(
            model, select_by_indices(folds.examples, test_indices)
        ).harm.sigmoid()
        probe_scores[test_indices] = predict_linear_probe_baseline(
            select_by_indices(folds.rows, train_indices),
            select_by_indices(folds.rows, test_indices),
            folds.dataset.feature_extractor,
        )

    classifier_train_paths = {row.path for row in select_hostility_memes(folds.dataset.meme_rows)}
    subsets = {
        "without_trump": np.array(["trump" not in (row.text or "").lower() for row in folds.rows]),
        "unseen_by_reader": np.array([row.path not in classifier_train_paths for row in folds.rows]),
    }
    gain_interval = compute_bootstrap_interval(
        lambda labels, score_pairs: (
            compute_auc(labels, score_pairs[:, 0]) - compute_auc(labels, score_pairs[:, 1])
        ),
        labels,
        np.c_[model_scores, probe_scores],
    )
    metrics = {"memes": len(labels), "auc_gain_interval": gain_interval}
    for name, scores in (("model", model_scores), ("linear_probe", probe_scores)):
        subset_aucs = {
            f"auc_{subset_name}": to_percent(compute_auc(labels[mask], scores[mask]))
            for subset_name, mask in subsets.items()
        }
        metrics[name] = compute_binary_metrics(labels, scores) | subset_aucs
    print(json.dumps(metrics))


if __name__ == "__main__":
    main()
