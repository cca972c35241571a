from dataclasses import replace

from helpers import build_fake_analysis
from memedesk.core.domain.enums import NodeKind, Verdict
from memedesk.core.domain.explanation import EMPTY_EXPLANATION, ConceptNode
from memedesk.explain import why


def test_summary_lists_the_strongest_evidence_for_the_verdict():
    prediction, explanation = build_fake_analysis("snails ate it")
    nodes = [*explanation.nodes[:2], ConceptNode("pest", NodeKind.NEIGHBOUR, 0.3, 0.1)]
    explanation = replace(
        explanation, text=[0.1, 0.9, -2], heat_map=[[0, 0], [0.7, -3]], nodes=nodes, name="snails"
    )
    sentences, notice = why(prediction, explanation)
    assert sentences == [
        "Harmful, mostly for the picture.",
        "Strongest words: “ate”, “snails”, “snail”.",
        "Strongest region: the bottom left of the picture.",
        "Knowledge: snails → is a → pest.",
    ]
    assert "name “snails”" in notice
    harmless = replace(prediction, harm=replace(prediction.harm, label=Verdict.NOT_HARMFUL))
    assert "Strongest words: “it”." in why(harmless, explanation).sentences


def test_summary_of_an_empty_explanation_states_only_the_verdict():
    prediction, _ = build_fake_analysis()
    assert why(prediction, EMPTY_EXPLANATION) == (["Harmful. The model gives no explanation."], None)
