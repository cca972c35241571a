"""With the shipped weights, on the real pretrained models."""

import numpy as np
import pytest
from memedesk.core import MemeDeskError
from memedesk.core.domain.enums import NodeKind
from memedesk.explain import explain

pytestmark = pytest.mark.models


def test_attributions_sum_to_the_log_odds_change(attributor, analysis):
    entity = analysis.prediction.entities[1]
    probability = entity.probabilities[entity.role]
    target = attributor.create_target(analysis, "gardener")
    explanation = explain(attributor, analysis, "gardener")
    logit_change = (
        np.log(probability / (1 - probability)) - target.compute_logits(*target.baseline_inputs).item()
    )
    assert sum(explanation.totals.values()) == pytest.approx(logit_change, rel=0.1, abs=0.15)
    assert explanation.nodes[0].concept == "gardener"
    assert None not in explanation.text + explanation.caption
    assert {node.kind for node in explanation.nodes[1:]} >= {NodeKind.TEXT, NodeKind.NEIGHBOUR}


def test_unknown_entity_is_rejected(attributor, analysis):
    with pytest.raises(MemeDeskError, match="no role"):
        explain(attributor, analysis, "nobody")
