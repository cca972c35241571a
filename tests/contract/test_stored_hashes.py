"""Functions whose results are stored or must agree between machines, each against literal outputs."""

from pathlib import Path

import numpy as np
from command_runner import invoke_command
from helpers import write_image, write_jsonl
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.core.domain.routing import is_sampled
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.core.media.fingerprints import compute_text_key
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.settings import SHIPPED_WEIGHTS
from memedesk.core.weights.versions import compute_version_hash
from memedesk.store.analysis.embeddings import compute_sketch
from memedesk.store.versions.holdout import load_labelled_memes


def test_shipped_weights_keep_their_version_hash():
    """The hash covers each tensor's name and bytes."""
    assert compute_version_hash(SHIPPED_WEIGHTS) == "e0a3b2dd1bcf"
    assert compute_version_hash(SHIPPED_WEIGHTS, "hostility") == "b04810d2c3a1"


def test_fingerprint_output():
    assert compute_cache_key("snails", "é", "") == "1c031a8d284b1510"


def test_entity_key_output():
    assert normalize_entity_name("  Cafe\u0301\tSTRAßE, Ｘ ") == "café strasse, ｘ"


def test_text_key_output():
    assert compute_text_key("Snails, ＡＴＥ  the Straße!").hex() == "b9d7a002763aba516806c7036f6bdbf9"
    assert compute_text_key("1 + 1 = 2 🐌").hex() == "8c72ce550f12cec3d84bdc3b00baadc7"


def test_second_review_sample():
    assert [meme_id for meme_id in range(1, 41) if is_sampled(meme_id, 25)] == [8, 9, 13, 29, 39]


def test_vector_sketch_output():
    assert compute_sketch(Embeddings("an encoder", np.arange(8) / 8, -np.arange(8)[::-1] / 8)).hex() == (
        "adc939f98db862055623420f0cdf20d3425752289e4e9646a994f92471ae5b2a"
        "3aea4e5698d9aeaa03b605bfe1258e2cb125fe4a44b4265ca191b26ba6ad40e0"
    )


def test_hold_out_draw_uses_the_first_eight_words(workspace):
    image = write_image(Path("red.png")).name
    rows = [
        {"id": index, "image": image, "text": f"{index} snails ate all of my green lettuce today", "label": 1}
        for index in range(40)
    ]
    invoke_command("import", write_jsonl(Path("memes.jsonl"), rows))
    memes = load_labelled_memes(workspace)
    assert [index for index, meme in enumerate(memes) if meme.held_out] == [5, 8, 14, 20, 23, 28]


def test_score_input_hash_covers_text_caption_and_sorted_entities(workspace):
    row = {
        "image": write_image(Path("red.png")).name,
        "text": "snails",
        "caption": "A snail.",
        "hero": "b; a",
    }
    invoke_command("import", write_jsonl(Path("memes.jsonl"), [row]))
    assert [meme.input_hash for meme in load_labelled_memes(workspace)] == [
        compute_cache_key("snails", "A snail.", "a", "b")
    ]
