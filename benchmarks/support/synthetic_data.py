"""Synthetic memes, analyses and workspaces, of realistic sizes."""

import json
import os
import random
from collections.abc import Iterable, Iterator
from functools import cache
from itertools import accumulate
from pathlib import Path
from string import ascii_lowercase
from typing import Any

import numpy as np
from memedesk.core.domain.enums import AnalysisState, NodeKind, Verdict
from memedesk.core.domain.explanation import ConceptNode, Explanation
from memedesk.core.domain.meme import ROLES, EntityPrediction, HarmPrediction, Prediction
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.core.runtime.files import write_directory_atomically
from memedesk.jobs.importing import import_paths
from memedesk.store.analysis.embeddings import save_embeddings
from memedesk.store.analysis.predictions import add_prediction
from memedesk.store.database.schema import concepts, meme_embeddings, memes, mentions, predictions
from memedesk.store.review.queue import ReviewQueue, list_upcoming_memes
from memedesk.store.workspace import Workspace
from PIL import Image
from sqlalchemy import insert, select, update

from support.timing import CACHE_DIRECTORY, scale_count

ROW_COUNT, IMAGE_COUNT = int(os.environ.get("ROWS", scale_count(50_000))), 2000
IMAGE_DIRECTORY = CACHE_DIRECTORY / "pictures"
# The name of every synthetic model, encoder and graph. Cached workspaces and Label Studio projects store it.
SYNTHETIC_NAME = "made up"
ENTITY_NAMES = ("snails", "gardener", "lettuce")
# Gives a fifth of the memes imported roles, and a tenth a decision.
LABEL_STATEMENTS = (
    "INSERT INTO imported_labels SELECT meme_id, 'role:' || entity_key, entity_key, 'other' FROM mentions "
    "WHERE meme_id % 5 = 0",
    "UPDATE memes SET review = 'decided' WHERE id % 10 = 0",
    "INSERT INTO decisions (id, token, meme_id, kind, reviewer, created_at, independent) "
    "SELECT id, id, id, 'decide', 'first', strftime('%Y-%m-%dT%H:%M:%f+00:00'), true "
    "FROM memes WHERE review = 'decided'",
    "INSERT INTO decision_fields SELECT id, 'harm', NULL, 'accepted', verdict FROM memes WHERE id % 10 = 0",
)


@cache
def get_vocabulary() -> list[str]:
    """Return random words, in descending order of frequency."""
    rng = random.Random(0)
    return ["".join(rng.choices(ascii_lowercase, k=rng.randint(3, 9))) for _ in range(30_000)]


@cache
def _get_cumulative_zipf_weights() -> list[float]:
    return [*accumulate(1 / rank for rank in range(1, len(get_vocabulary()) + 1))]


def generate_sentence(rng: random.Random) -> str:
    weights = _get_cumulative_zipf_weights()
    return " ".join(rng.choices(get_vocabulary(), cum_weights=weights, k=rng.randint(5, 35)))


def ensure_images() -> None:
    """Create `IMAGE_DIRECTORY` if it is absent. Half are thumbnails, and half 1080 pixels wide and 170 KB."""
    if IMAGE_DIRECTORY.exists():
        return
    with write_directory_atomically(IMAGE_DIRECTORY) as staging_directory:
        for index in range(IMAGE_COUNT):
            width = 260 if index % 2 else 1080
            noise_width = width // 12
            noise = Image.frombytes("RGB", (noise_width, noise_width), random.randbytes(3 * noise_width**2))
            noise.resize((width, width)).save(staging_directory / f"{index}.jpg")


def generate_rows(row_count: int) -> Iterator[dict[str, Any]]:
    """Yield manifest rows whose images are in `IMAGE_DIRECTORY`, which is created on first use."""
    ensure_images()
    rng = random.Random(1)
    for index in range(row_count):
        image = f"{index % IMAGE_COUNT}.jpg"
        yield {"id": f"m{index}", "image": image, "text": generate_sentence(rng), "label": rng.randrange(2)}


def write_manifest(path: Path, rows: Iterable[dict[str, Any]]) -> Path:
    with path.open("w") as file:
        file.writelines(json.dumps(row) + "\n" for row in rows)
    return path


def _generate_prediction(rng: random.Random) -> Prediction:
    text, caption, probability = generate_sentence(rng), generate_sentence(rng), rng.random()
    verdict = Verdict.HARMFUL if probability > 0.5 else Verdict.NOT_HARMFUL
    harm = HarmPrediction(verdict, probability, None, None)
    entities = [
        EntityPrediction(name, rng.choice(ROLES), dict.fromkeys(ROLES, 0.25)) for name in ENTITY_NAMES
    ]
    return Prediction(text, caption, SYNTHETIC_NAME, SYNTHETIC_NAME, SYNTHETIC_NAME, False, harm, entities)


def _generate_explanation(rng: random.Random, prediction: Prediction, node_count: int) -> Explanation:
    nodes = [("this meme", NodeKind.CONTEXT)]
    nodes += [(word, NodeKind.TEXT) for word in prediction.text.split()[:10]]
    nodes += [(word, NodeKind.NEIGHBOUR) for word in rng.sample(get_vocabulary(), node_count)]
    return Explanation(
        totals={"picture": 1, "words": 1, "knowledge": 1},
        heat_map=[[round(rng.gauss(), 4) for _ in range(14)] for _ in range(14)],
        text=[rng.gauss() for _ in prediction.text.split()],
        caption=[rng.gauss() for _ in prediction.caption.split()],
        nodes=[ConceptNode(word, kind, 0.5, rng.gauss()) for word, kind in nodes[: node_count + 1]],
        links=[(rng.randrange(index), "RelatedTo", index) for index in range(1, node_count + 1)],
    )


def add_analyses(workspace: Workspace, meme_ids: Iterable[int], node_count: int = 750) -> None:
    """Store a prediction, an explanation and embeddings for each meme. Its analysis state is unchanged."""
    with workspace.begin_write(durable=False) as connection:
        for meme_id in meme_ids:
            prediction = _generate_prediction(rng := random.Random(meme_id))
            add_prediction(
                connection, meme_id, prediction, _generate_explanation(rng, prediction, node_count)
            )
            embeddings = np.random.default_rng(meme_id).normal(size=(2, 768)) / 768**0.5
            save_embeddings(connection, meme_id, Embeddings(SYNTHETIC_NAME, *embeddings))


def add_upcoming_analyses(workspace: Workspace, meme_count: int) -> None:
    """Give the first `meme_count` memes of the review queue full-size explanations."""
    with workspace.begin_read() as connection:
        upcoming = list_upcoming_memes(connection, "", ReviewQueue(), meme_count)
    add_analyses(workspace, [meme_id for meme_id, _ in upcoming])


def _populate_workspace(workspace: Workspace, meme_count: int) -> None:
    """Analyse the first meme of each image, copy its rows to the other memes, and add labels."""
    add_analyses(workspace, range(1, 1 + min(meme_count, IMAGE_COUNT)), node_count=10)
    source_id, is_duplicate = (memes.c.id - 1) % IMAGE_COUNT + 1, memes.c.id > IMAGE_COUNT
    source = memes.alias()
    harm_values = {
        name: select(source.c[name]).where(source.c.id == source_id).scalar_subquery()
        for name in ("verdict", "probability")
    }
    with workspace.begin_write() as connection:
        for table in (predictions, meme_embeddings, concepts, mentions):
            columns = [column for column in table.c if column.name not in ("id", "meme_id")]
            rows = select(memes.c.id, *columns).where(is_duplicate, table.c.meme_id == source_id)
            rows = rows.order_by(memes.c.id)
            connection.execute(insert(table).from_select([table.c.meme_id, *columns], rows))
        connection.execute(update(memes).values(analysis=AnalysisState.DONE, to_group=False, **harm_values))
        for statement in LABEL_STATEMENTS:
            connection.exec_driver_sql(statement)


def get_cached_workspace(meme_count: int) -> Path:
    """Return a workspace of analysed memes, creating it on first use. Graphs have 10 nodes, to save disk."""
    if not (directory := CACHE_DIRECTORY / f"workspace-{meme_count}").exists():
        with write_directory_atomically(directory) as staging_directory:
            manifest = write_manifest(staging_directory / "memes.jsonl", generate_rows(meme_count))
            import_paths(workspace := Workspace(staging_directory), [manifest], IMAGE_DIRECTORY)
            _populate_workspace(workspace, meme_count)
            workspace.database.engine.dispose()
    return directory


def disable_models(temporary_directory: Path) -> None:
    """Point the weights, graph and cache settings at absent paths, so that a worker analyses nothing."""
    for name in ("weights", "conceptnet", "cache"):
        os.environ[f"MEMEDESK_{name.upper()}"] = str(temporary_directory / name)
