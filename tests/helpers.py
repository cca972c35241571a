"""Sample data, fake predictions and process launchers for all tests."""

import gzip
import json
import os
import re
import subprocess
import sys
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path
from uuid import uuid4

import httpx
import numpy as np
from memedesk.assets import ASSETS
from memedesk.core.domain.enums import DecisionKind, EntityRole, Intensity, NodeKind, Target, Verdict
from memedesk.core.domain.explanation import EMPTY_EXPLANATION, ConceptNode, Explanation
from memedesk.core.domain.meme import PROVISIONAL_SUFFIX, ROLES, EntityPrediction, HarmPrediction, Prediction
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.jobs.importing import import_paths
from memedesk.store.analysis.embeddings import save_embeddings
from memedesk.store.analysis.predictions import add_prediction
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.review.decisions import DecisionRequest, record_decision
from memedesk.store.review.queue import ReviewQueue, claim_next_meme
from memedesk.store.review.undo import undo_last_decision
from PIL import Image

MEMEDESK_EXECUTABLE = str(Path(sys.executable).with_name("memedesk"))
DEMO_DIRECTORY = ASSETS / "demo"
SHARED_DATA_DIRECTORY = Path(__file__).parents[2] / "shared" / "data"
MAIN_WITHOUT_WORKER_SCRIPT = """
from unittest.mock import patch
from memedesk.ui.cli.app import main
with patch("memedesk.jobs.supervisor.WORKER_START_DELAY_SECONDS", 86_400):
    main()
"""


def format_conceptnet_line(relation, start, end, details="{}"):
    return f"/a/[/r/{relation}/,{start}/,{end}/]\t/r/{relation}\t{start}\t{end}\t{details}\n"


def write_conceptnet_dump(path):
    """Write the starter graph's edges in the layout of ConceptNet's dump."""
    rows = [line.split("\t") for line in (ASSETS / "starter-graph.tsv").read_text().splitlines()[1:]]
    text = "".join(
        format_conceptnet_line(relation, f"/c/en/{start}", f"/c/en/{end}") for relation, start, end in rows
    )
    path.write_bytes(gzip.compress(text.encode()))
    return path


def write_image(path, color="red", size=(40, 30)):
    path.parent.mkdir(parents=True, exist_ok=True)
    Image.new("RGB", size, color).save(path)
    return path


def write_jsonl(path, rows):
    path.write_text("".join(json.dumps(row) + "\n" for row in rows))
    return path


def read_jsonl(path):
    return [json.loads(line) for line in path.read_text("utf-8").splitlines()]


def build_fake_analysis(
    text="snails ate it", graph="starter graph", entities=("snails", "gardener"), probability=0.9, model="v1"
):
    role_probabilities = dict(zip(ROLES, (0.1, 0.6, 0.1, 0.2), strict=True))
    harm = HarmPrediction(Verdict.HARMFUL, probability, Intensity.SOMEWHAT_HARMFUL, Target.COMMUNITY)
    if probability < 0.5:
        harm = HarmPrediction(Verdict.NOT_HARMFUL, probability, None, None)
    prediction = Prediction(
        text,
        "a snail",
        "a captioner",
        graph,
        model,
        False,
        harm,
        [EntityPrediction(name, EntityRole.VILLAIN, role_probabilities) for name in entities],
    )
    nodes = [
        ConceptNode("this meme", NodeKind.CONTEXT, 1, 0.1),
        *(ConceptNode(name, NodeKind.TEXT, 0.5, 0.2, [0]) for name in entities),
    ]
    totals = {"picture": 1.0, "words": 0.5, "knowledge": -0.1}
    word_weights = [0.4] * len(text.split())
    return prediction, Explanation(
        totals, [[0.5, 0], [0, -0.5]], word_weights, [None, 0.1], nodes, [(1, "IsA", 2)]
    )


def build_provisional_analysis():
    prediction, _ = build_fake_analysis(graph="none", entities=(), probability=0.6)
    prediction = replace(prediction, model="v1" + PROVISIONAL_SUFFIX, caption="", captioner=None)
    return prediction, EMPTY_EXPLANATION


def build_fake_embeddings(cluster, noise=0.0, seed=0):
    """Return unit vectors around the centroid of `cluster`, with `noise` as the standard deviation."""
    vectors = np.random.default_rng(cluster).normal(size=(2, 768))
    vectors += noise * np.random.default_rng([cluster, seed + 1]).normal(size=(2, 768))
    return Embeddings("an encoder", *vectors / np.linalg.norm(vectors, axis=1, keepdims=True))


def complete_pending_analyses(workspace, build_embeddings=lambda meme_id: None, **options):
    """Complete every queued meme with `build_fake_analysis(**options)`."""
    analysis_queue = AnalysisQueue(workspace)
    with analysis_queue.claim_batch(1000) as batch:
        for meme_id in batch:
            analysis_queue.complete_meme(meme_id, *build_fake_analysis(**options), build_embeddings(meme_id))


def store_analysis(workspace, meme_id, prediction, explanation, embeddings=None):
    """Store a result without a lease. The meme's analysis state does not change."""
    with workspace.begin_write(durable=False) as connection:
        add_prediction(connection, meme_id, prediction, explanation)
        if embeddings:
            save_embeddings(connection, meme_id, embeddings)


def import_red_and_blue_memes(workspace, directory, meme_count=40):
    """Red images are harmful, and the fox is the villain. The last two memes are duplicates."""
    rows = [
        {
            "id": f"m{index}",
            "image": str(
                write_image(
                    directory / f"{index}.png", (250 - index, 0, 0) if index % 2 else (0, 0, 250 - index)
                )
            ),
            "text": f"<b>{index}</b> hen and fox",
            "caption": "A garden.",
            "label": index % 2,
            "other": ["a hen"],
            "villain": ["fox"],
        }
        for index in range(meme_count - 1)
    ]
    import_paths(workspace, [write_jsonl(directory / "m.jsonl", [*rows, rows[-1] | {"id": "copy"}])])


def submit_decision(
    workspace, meme_id, labels, reviewer="first", kind=DecisionKind.DECIDE, prediction_id=None, **fields
):
    return record_decision(
        workspace,
        reviewer,
        DecisionRequest(uuid4().hex, meme_id, kind, labels, prediction_id, 1000, **fields),
    )


def undo_decision(workspace, reviewer="first", token=None):
    return undo_last_decision(
        workspace, reviewer, token or uuid4().hex, demo=False, authorize=lambda kind: None
    )


def get_queue_order(workspace, reviewer="first", **queue_options):
    return [
        meme_id for meme_id, _ in claim_next_meme(workspace, reviewer, ReviewQueue(**queue_options), 1000)
    ]


def run_cli(*arguments, **environment):
    command = [MEMEDESK_EXECUTABLE, *map(str, arguments)]
    return subprocess.run(command, env=os.environ | environment, capture_output=True, text=True, timeout=900)


def build_environment_without_models(directory):
    """Return the variables that point the weights and the ConceptNet dump at a missing path."""
    return dict.fromkeys(("MEMEDESK_WEIGHTS", "MEMEDESK_CONCEPTNET"), str(directory / "absent"))


@contextmanager
def run_server(workspace_directory, *arguments, has_worker=False, **environment):
    """Run `memedesk serve`, and yield its URL, which has the launch token unless there are accounts.

    Args:
        has_worker: If False, the worker, which imports torch, never starts, and no model or dump exists.
    """
    command = [MEMEDESK_EXECUTABLE]
    if not has_worker:
        command = [sys.executable, "-c", MAIN_WITHOUT_WORKER_SCRIPT]
        environment = build_environment_without_models(workspace_directory) | environment
    command += ["serve", "--port", "0", "--workspace", str(workspace_directory), *arguments]
    with subprocess.Popen(command, env=os.environ | environment, stdout=subprocess.PIPE, text=True) as server:
        try:
            yield re.search(r"https?://\S+", server.stdout.readline())[0]
        finally:
            server.terminate()


def get_origin(url):
    return re.match(r"https?://[^/]+", url)[0]


@contextmanager
def connect_client(url):
    """Yield an HTTP client that has opened `url`, and so holds the cookie for its launch token."""
    with httpx.Client(base_url=get_origin(url), timeout=60, trust_env=False) as client:
        client.get(url)
        yield client
