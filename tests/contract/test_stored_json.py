"""The JSON that a workspace stores. Each test compares the stored text with a literal, and then loads it.

Every value differs from its field's default, because a renamed field would otherwise load as equal.
"""

import json
import sqlite3
import zlib
from contextlib import closing
from pathlib import Path

import pytest
from helpers import complete_pending_analyses, import_red_and_blue_memes, write_image, write_jsonl
from memedesk.core.domain.enums import EntityRole, Intensity, NodeKind, Target, Verdict
from memedesk.core.domain.explanation import ConceptNode, Explanation
from memedesk.core.domain.meme import EntityPrediction, HarmPrediction, Prediction
from memedesk.core.domain.policy import Policy
from memedesk.core.progress import ignore_progress
from memedesk.core.weights.versions import Promotion, read_promotions, write_promotions
from memedesk.jobs.importing import import_paths
from memedesk.store.accounts.preferences import Preferences, load_preferences, save_preferences
from memedesk.store.analysis.predictions import add_prediction, find_prediction
from memedesk.store.analysis.scheduling import schedule_for_reviewers
from memedesk.store.filters import Filter, load_filter, save_filter
from memedesk.store.review.policies import load_policy, save_policy
from memedesk.store.review.queue import ReviewQueue, claim_next_meme
from memedesk.store.versions.holdout import load_labelled_memes
from memedesk.store.versions.jobs import get_latest_job, run_model_job
from memedesk.store.versions.registry import EpochLoss, Version, add_version, load_version
from memedesk.store.versions.transfer import export_version, read_version

TIMESTAMP = "2026-01-02T03:04:05.678+00:00"
LOSS = EpochLoss(task="roles", epoch=2, training=0.5, held_out=0.75)
LOSS_JSON = {"task": "roles", "epoch": 2, "training": 0.5, "held_out": 0.75}
VERSION = Version(
    id="9a129038d9a0",
    origin="retrained",
    parent="0123456789ab",
    author="first",
    created_at=TIMESTAMP,
    config={"harm": {"format": 4}},
    learnt={"harm": 20},
    losses=[LOSS],
    figures={"Harm AUC": 75.0},
)
VERSION_JSON = {
    "id": "9a129038d9a0",
    "origin": "retrained",
    "parent": "0123456789ab",
    "author": "first",
    "created_at": TIMESTAMP,
    "config": {"harm": {"format": 4}},
    "learnt": {"harm": 20},
    "losses": [LOSS_JSON],
    "figures": {"Harm AUC": 75.0},
}


def execute_sql(statement):
    with closing(sqlite3.connect("workspace/memedesk.sqlite", autocommit=True)) as connection:
        return connection.execute(statement).fetchall()


def read_stored_json(table, column):
    ((text,),) = execute_sql(f"SELECT {column} FROM {table} LIMIT 1")
    return json.loads(zlib.decompress(text) if isinstance(text, bytes) else text)


@pytest.fixture
def stored_version(workspace, tmp_path):
    Path("weights/harm").mkdir(parents=True)
    Path("weights/harm/config.json").write_text('{"format": 4}')
    Path("weights/harm/model.safetensors").write_bytes(b"weights")
    row = {
        "image": write_image(Path("red.png")).name,
        "text": "1",
        "labels": ["very harmful", "society"],
        "hero": "hen",
    }
    import_paths(workspace, [write_jsonl(tmp_path / "memes.jsonl", [row])])
    add_version(workspace, VERSION, Path("weights"), load_labelled_memes(workspace))


def test_prediction_and_explanation_keys(workspace, tmp_path):
    probabilities = {"hero": 0.1, "villain": 0.6, "victim": 0.1, "other": 0.2}
    prediction = Prediction(
        text="snails",
        caption="A snail.",
        captioner="llava",
        graph="starter graph",
        model="v1",
        unfamiliar=True,
        harm=HarmPrediction(
            label=Verdict("harmful"),
            probability=0.9,
            intensity=Intensity("very harmful"),
            target=Target("society"),
        ),
        entities=[
            EntityPrediction(
                name="snails",
                role=EntityRole("villain"),
                probabilities={EntityRole(role): value for role, value in probabilities.items()},
            )
        ],
        pictured="A Mayor",
    )
    node = ConceptNode(
        concept="snail", kind=NodeKind("text"), relevance=0.5, weight=0.25, text_words=[0], caption_words=[1]
    )
    explanation = Explanation(
        totals={"picture": 1.0},
        heat_map=[[0.5]],
        text=[0.25],
        caption=[None, 0.75],
        nodes=[node],
        links=[(0, "IsA", 0)],
        name="snails",
    )
    import_red_and_blue_memes(workspace, tmp_path, meme_count=2)
    with workspace.begin_write() as connection:
        add_prediction(connection, 1, prediction, explanation)
    assert read_stored_json("predictions", "result") == {
        "text": "snails",
        "caption": "A snail.",
        "captioner": "llava",
        "graph": "starter graph",
        "model": "v1",
        "unfamiliar": True,
        "harm": {"label": "harmful", "probability": 0.9, "intensity": "very harmful", "target": "society"},
        "entities": [{"name": "snails", "role": "villain", "probabilities": probabilities}],
        "pictured": "A Mayor",
    }
    assert read_stored_json("predictions", "explanation") == {
        "totals": {"picture": 1.0},
        "heat_map": [[0.5]],
        "text": [0.25],
        "caption": [None, 0.75],
        "nodes": [
            {
                "concept": "snail",
                "kind": "text",
                "relevance": 0.5,
                "weight": 0.25,
                "text_words": [0],
                "caption_words": [1],
            }
        ],
        "links": [[0, "IsA", 0]],
        "name": "snails",
    }
    with workspace.begin_read() as connection:
        stored = find_prediction(connection, 1)
    assert (stored.prediction, stored.explanation) == (prediction, explanation)


def test_policy_keys(workspace):
    body = {
        "guidelines": "Be fair.",
        "reasons": ["slur"],
        "actions": ["hide"],
        "second_review_percent": 12.5,
        "lease_minutes": 7,
        "blind": True,
        "figures": ["A Mayor"],
    }
    save_policy(workspace, "lead", **body)
    assert read_stored_json("policies", "body") == body
    assert load_policy(workspace) == Policy(version=1, **body)


def test_preference_keys(workspace):
    body = {
        "reveal": "key",
        "grey": True,
        "theme": "dark",
        "break_minutes": 45,
        "blind": True,
        "order": "uncertain",
    }
    save_preferences(workspace, "first", Preferences(**body))
    assert read_stored_json("preferences", "body") == body
    assert load_preferences(workspace, "first") == Preferences(**body)


def test_saved_filter_keys(workspace):
    body = {
        "query": "snails",
        "by": "meaning",
        "like": 3,
        "only": [1, 2],
        "title": "Mistakes",
        "demo": True,
        "batch": 4,
        "split": "hold-out",
        "verdict": "harmful",
        "least_confidence": 55,
        "most_confidence": 95,
        "label": "not harmful",
        "entity": "fox",
        "role": "villain",
        "reviewer": "first",
        "tag": "sarcasm",
    }
    save_filter(workspace, "mine", Filter(**body))
    assert read_stored_json("saved_filters", "body") == body
    assert load_filter(workspace, "mine") == Filter(**body)


def test_claim_queue_keys(workspace, tmp_path):
    """Memes 1 to 6 each fail one condition of the queue, and meme 8 precedes 7 only in its order."""
    rows = [
        {
            "id": index,
            "image": write_image(Path("red.png")).name,
            "flag_reason": "other" if index == 1 else "report",
        }
        for index in range(1, 9)
    ]
    import_paths(workspace, [write_jsonl(tmp_path / "memes.jsonl", rows)])
    import_paths(workspace, [write_jsonl(tmp_path / "second.jsonl", [rows[1] | {"id": 9}])])
    complete_pending_analyses(workspace)
    execute_sql(
        "UPDATE memes SET analysis = 'stale', demo = id != 2, review = iif(id = 3, 'open', 'escalated')"
    )
    execute_sql("UPDATE memes SET verdict = 'not harmful' WHERE id = 4")
    execute_sql("UPDATE memes SET batch_id = 2 WHERE id = 5")
    execute_sql("DELETE FROM mentions WHERE meme_id = 6")
    execute_sql("UPDATE memes SET probability = 0.99 WHERE id = 8")
    queue = ReviewQueue(
        demo=True, escalated=True, order="harmful", batch=1, flag="report", verdict="harmful", entity="snails"
    )
    claim_next_meme(workspace, "first", queue, 1)
    assert read_stored_json("claims", "queue") == {
        "demo": True,
        "escalated": True,
        "order": "harmful",
        "batch": 1,
        "flag": "report",
        "verdict": "harmful",
        "entity": "snails",
    }
    with workspace.begin_read() as connection:
        assert schedule_for_reviewers(connection, 10).meme_ids == [8, 7]


def test_version_record_keys(workspace, stored_version):
    assert read_stored_json("versions", "record") == VERSION_JSON
    assert load_version(workspace, VERSION.id) == VERSION
    assert read_stored_json("version_memes", "labels") == {
        "harm": "harmful",
        "intensity": "very harmful",
        "target": "society",
        "roles": {"hen": "hero"},
    }


def test_version_file_keys(workspace, stored_version):
    ((image_name,),) = execute_sql("SELECT picture FROM memes")
    export_version(workspace, VERSION.id, Path("exported"))
    stored = json.loads(Path("exported/version.json").read_bytes())
    assert stored == {"version": VERSION_JSON, "trained_pictures": [image_name]}
    loaded = read_version(Path("exported"), ["harm"], Path("imported"))
    assert (loaded.version, loaded.trained_pictures) == (VERSION, [image_name])


def test_model_job_loss_keys(workspace):
    with run_model_job(workspace, "first", ignore_progress) as job:
        job.losses.append(LOSS)
    assert read_stored_json("model_jobs", "losses") == [LOSS_JSON]
    assert get_latest_job(workspace).losses == [LOSS]


def test_promotions_file_keys(workspace):
    promotions = [Promotion(version="0123456789ab", author="first", created_at=TIMESTAMP)]
    write_promotions(Path("workspace"), promotions)
    assert json.loads(Path("workspace/models/promotions.json").read_bytes()) == [
        {"version": "0123456789ab", "author": "first", "created_at": TIMESTAMP}
    ]
    assert read_promotions(Path("workspace")) == promotions
