"""The columns that import reads and that export writes."""

import json
from pathlib import Path

import pandas as pd
import pytest
from command_runner import invoke_command
from documentation import find_code_blocks, find_table_keys, find_undocumented
from helpers import complete_pending_analyses, read_jsonl, submit_decision, write_image, write_jsonl
from memedesk.core.domain.meme import Labels
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.review.policies import save_policy

IMPORT_COLUMNS = (
    "image id text caption label intensity target entities hero villain victim other flag_reason".split()
)
IMAGE_ALIASES = "img file_name filename image_path image_name picture file".split()
TEXT_ALIASES = "ocr ocr_text meme_text".split()
EXPORT_COLUMNS = """id image text caption label intensity target entities label_source corrected reviewers
    decided_at model_seen predicted_label predicted_probability model captioner graph stored_image extra
    action reasons notes guidelines_version copy_group provisional""".split()
HISTORY_COLUMNS = """decision id image kind reviewer decided_at model_seen duration_ms undoes fields action
    reason note guidelines_version covered_by""".split()
PROVENANCE_COLUMNS = "label_source reviewers model_seen action reasons notes guidelines_version".split()
READERS = {
    "jsonl": lambda path: pd.DataFrame(read_jsonl(path)),
    "csv": pd.read_csv,
    "parquet": pd.read_parquet,
}


def import_rows(rows):
    write_image(Path("red.png"))
    invoke_command("import", write_jsonl(Path("memes.jsonl"), rows))


def export_rows(*options):
    invoke_command("export", "--out", "labels.jsonl", *options)
    return read_jsonl(Path("labels.jsonl"))


@pytest.fixture
def decided_workspace(workspace):
    import_rows([{"id": "007", "image": "red.png", "text": "snails", "label": 0, "source": "forum"}])
    complete_pending_analyses(workspace, entities=("snails",))
    group_duplicates(workspace)
    policy_version = save_policy(workspace, "lead", reasons=["slur"])
    answer = Labels("harmful", "very harmful", "community", {"snails": "victim"})
    details = {"action": "remove", "reason": "slur", "note": "Clear.", "policy_version": policy_version}
    submit_decision(workspace, 1, answer, prediction_id=1, **details)
    return workspace


def test_import_reads_every_column(workspace):
    scalars = {
        "id": "007",
        "image": "red.png",
        "text": "Snails ate it",
        "caption": "A snail.",
        "label": "harmful",
        "intensity": "somewhat harmful",
        "target": "organization",
    }
    roles = {"hero": "hen", "villain": "fox", "victim": "lettuce", "other": "garden"}
    row = scalars | roles | {"entities": [{"name": "snails", "role": "villain"}], "flag_reason": "report"}
    assert set(row) == set(IMPORT_COLUMNS)
    import_rows([row])
    (exported,) = export_rows()
    assert {name: exported[name] for name in scalars} == scalars
    assert {entity["name"]: entity["role"] for entity in exported["entities"]} == {
        name: role for role, name in [*roles.items(), ("villain", "snails")]
    }
    assert exported["extra"] == {"flag_reason": "report"}


def test_import_reads_every_column_alias(workspace):
    rows = [{"id": alias, alias: "red.png", "text": "words", "labels": 1} for alias in IMAGE_ALIASES]
    rows += [{"id": alias, "image": "red.png", alias: "words", "labels": 1} for alias in TEXT_ALIASES]
    import_rows(rows)
    exported = [(row["id"], row["image"], row["text"], row["label"]) for row in export_rows()]
    assert exported == [(alias, "red.png", "words", "harmful") for alias in IMAGE_ALIASES + TEXT_ALIASES]


def test_import_reads_every_label_spelling(workspace):
    expected = dict.fromkeys(["harmful", "hateful", "1", "true", "yes"], "harmful") | dict.fromkeys(
        ["not harmful", "not hateful", "non-hateful", "harmless", "0", "false", "no"], "not harmful"
    )
    import_rows([{"id": spelling, "image": "red.png", "label": spelling} for spelling in expected])
    assert {row["id"]: row["label"] for row in export_rows()} == expected


def test_documented_csv_examples_import(workspace):
    write_image(Path("snails.png"))
    for index, source in enumerate(find_code_blocks("csv").values()):
        Path(f"{index}.csv").write_text(source, "utf-8")
        invoke_command("import", f"{index}.csv")
    assert export_rows("--all")


@pytest.mark.parametrize("table_format", READERS)
@pytest.mark.parametrize(("option", "expected"), [("--all", EXPORT_COLUMNS), ("--history", HISTORY_COLUMNS)])
def test_table_has_the_pinned_columns(decided_workspace, table_format, option, expected):
    invoke_command("export", "--format", table_format, "--out", "table", option)
    assert list(READERS[table_format](Path("table")).columns) == expected


def test_export_columns_hold_the_documented_values(decided_workspace):
    (row,) = export_rows()
    assert Path("workspace", row.pop("stored_image")).read_bytes() == Path("red.png").read_bytes()
    assert pd.Timestamp(row.pop("decided_at")).tzname() == "UTC"
    assert row == {
        "id": "007",
        "image": "red.png",
        "text": "snails",
        "caption": "a snail",
        "label": "harmful",
        "intensity": "very harmful",
        "target": "community",
        "entities": [{"name": "snails", "role": "victim", "source": "decided"}],
        "label_source": "decided",
        "corrected": {"prediction": ["intensity", "role:snails"], "imported": ["harm"]},
        "reviewers": ["first"],
        "model_seen": "v1",
        "predicted_label": "harmful",
        "predicted_probability": 0.9,
        "model": "v1",
        "captioner": "a captioner",
        "graph": "starter graph",
        "extra": {"source": "forum"},
        "action": "remove",
        "reasons": ["slur"],
        "notes": ["Clear."],
        "guidelines_version": 1,
        "copy_group": 1,
        "provisional": False,
    }


def test_history_columns_hold_the_documented_values(decided_workspace):
    (row,) = export_rows("--history")
    names = "kind", "reviewer", "duration_ms", "action", "reason", "note", "guidelines_version"
    assert [row[name] for name in names] == ["decide", "first", 1000, "remove", "slur", "Clear.", 1]
    assert {"field": "harm", "entity": None, "status": "accepted", "value": "harmful"} in row["fields"]
    assert {"field": "role:snails", "entity": "snails", "status": "changed", "value": "victim"} in row[
        "fields"
    ]


@pytest.mark.parametrize(
    ("layout", "manifest", "image_directory", "columns"),
    [
        ("harmeme", "train.jsonl", "images", "id image labels text"),
        ("hvvmemes", "train.jsonl", "images", "id OCR image hero villain victim other"),
        ("hateful-memes", "train.jsonl", "img", "id img label text"),
        ("imagefolder", "train/metadata.parquet", "train", "file_name id text label entities"),
    ],
)
def test_dataset_layout_has_the_documented_files(
    decided_workspace, layout, manifest, image_directory, columns
):
    invoke_command("export", "--format", layout, "--out", "dataset")
    path = Path("dataset", manifest)
    assert set(READERS[path.suffix[1:]](path).columns) >= {*columns.split(), *PROVENANCE_COLUMNS}
    assert len(list(Path("dataset", image_directory).glob("*.png"))) == 1
    invoke_command("import", "dataset", "--workspace", "second")
    assert [row["id"] for row in export_rows("--workspace", "second")] == ["007"]


def test_label_studio_layout_has_the_documented_files(decided_workspace):
    invoke_command("export", "--format", "label-studio", "--out", "dataset")
    assert {path.name for path in Path("dataset").iterdir()} == {"tasks.json", "config.xml", "images"}
    (task,) = json.loads(Path("dataset", "tasks.json").read_bytes())
    assert set(task["data"]) >= set(PROVENANCE_COLUMNS)


def test_documented_columns_and_formats_exist():
    assert find_table_keys("flag_reason") <= set(IMPORT_COLUMNS)
    assert find_table_keys("predicted_probability") <= set(EXPORT_COLUMNS)
    assert find_table_keys("hateful-memes") <= {
        *READERS,
        "harmeme",
        "hvvmemes",
        "hateful-memes",
        "imagefolder",
        "label-studio",
    }


def test_columns_are_documented():
    assert find_undocumented([*IMPORT_COLUMNS, *IMAGE_ALIASES, *TEXT_ALIASES, *EXPORT_COLUMNS]) == []
