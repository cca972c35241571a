"""The rows of the VECTOR paper's ablation, on a small backbone and the memes that have an image.

The last line is JSON.
"""

import json
from dataclasses import replace

from memedesk.core.domain.enums import ModelTask, Split
from memedesk.core.domain.meme import ROLES
from memedesk.training.engine.overrides import ConfigOverrides
from memedesk.training.evaluation.metrics import compute_f1, compute_macro_f1, to_percent
from memedesk.training.roles.trainer import (
    RolesDataset,
    build_role_examples,
    collect_role_targets,
    fit_vector,
    predict_role_logits,
)
from support.datasets import create_training_run, load_split

SMALL_MODEL_OVERRIDES = {
    "backbone.name": "sentence-transformers/all-MiniLM-L6-v2",
    "epochs": 3,
    "learning_rate": 1e-3,
}
PRESETS = ("early-fusion", "with-caption", "with-pictured", "with-commonsense", "concatenation", "otke")


def main() -> None:
    run, metrics = create_training_run(ModelTask.ROLES), {}
    dataset = RolesDataset.prepare(run, [row for row in load_split("hvvmemes", Split.TRAIN) if row.path])
    rows = [row for row in load_split("hvvmemes", Split.VALIDATION) if row.path and row.labels.roles]
    train_examples = build_role_examples(dataset.rows, dataset.feature_extractor, dataset.config)
    test_examples = build_role_examples(
        dataset.feature_extractor.fill_text_and_captions(rows, None),
        dataset.feature_extractor,
        dataset.config,
    )
    labels = collect_role_targets(test_examples).numpy()
    for preset in PRESETS:
        overrides = ConfigOverrides.load(ModelTask.ROLES, preset).merge_values(**SMALL_MODEL_OVERRIDES)
        model, _ = fit_vector(
            replace(run, overrides=overrides), train_examples, overrides.apply_to_config(dataset.config)
        )
        predicted = predict_role_logits(model, test_examples).argmax(1).numpy()
        metrics[preset] = {
            role: to_percent(compute_f1(labels == index, predicted == index))
            for index, role in enumerate(ROLES)
        }
        metrics[preset]["macro_f1"] = to_percent(compute_macro_f1(labels, predicted))
        print(preset, metrics[preset], flush=True)
    print(json.dumps({"trained_on": len(dataset.rows), "tested_on": len(rows), "f1": metrics}))


if __name__ == "__main__":
    main()
