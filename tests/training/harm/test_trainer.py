from dataclasses import replace

import pytest
import torch
from memedesk.core.domain.enums import Split
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.training.data.datasets import read_split
from memedesk.training.engine.overrides import ConfigOverrides
from memedesk.training.engine.run import TrainingRun
from memedesk.training.harm.examples import predict_harm
from memedesk.training.harm.hostility import encode_harm_labels
from memedesk.training.harm.trainer import HarmDataset, fit_kidvlm
from sklearn.metrics import roc_auc_score

pytestmark = pytest.mark.models
PAPER_VARIANTS = [
    "hops=2 nodes=250 gnn=gat",
    "relevance=perplexity nodes=500",
    "fusion=multiplicative nodes=750",
    "fusion=bilinear intensity=false",
    "fusion=hierarchical target=false distillation=false",
    "infusion=false",
]


@pytest.fixture(scope="module")
def prepared_run(tiny_settings, data_directory):
    overrides = ConfigOverrides({"probe": False, "reader": False, "members": 1, "dropout": 0})
    run = TrainingRun(tiny_settings, data_directory, overrides=overrides)
    dataset = HarmDataset.prepare(run, read_split([data_directory], Split.TRAIN, None))
    return run, dataset, HostilityClassifier.load(tiny_settings.weights)


def remove_concepts(example):
    graph = example.inputs.graph
    return replace(example, inputs=replace(example.inputs, graph=graph.select_nodes(graph.kinds == 0)))


@pytest.mark.parametrize("variant", PAPER_VARIANTS)
def test_paper_variant_learns_and_uses_only_its_enabled_parts(prepared_run, variant):
    run, dataset, classifier = prepared_run
    assignments = [*variant.split(), "learning_rate=0.004", "epochs=4", "batch_size=16"]
    overrides = ConfigOverrides.load("harm", None, assignments)
    config = overrides.apply_to_config(dataset.config)
    examples = dataset.build_examples(run, classifier, config)
    model, record = fit_kidvlm(replace(run, overrides=overrides), examples, config)
    output = predict_harm(model, examples)
    assert record["held_out_score"] == roc_auc_score(encode_harm_labels(dataset.meme_rows), output.harm) == 1

    prediction = model.decode_verdicts(output)[1]
    assert (bool(prediction.intensity), bool(prediction.target)) == (config.intensity, config.target)
    logits_without_concepts = predict_harm(model, [*map(remove_concepts, examples)]).harm
    assert torch.equal(logits_without_concepts, output.harm) != config.infusion
    caption_distance = (output.caption[:, 0] - examples[0].caption_embedding).norm(dim=1).mean()
    assert (caption_distance < 1) == config.distillation
