"""A second scorer, through `Analyzer` and `explain`."""

import shutil

import numpy as np
import pytest
from helpers import write_image
from memedesk.core import Analyzer, Meme, Settings
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.explanation import EMPTY_EXPLANATION
from memedesk.core.domain.meme import HarmPrediction
from memedesk.core.scorers.protocol import HarmScore
from memedesk.explain import Attributor, Change, explain, what_if, why

pytestmark = pytest.mark.models


class RedScorer:
    """Scores a meme by the red channel of its image's first pixel."""

    name, version = "red", "1"

    def score_batch(self, batch, graph):
        scores = []
        for image in batch.images:
            probability = 0 if image is None else image.getpixel((0, 0))[0] / 255
            verdict = Verdict.HARMFUL if probability > 0.6 else Verdict.NOT_HARMFUL
            scores.append(HarmScore(HarmPrediction(verdict, probability, None, None), image is None))
        return scores


@pytest.fixture(scope="module")
def red_analyzer(tiny_weights, tmp_path_factory):
    """Its weights directory has none of KID-VLM's files but the config that names the similarity encoder."""
    weights = tmp_path_factory.mktemp("weights")
    for part in ("roles", "entities"):
        shutil.copytree(tiny_weights / part, weights / part)
    (weights / "harm").mkdir()
    shutil.copy(tiny_weights / "harm/config.json", weights / "harm")
    return Analyzer(Settings(weights=weights), scorer=RedScorer())


@pytest.fixture(scope="module")
def memes(tmp_path_factory):
    image = write_image(tmp_path_factory.mktemp("images") / "red.png", "red")
    return [Meme(image, "The fox bit the hen", "A farm.", ["fox"]), Meme(text="Good morning")]


@pytest.fixture(scope="module")
def analyses(red_analyzer, memes):
    return red_analyzer.analyze(memes)


def test_prediction_has_the_scorers_output_and_identity(analyses):
    red, text_only = (analysis.prediction for analysis in analyses)
    assert (red.harm.label, red.harm.probability, red.unfamiliar) == (Verdict.HARMFUL, 1, False)
    assert (text_only.harm.label, text_only.unfamiliar) == (Verdict.NOT_HARMFUL, True)
    assert red.model.startswith("red@1+")


def test_verdict_without_attribution_has_an_empty_explanation(red_analyzer, analyses):
    explanation = explain(Attributor(red_analyzer), analyses[0])
    assert explanation == EMPTY_EXPLANATION
    assert why(analyses[0].prediction, explanation).sentences == ["Harmful. The model gives no explanation."]


def test_role_is_explained_whatever_the_scorer(red_analyzer, analyses):
    explanation = explain(Attributor(red_analyzer), analyses[0], "fox")
    assert explanation.nodes[0].concept == "fox"
    assert len(explanation.text) == 5


def test_counterfactual_uses_the_scorer(red_analyzer, memes):
    assert what_if(red_analyzer, memes[0], Change(masks=((0, 0, 1, 1),))).harm.probability == 128 / 255


def test_embeddings_do_not_depend_on_the_scorer(tiny_weights, memes, analyses):
    kidvlm_analyses = Analyzer(Settings(weights=tiny_weights)).analyze(memes)
    for actual, expected in zip(analyses, kidvlm_analyses, strict=True):
        assert actual.embeddings.encoder == expected.embeddings.encoder
        np.testing.assert_array_equal(actual.embeddings.image, expected.embeddings.image)
        np.testing.assert_array_equal(actual.embeddings.text, expected.embeddings.text)
    assert [analysis.embeddings.image.any() for analysis in analyses] == [True, False]
