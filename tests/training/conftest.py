import random

import pytest
from helpers import write_image, write_jsonl
from memedesk.core import Settings
from memedesk.core.knowledge.conceptnet import ConceptNet


@pytest.fixture(scope="session")
def tiny_settings(tiny_weights, tmp_path_factory):
    """Tiny untrained weights, with one feature cache for all training tests."""
    settings = Settings(weights=tiny_weights, cache=tmp_path_factory.mktemp("training-cache"))
    ConceptNet(settings).install()
    return settings


@pytest.fixture(scope="session")
def data_directory(tmp_path_factory):
    """Train and validation manifests in which red images are harmful, and the fox is the villain."""
    directory, rng = tmp_path_factory.mktemp("data"), random.Random(0)
    for color in ("red", "blue"):
        write_image(directory / f"{color}.png", color)
    for split, meme_count, text_count in (("train", 120, 200), ("val", 30, 0)):
        meme_rows = [
            {
                "image": "red.png" if index % 2 else "blue.png",
                "text": f"{rng.randrange(10**6)} fox and hen",
                "caption": "A garden.",
                "labels": ["very harmful", "society"] if index % 2 else ["not harmful"],
                "villain": ["fox"],
                "other": ["hen"],
            }
            for index in range(meme_count)
        ]
        text_rows = [{"text": f"line {index}", "label": index % 2} for index in range(text_count)]
        write_jsonl(directory / f"{split}.jsonl", meme_rows + text_rows)
    return directory
