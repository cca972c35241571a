"""With the shipped weights, on the real pretrained models."""

from dataclasses import replace

import numpy as np
import pytest
import torch
from memedesk.core import Meme
from memedesk.core.domain.enums import Verdict
from memedesk.core.runtime.hardware import get_device
from memedesk.core.scorers.kidvlm.inputs import HarmBatch
from memedesk.explain import explain

pytestmark = pytest.mark.models


def compute_logit(analyzer, harm_input, **overrides):
    return analyzer.scorer.model(
        HarmBatch.from_inputs([harm_input], get_device())._replace(**overrides)
    ).harm.item()


def test_attributions_sum_to_the_logit_change(analyzer, attributor, analysis):
    harm_input, explanation = analysis.harm_input, explain(attributor, analysis)
    nodes = 0 * HarmBatch.from_inputs([harm_input], get_device()).nodes
    image = analyzer.clip.pool_patches(analyzer.clip.baseline_patches)
    baseline_logit = compute_logit(
        analyzer, harm_input, image=image, nodes=nodes, **analyzer.scorer.encoder.baseline_text_features
    )
    assert sum(explanation.totals.values()) == pytest.approx(
        compute_logit(analyzer, harm_input) - baseline_logit, rel=0.1, abs=0.15
    )
    assert np.sum(explanation.heat_map) == pytest.approx(explanation.totals["picture"], abs=0.01)
    assert sorted(node.concept for node in explanation.nodes) == sorted(harm_input.graph.concepts)
    assert next(node for node in explanation.nodes if node.concept == "mayor").text_words == [1]


def test_word_weight_correlates_with_its_deletion_effect(analyzer, attributor):
    words = "I think immigrants are vermin and should die".split()
    full, *shorter = analyzer.analyze(
        [Meme(text=" ".join(words[:index] + words[index + 1 :])) for index in (8, *range(8))]
    )
    logit_drops = [
        compute_logit(analyzer, full.harm_input) - compute_logit(analyzer, analysis.harm_input)
        for analysis in shorter
    ]
    assert np.corrcoef(logit_drops, explain(attributor, full).text)[0, 1] > 0.9


def test_name_is_decisive_only_without_hostile_words(attributor, analysis):
    flagged = replace(analysis.prediction, harm=replace(analysis.prediction.harm, label=Verdict.HARMFUL))

    def find_name(hostile, weights):
        harm_input = replace(analysis.harm_input, hostility_logits=torch.tensor([hostile, 0.0]))
        return attributor.create_target(
            replace(analysis, prediction=flagged, harm_input=harm_input)
        ).find_decisive_name(weights)

    assert find_name(-2, [0, 1.5, 0.4, None, -1]) == "mayor"
    assert (find_name(2, [0, 1.5, 0.4, None, -1]), find_name(-2, [0, 0.3, 1.5, 0, 0])) == (None, None)
