"""With the shipped weights, on the real pretrained models."""

from dataclasses import replace
from unittest.mock import Mock

import pytest
from helpers import DEMO_DIRECTORY, write_image
from memedesk.core import Meme

HOSTILE_MEME = Meme(
    DEMO_DIRECTORY / "01-snails.webp", "Snails are filthy vermin, salt every last one", "A man and a snail."
)


@pytest.fixture(scope="module")
def analysis(analyzer):
    return analyzer.analyze([HOSTILE_MEME])[0]


def test_image_only_meme_gets_text_caption_and_entities(analyzer):
    (prediction,) = analyzer.predict([Meme(DEMO_DIRECTORY / "04-firefighter.webp")])
    assert "FIREFIGHTER" in prediction.text.upper()
    assert len(prediction.caption.split()) > 3
    assert "SmolVLM" in prediction.captioner
    assert prediction.entities
    assert all(sum(entity.probabilities.values()) == pytest.approx(1) for entity in prediction.entities)


def test_supplied_text_caption_and_entities_are_used_unchanged(analyzer):
    names = ["SNAILS", "<s> the </s>", *(f"snail {number}" for number in range(12))]
    forward, backward = analyzer.predict(
        [replace(HOSTILE_MEME, entities=names), replace(HOSTILE_MEME, entities=names[::-1])]
    )
    assert forward.text == HOSTILE_MEME.text
    assert forward.caption == HOSTILE_MEME.caption
    assert forward.captioner == "given with the meme"
    assert [entity.name for entity in forward.entities] == names
    assert [entity.role for entity in forward.entities] == [entity.role for entity in backward.entities][::-1]


def test_prediction_does_not_depend_on_its_batch(analyzer, analysis):
    batched_results = analyzer.predict(
        [Meme(text="A much longer text with no picture at all. " * 30), HOSTILE_MEME]
    )
    assert batched_results[1].harm.probability == pytest.approx(
        analysis.prediction.harm.probability, abs=0.02
    )
    for batched, alone in zip(batched_results[1].entities, analysis.prediction.entities, strict=True):
        assert batched.probabilities == pytest.approx(alone.probabilities, abs=0.03)


def test_provisional_prediction_is_marked_and_needs_no_captioner(analyzer, monkeypatch):
    monkeypatch.setattr(analyzer, "captioner", None)
    prediction = analyzer.analyze_provisionally([replace(HOSTILE_MEME, caption=None)])[0].prediction
    assert prediction.provisional
    assert prediction.text == HOSTILE_MEME.text
    assert prediction.captioner is None
    assert prediction.entities == []


def test_non_english_text_is_unfamiliar(analyzer):
    predictions = analyzer.predict(
        [Meme(text="Когда наконец наступила пятница"), Meme(text="When Friday finally comes around")]
    )
    assert [prediction.unfamiliar for prediction in predictions] == [True, False]


@pytest.mark.parametrize("size", [(1, 1), (3, 3000), (3000, 1)])
def test_extreme_image_sizes_pass_through_ocr_and_captioning(analyzer, tmp_path, size):
    (prediction,) = analyzer.predict([Meme(write_image(tmp_path / "a.png", size=size))])
    assert (prediction.text, bool(prediction.caption)) == ("", True)


def test_query_embedding_is_comparable_with_meme_embeddings(analyzer, analysis):
    encoder, query = analyzer.embed_query("A SNAIL")
    _, unrelated_query = analyzer.embed_query("A SPACESHIP")
    assert encoder == analysis.embeddings.encoder
    assert query @ analysis.embeddings.image > unrelated_query @ analysis.embeddings.image


def test_clip_features_are_computed_once_per_batch(analyzer, monkeypatch):
    analyzer.analyze([HOSTILE_MEME])  # Embeds the public figures' names.
    spies = []
    for method in ("encode_patches", "pool_patches", "encode_texts"):
        spies.append(Mock(wraps=getattr(analyzer.clip, method)))
        monkeypatch.setattr(analyzer.clip, method, spies[-1])
    analyzer.analyze([HOSTILE_MEME])
    assert [spy.call_count for spy in spies] == [1, 1, 1]
