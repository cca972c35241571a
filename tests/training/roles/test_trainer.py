from dataclasses import replace

import pytest
import torch
from memedesk.core.domain.enums import Split
from memedesk.training.data.datasets import read_split
from memedesk.training.engine.overrides import ConfigOverrides
from memedesk.training.engine.run import TrainingRun
from memedesk.training.roles.trainer import (
    RolesDataset,
    collect_role_targets,
    fit_vector,
    predict_role_logits,
)

pytestmark = pytest.mark.models
ABLATION_PRESETS = [
    "early-fusion",
    "with-caption",
    "with-pictured",
    "with-commonsense",
    "concatenation",
    "otke",
]


@pytest.fixture(scope="module")
def config_and_examples(tiny_settings, data_directory):
    rows = read_split([data_directory], Split.TRAIN, None)
    dataset = RolesDataset.prepare(TrainingRun(tiny_settings, data_directory), rows)
    return dataset.config, dataset.build_examples()


@pytest.mark.parametrize("preset", ABLATION_PRESETS)
def test_ablation_learns_and_uses_only_its_enabled_inputs(
    tiny_settings, config_and_examples, preset, tmp_path
):
    base_config, examples = config_and_examples
    overrides = ConfigOverrides.load("roles", preset).merge_values(epochs=2, learning_rate=0.01)
    config = overrides.apply_to_config(base_config)
    model, _ = fit_vector(TrainingRun(tiny_settings, tmp_path, overrides=overrides), examples, config)
    predictions = predict_role_logits(model, examples[:20]).argmax(1)
    assert torch.equal(predictions, collect_role_targets(examples[:20]))

    inputs = examples[0].inputs
    logits = model(model.build_batch([inputs]))

    def is_sensitive_to(**changes):
        return not torch.equal(logits, model(model.build_batch([replace(inputs, **changes)])))

    assert is_sensitive_to(caption="A war.") == config.caption
    assert is_sensitive_to(pictured="hen") == config.pictured
    assert (
        is_sensitive_to(graph=replace(inputs.graph, embeddings=inputs.graph.embeddings + 1))
        == config.commonsense
    )
    assert is_sensitive_to(patches=None)
