"""The paper's ablations, one change at a time, tested on the first of five folds. The last line is JSON."""

import json
from dataclasses import replace

import numpy as np
from memedesk.core.knowledge.working_graph import WorkingGraph, WorkingGraphBuilder
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.training.engine.overrides import ConfigOverrides
from memedesk.training.evaluation.metrics import compute_auc, to_percent
from memedesk.training.harm.examples import HarmExample, predict_harm
from memedesk.training.harm.trainer import fit_kidvlm
from support.cross_validation import HarmFolds, select_by_indices

PAPER_CONFIG = {
    "members": 1,
    "probe": False,
    "landmarks": 0,
    "reader": False,
    "input_dropout": 0,
    "epochs": 3,
}
# Each ablation's config overrides, and its number of seeds.
ABLATIONS = {
    "no knowledge": ({"infusion": False, "distillation": False}, 3),
    "distillation": ({"infusion": False}, 3),
    "infusion": ({"distillation": False}, 3),
    "both": ({}, 3),
    "multiplicative": ({"fusion": "multiplicative"}, 1),
    "bilinear": ({"fusion": "bilinear"}, 1),
    "hierarchical": ({"fusion": "hierarchical"}, 1),
    "250 nodes": ({"nodes": 250}, 1),
    "500 nodes": ({"nodes": 500}, 1),
    "gat": ({"gnn": "gat"}, 1),
    "hop 2": ({"hops": 2}, 1),
    "with the probe": ({"probe": True, "landmarks": 256}, 1),
}


def rebuild_graphs(folds: HarmFolds, config: KidVlmConfig) -> list[HarmExample]:
    feature_extractor = folds.dataset.feature_extractor
    builder = WorkingGraphBuilder(feature_extractor.embedder, config.nodes, config.hops)

    def build_graph(example: HarmExample) -> WorkingGraph:
        if config.hops != folds.dataset.config.hops:
            return builder.build_graph(
                example.row.text or "", example.row.caption or "", feature_extractor.graph
            )
        # Nodes are sorted by relevance, so a smaller graph is a prefix of a larger one.
        return example.inputs.graph.select_nodes(
            np.arange(len(example.inputs.graph.kinds)) <= config.nodes * config.infusion
        )

    return [
        replace(example, inputs=replace(example.inputs, graph=build_graph(example)))
        for example in folds.examples
    ]


def main() -> None:
    folds, metrics = HarmFolds(), {}
    train_indices, test_indices = folds.splits[0]
    for name, (changes, seed_count) in ABLATIONS.items():
        overrides = ConfigOverrides(PAPER_CONFIG | changes)
        config = overrides.apply_to_config(folds.dataset.config)
        examples, metrics[name] = rebuild_graphs(folds, config), []
        for seed in range(seed_count):
            model, _ = fit_kidvlm(
                replace(folds.run, overrides=overrides.merge_values(seed=seed)),
                select_by_indices(examples, train_indices),
                config,
            )
            scores = predict_harm(model, select_by_indices(examples, test_indices)).harm.numpy()
            metrics[name].append(to_percent(compute_auc(folds.labels[test_indices].numpy(), scores)))
        print(name, metrics[name], flush=True)
    print(json.dumps({"tested_on": len(test_indices), "auc": metrics}))


if __name__ == "__main__":
    main()
