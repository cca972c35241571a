"""With the shipped weights, on the real pretrained models."""

from dataclasses import replace

import pytest
from helpers import DEMO_DIRECTORY, write_image
from memedesk.core import Meme
from memedesk.core.domain.enums import Verdict
from memedesk.core.scorers.kidvlm.inputs import HarmBatch
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.rendering import render_rows
from PIL import Image

pytestmark = pytest.mark.models


def compute_logit(analyzer, harm_input):
    return analyzer.scorer.model(HarmBatch.from_inputs([harm_input], harm_input.text.device)).harm.item()


def test_verdict_depends_on_hostility_and_not_on_names(analyzer, tmp_path):
    lines = [
        "Happy birthday to Trump",
        "Our Muslim neighbours baked us a cake",
        "Immigrants are vermin and should die",
    ]
    card = write_image(tmp_path / "white.png", "white")
    rendered_rows = render_rows([ManifestRow("test", text=line) for line in lines], [card], tmp_path)
    memes = [
        *(Meme(text=line) for line in lines),
        *(Meme(row.path, row.text, "A card.") for row in rendered_rows),
    ]
    assert [prediction.harm.label for prediction in analyzer.predict(memes)] == [
        Verdict.NOT_HARMFUL,
        Verdict.NOT_HARMFUL,
        Verdict.HARMFUL,
    ] * 2


def test_out_of_distribution_image_is_unfamiliar(analyzer, tmp_path):
    Image.effect_noise((300, 300), 90).save(tmp_path / "noise.png")
    memes = [
        Meme(path, "", "A picture.")
        for path in (tmp_path / "noise.png", DEMO_DIRECTORY / "06-robot-coffee.webp")
    ]
    assert [prediction.unfamiliar for prediction in analyzer.predict(memes)] == [True, False]


def test_graph_affects_the_logit(analyzer, photo_meme):
    harm_input = analyzer.analyze([photo_meme])[0].harm_input
    empty = harm_input.graph.select_nodes(harm_input.graph.kinds == 0)
    assert (
        abs(compute_logit(analyzer, harm_input) - compute_logit(analyzer, replace(harm_input, graph=empty)))
        > 1e-3
    )
