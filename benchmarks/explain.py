"""Faithfulness of explanations, by a deletion test. The last line is JSON.

The top 10, 20 and 30% of patches, words or nodes are deleted, and the drop in the logit is averaged. A logit
is signed towards the model's own verdict.
"""

import json
import math
import os
import random
from collections import defaultdict
from collections.abc import Callable
from dataclasses import replace

import numpy as np
import torch
from memedesk.core import Analyzer
from memedesk.core.analyzer import Analysis
from memedesk.core.domain.enums import Split, Verdict
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.inputs import HarmBatch, HarmInput
from memedesk.core.scorers.kidvlm.scorer import KidVlmScorer
from memedesk.explain import Attributor, explain
from memedesk.explain.attributor import compute_heat_map
from memedesk.explain.methods import DEFAULT_METHOD, METHODS
from memedesk.explain.targets.kidvlm import KidVlmTarget
from memedesk.training.data.features import FeatureExtractor
from support.datasets import ON_PROGRESS, SETTINGS, load_split
from support.timing import time_call

MEME_COUNT = int(os.environ.get("MEMES", "30"))
SELECTED_METHODS = os.environ.get("METHODS", " ".join(METHODS)).split()
DELETED_FRACTIONS = (0.1, 0.2, 0.3)
RNG = np.random.default_rng(0)
DeletionScorer = Callable[[np.ndarray], float]  # from a mask of the deleted features to the logit
Case = tuple[str, str]  # a modality, and the method that ranks its features


def create_deletion_scorers(scorer: KidVlmScorer, analysis: Analysis) -> dict[str, DeletionScorer]:
    """Return a scorer for each modality."""
    target, harm_input, prediction = KidVlmTarget(scorer, analysis), analysis.harm_input, analysis.prediction
    pixels, clip = target.pixels, scorer.encoder.clip

    def compute_logit(modified_input: HarmInput) -> float:
        return scorer.model(HarmBatch.from_inputs([modified_input], get_device())).harm.item()

    def score_without_patches(is_deleted: np.ndarray) -> float:
        grid = torch.from_numpy(is_deleted).reshape(1, 1, target.grid_size, -1).float().to(get_device())
        pixel_mask = torch.nn.functional.interpolate(grid, pixels.shape[2:]).bool()
        return target.score_pixels(torch.where(pixel_mask, clip.baseline_pixels, pixels)).item()

    def score_without_words(is_deleted: np.ndarray) -> float:
        text = " ".join(np.array(prediction.text.split())[~is_deleted])
        inputs = scorer.encoder.build_inputs(
            [analysis.patches[clip]], [text], [prediction.caption], analysis.graph
        )
        return compute_logit(inputs[0])

    def score_without_nodes(is_deleted: np.ndarray) -> float:
        return compute_logit(
            replace(harm_input, graph=harm_input.graph.select_nodes(np.r_[True, ~is_deleted]))
        )

    return {"patches": score_without_patches, "words": score_without_words, "nodes": score_without_nodes}


def compute_mean_drop(weights: np.ndarray, score_without: DeletionScorer, original_logit: float) -> float:
    ranks = np.argsort(np.argsort(-weights, kind="stable"))
    logits = [score_without(ranks < math.ceil(fraction * len(ranks))) for fraction in DELETED_FRACTIONS]
    return original_logit - float(np.mean(logits))


def measure_meme(
    attributor: Attributor, scorer: KidVlmScorer, analysis: Analysis
) -> tuple[dict[Case, float], dict[str, float]]:
    """Return the mean drop of each case, and the seconds of each heat map method."""
    sign = 1 if analysis.prediction.harm.label == Verdict.HARMFUL else -1
    explanation, seconds = explain(attributor, analysis), {}
    weight_by_concept = {node.concept: node.weight for node in explanation.nodes}
    node_weights = [weight_by_concept[concept] for concept in analysis.harm_input.graph.concepts[1:]]
    weights_by_case = {
        ("words", "ours"): sign * np.array([weight or 0 for weight in explanation.text]),
        ("nodes", "ours"): sign * np.array(node_weights),
    }

    def compute_patch_weights(method: str) -> np.ndarray:
        return np.array(compute_heat_map(KidVlmTarget(scorer, analysis), method)).flatten()

    for method in SELECTED_METHODS:
        seconds[method], weights = time_call(compute_patch_weights, method)
        weights_by_case["patches", method] = weights if method == "attention" else sign * weights
    weights_by_case |= {
        (modality, "random"): RNG.random(len(weights)) for (modality, _), weights in weights_by_case.items()
    }
    deletion_scorers = create_deletion_scorers(scorer, analysis)
    original_logit = deletion_scorers["nodes"](np.zeros(len(explanation.nodes) - 1, bool))
    drops = {
        (modality, method): sign * compute_mean_drop(weights, deletion_scorers[modality], original_logit)
        for (modality, method), weights in weights_by_case.items()
        if len(weights)
    }
    return drops, seconds


def print_summary(drops_by_case: dict[Case, list[float]], seconds: dict[str, list[float]]) -> None:
    means = {case: float(np.mean(drops)) for case, drops in drops_by_case.items()}
    for (modality, method), drops in sorted(drops_by_case.items()):
        duration = f"{np.mean(seconds[method]):6.2f} s" if method in seconds else ""
        standard_error = np.std(drops) / len(drops) ** 0.5
        print(f"{modality:8}{method:16}{means[modality, method]:8.4f} ± {standard_error:.4f} {duration}")
    ratios = {
        "drop_vs_random": means["patches", DEFAULT_METHOD] / abs(means["patches", "random"]),
        "drop_vs_pixel_ig": means["patches", DEFAULT_METHOD] / means["patches", "pixel_gradients"],
        "speedup": sum(seconds["pixel_gradients"]) / sum(seconds[DEFAULT_METHOD]),
        "words_vs_random": means["words", "ours"] / abs(means["words", "random"]),
        "nodes_vs_random": means["nodes", "ours"] / abs(means["nodes", "random"]),
    }
    print(json.dumps({"memes": MEME_COUNT} | {name: round(ratio, 2) for name, ratio in ratios.items()}))


def main() -> None:
    analyzer = Analyzer(SETTINGS, ON_PROGRESS)
    attributor, scorer = Attributor(analyzer), analyzer.scorer
    assert isinstance(scorer, KidVlmScorer)
    config = scorer.model.config
    rows = random.Random(0).sample(load_split("harmeme", Split.VALIDATION), MEME_COUNT)
    rows = FeatureExtractor(SETTINGS, config.clip, config.embedder, ON_PROGRESS).fill_text_and_captions(
        rows, None
    )
    drops_by_case, seconds_by_method = defaultdict(list), defaultdict(list)
    for index, row in enumerate(rows):
        ON_PROGRESS("Memes", index, MEME_COUNT)
        meme_drops, meme_seconds = measure_meme(attributor, scorer, analyzer.analyze([row.meme])[0])
        for case, drop in meme_drops.items():
            drops_by_case[case].append(drop)
        for method, seconds in meme_seconds.items():
            seconds_by_method[method].append(seconds)
        print(*(f"{' '.join(case)} {np.mean(drops):.3f}" for case, drops in drops_by_case.items()), sep=", ")
    print_summary(drops_by_case, seconds_by_method)


if __name__ == "__main__":
    main()
