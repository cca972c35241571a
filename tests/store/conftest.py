import shutil
import sqlite3
from contextlib import closing

import pytest
from helpers import DEMO_DIRECTORY, write_image, write_jsonl
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.store.maintenance import purge
from PIL import Image, ImageEnhance
from store_helpers import COLORS, FIXTURES_DIRECTORY, import_colors


@pytest.fixture
def import_rows(workspace, tmp_path):
    for color in COLORS:
        write_image(tmp_path / f"{color}.png", color)
    return lambda *rows: import_paths(workspace, [write_jsonl(tmp_path / "m.jsonl", rows)])


@pytest.fixture
def three_memes(import_rows, workspace):
    import_rows(*({"id": color, "image": f"{color}.png"} for color in COLORS))
    return workspace


@pytest.fixture
def import_memes(workspace, tmp_path):
    """Import a meme for each row of column values, and `plain_count` more."""

    def import_with_defaults(*rows, plain_count=0):
        rows = [
            {"id": f"m{index}", "image": "red.png"} | row
            for index, row in enumerate([*rows, *[{}] * plain_count], 1)
        ]
        write_image(tmp_path / "red.png"), write_image(tmp_path / "blue.png", "blue")
        return import_paths(workspace, [write_jsonl(tmp_path / "m.jsonl", rows)])

    return import_with_defaults


@pytest.fixture
def duplicate_memes(workspace, import_memes, tmp_path):
    """Memes 1 to 3 are duplicates. 4 has their image and the opposite message, and 5 their text."""
    original = Image.open(DEMO_DIRECTORY / "01-snails.webp").convert("RGB")
    ImageEnhance.Brightness(original.resize((300, 290))).enhance(1.1).save(tmp_path / "small.jpg", quality=40)
    snails, text = str(DEMO_DIRECTORY / "01-snails.webp"), "Snails are vermin"
    import_memes(
        {"image": snails, "text": text},
        {"image": "small.jpg", "text": "SNAILSARE VERMIN!"},
        {"image": snails, "text": text},
        {"image": snails, "text": "Snails are not vermin"},
        {"image": str(DEMO_DIRECTORY / "12-snail-race.webp"), "text": text},
    )
    group_duplicates(workspace)
    return workspace


@pytest.fixture
def released_directory(tmp_path, request):
    directory = shutil.copytree(
        FIXTURES_DIRECTORY / getattr(request, "param", "workspace-0001"), tmp_path / "released"
    )
    with closing(sqlite3.connect(directory / DATABASE_FILE_NAME)) as database:
        database.executescript((directory / "database.sql").read_text("utf-8"))
    return directory


@pytest.fixture
def image_names(workspace, tmp_path):
    import_colors(workspace, tmp_path)
    return [purge.find_image_to_purge(workspace, color)[0] for color in COLORS]
