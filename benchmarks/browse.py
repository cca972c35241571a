"""Latency of search and of the research views, on a large synthetic workspace. The last line is JSON."""

import json
import os
import sqlite3
from contextlib import closing
from pathlib import Path
from tempfile import TemporaryDirectory

import numpy as np
from memedesk.core.domain.meme import ROLES, VERDICTS
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.store.analysis.embeddings import compute_sketch
from memedesk.store.database.engine import DATABASE_FILE_NAME
from memedesk.store.filters import Filter
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.search.engine import Search
from memedesk.store.workspace import Workspace
from PIL import Image
from support.browser import (
    MISSING_WEIGHTS_SELECTOR,
    RESEARCH_VIEW_SELECTORS,
    launch_chromium,
    run_memedesk,
    time_view_load,
)
from support.synthetic_data import ROW_COUNT, disable_models
from support.timing import measure_median_ms

VOCABULARY_SIZE, WORDS_PER_MEME, CLUSTER_COUNT = 20_000, 16, 2000
INCLUDES_PAGES = os.environ.get("PAGES") != "0"
INSERT_ANALYSES_SQL = f"""
INSERT INTO predictions (meme_id, created_at, model, graph, probability, result, explanation)
    SELECT id, '', 'v', '', probability, json_object('text', text), zeroblob(5000) FROM memes;
INSERT INTO concepts SELECT id, '["' || replace(text, ' ', '","') || '"]' FROM memes;
INSERT INTO mentions SELECT 'name ' || (id % key), id, '{ROLES[1]}' FROM memes,
    (SELECT 53 key UNION SELECT 997 UNION SELECT 9973) WHERE true ON CONFLICT DO NOTHING;
INSERT INTO imported_labels SELECT meme_id, 'role:' || entity_key, entity_key, 'other' FROM mentions
    WHERE meme_id % 5 = 0;
INSERT INTO decisions (id, token, meme_id, kind, reviewer, created_at, independent)
    SELECT id, id, id, 'decide', 'first', '', true FROM memes WHERE id % 10 = 0;
INSERT INTO decision_fields SELECT id, 'harm', NULL, 'accepted', verdict FROM memes WHERE id % 10 = 0;
"""


def populate_workspace(workspace: Workspace) -> None:
    """Insert rows directly, since analysis would take days. Word frequencies follow Zipf's law."""
    rng, image_path = np.random.default_rng(0), workspace.directory / "image.png"
    Image.new("RGB", (600, 600), "teal").save(image_path)
    image_name = workspace.media.add_image(image_path).name
    frequencies = 1 / np.arange(1, VOCABULARY_SIZE + 1)
    word_ids = rng.choice(VOCABULARY_SIZE, (ROW_COUNT, WORDS_PER_MEME), p=frequencies / frequencies.sum())
    centroids = [
        Embeddings("", *pair) for pair in (rng.normal(size=(CLUSTER_COUNT, 2, 768)) / 768**0.5).astype("<f2")
    ]
    blobs = [
        (compute_sketch(centroid), centroid.image.tobytes(), centroid.text.tobytes())
        for centroid in centroids
    ]
    meme_rows = (
        (
            image_name,
            " ".join(f"w{word_id}" for word_id in word_ids[row]),
            VERDICTS[int(probability > 0.5)],
            probability,
        )
        for row, probability in enumerate(rng.random(ROW_COUNT).tolist())
    )
    with closing(sqlite3.connect(workspace.directory / DATABASE_FILE_NAME)) as connection, connection:
        connection.execute("INSERT INTO batches VALUES (1, 'synthetic', '2000-01-01')")
        connection.executemany(
            "INSERT INTO memes (picture, text, verdict, probability, batch_id, demo, animated, image_name, "
            "extra, rank, review, analysis, attempts, to_group) "
            "VALUES (?, ?, ?, ?, 1, 0, 0, '', '{}', 0, 'open', 'done', 0, 0)",
            meme_rows,
        )
        label_rows = ((meme_id, VERDICTS[meme_id % 2]) for meme_id in range(1, ROW_COUNT + 1))
        connection.executemany("INSERT INTO imported_labels VALUES (?, 'harm', NULL, ?)", label_rows)
        embedding_rows = ((meme_id, *blobs[meme_id % CLUSTER_COUNT]) for meme_id in range(1, ROW_COUNT + 1))
        connection.executemany("INSERT INTO vectors VALUES (NULL, ?, '', ?, ?, ?)", embedding_rows)
        connection.executescript(INSERT_ANALYSES_SQL if INCLUDES_PAGES else "")


def time_searches(workspace: Workspace) -> dict[str, int]:
    search = Search(workspace, lambda query: ("", np.ones(768, np.float32)))
    filters = {
        "commonest_word": Filter(query="w0"),
        "rare_word": Filter(query="w9000"),
        "two_words": Filter(query="w3 w40"),
        "phrase": Filter(query='"w1 w2"'),
        "like": Filter(like=7),
        "meaning": Filter(query="anything", by="meaning"),
    }

    def search_first_page(meme_filter: Filter) -> None:
        search.page(meme_filter, 0, VisibilityPolicy("second"))

    return {
        name: round(measure_median_ms(search_first_page, [meme_filter] * (3 if name == "meaning" else 15)))
        for name, meme_filter in filters.items()
    }


def time_pages(workspace: Workspace) -> dict[str, int]:
    with run_memedesk(workspace.directory) as (url, _), launch_chromium() as page:
        page.goto(url)
        page.wait_for_selector(MISSING_WEIGHTS_SELECTOR)
        return {
            name: time_view_load(page, name, selector) for name, selector in RESEARCH_VIEW_SELECTORS.items()
        }


def main() -> None:
    with TemporaryDirectory() as temporary_directory:
        disable_models(Path(temporary_directory))
        populate_workspace(workspace := Workspace(Path(temporary_directory, "workspace")))
        metrics = {"rows": ROW_COUNT, "search_ms": time_searches(workspace)}
        print(json.dumps(metrics | ({"page_ms": time_pages(workspace)} if INCLUDES_PAGES else {})))


if __name__ == "__main__":
    main()
