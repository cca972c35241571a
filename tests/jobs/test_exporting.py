"""Exports in each format, and their import into another workspace."""

import csv
import json
from xml.etree import ElementTree

import pandas as pd
import pytest
from helpers import (
    complete_pending_analyses,
    read_jsonl,
    submit_decision,
    undo_decision,
    write_image,
    write_jsonl,
)
from memedesk.core import MemeDeskError
from memedesk.core.domain.meme import Labels
from memedesk.jobs.exporting import Exporter
from memedesk.jobs.importing import import_paths
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.workspace import Workspace

HARM_COLUMNS, ALL_LABEL_COLUMNS = (
    ("label", "intensity", "target"),
    ("label", "intensity", "target", "entities"),
)
ROWS = [
    {
        "id": "-007",
        "image": "red.png",
        "text": '=SUM(A1)\n"é";\u2028🐌',
        "labels": ["very harmful", "society"],
        "villain": ["@a; b"],
        "hero": ["🐌 snail"],
        "flag_reason": "+1",
    },
    {"id": "NA", "image": "blue.heic", "text": "NA", "label": 0, "other": ["hen"]},
]


@pytest.fixture
def populated_workspace(workspace, tmp_path):
    write_image(tmp_path / "red.png")
    write_image(tmp_path / "blue.heic", "blue", (64, 64))
    assert import_paths(workspace, [write_jsonl(tmp_path / "m.jsonl", ROWS)]).added_count == 2
    return workspace


def run_export(workspace, export_format, output_path, **scope):
    exporter = Exporter(workspace, export_format, ExportScope(**scope))
    exporter.write(output_path)
    return exporter


@pytest.fixture
def undone_decision(populated_workspace):
    complete_pending_analyses(populated_workspace)
    submit_decision(populated_workspace, 2, Labels("harmful", roles={"snails": "villain"}), prediction_id=2)
    undo_decision(populated_workspace)


@pytest.mark.parametrize(
    ("export_format", "name", "preserved_columns"),
    [
        *(
            (export_format, f"out.{export_format}", (*ALL_LABEL_COLUMNS, "stored_image"))
            for export_format in ("jsonl", "csv", "parquet")
        ),
        ("harmeme", "out", HARM_COLUMNS),
        ("hvvmemes", "out", ("entities",)),
        ("hateful-memes", "out.zip", ("label",)),
        ("imagefolder", "out", ALL_LABEL_COLUMNS),
        ("label-studio", "out.zip", ALL_LABEL_COLUMNS),
    ],
)
def test_export_round_trips_through_import(
    populated_workspace, tmp_path, export_format, name, preserved_columns
):
    run_export(populated_workspace, export_format, tmp_path / name)
    other_workspace = Workspace(tmp_path / "other")
    report = import_paths(other_workspace, [tmp_path / name])
    assert (report.added_count, report.rejected, report.warnings) == (2, [], [])
    for before, after in zip(
        export_records(populated_workspace), export_records(other_workspace), strict=True
    ):
        assert [after[column] for column in ("id", "text", *preserved_columns)] == [
            before[column] for column in ("id", "text", *preserved_columns)
        ]
        assert after["extra"].get("label_source") == "imported"
        assert "stored_image" not in preserved_columns or before["extra"].items() <= after["extra"].items()


def test_csv_export_has_no_formula_cell(populated_workspace, tmp_path):
    run_export(populated_workspace, "csv", tmp_path / "out.csv")
    with (tmp_path / "out.csv").open(encoding="utf-8-sig", newline="") as file:
        assert not any(cell.startswith(tuple("=+-@")) for cells in csv.reader(file) for cell in cells)


@pytest.mark.models  # The datasets library imports torch.
def test_imagefolder_export_loads_in_the_datasets_library(populated_workspace, tmp_path):
    run_export(populated_workspace, "imagefolder", tmp_path / "out")
    from datasets import load_dataset

    dataset = load_dataset(
        "imagefolder", data_dir=str(tmp_path / "out"), cache_dir=str(tmp_path / "cache"), split="train"
    )
    assert [(row["id"], row["label"], row["image"].size) for row in dataset] == [
        ("-007", "harmful", (40, 30)),
        ("NA", "not harmful", (64, 64)),
    ]


def test_label_studio_export_matches_its_config(populated_workspace, tmp_path):
    run_export(populated_workspace, "label-studio", tmp_path / "out")
    controls = {tag.get("name"): tag for tag in ElementTree.parse(tmp_path / "out/config.xml").getroot()}
    task = json.loads((tmp_path / "out/tasks.json").read_bytes())[0]
    assert all(tag.get("value")[1:] in task["data"] for tag in controls.values() if tag.get("value"))
    for result in task["annotations"][0]["result"]:
        control, value = controls[result["from_name"]], result["value"]
        assert control.get("toName") == result["to_name"]
        assert value[result["type"]][0] in [option.get("value") for option in control]
        assert "text" not in value or task["data"]["names"][value["start"] : value["end"]] == value["text"]


def test_layout_export_omits_memes_without_required_labels(populated_workspace, tmp_path):
    submit_decision(populated_workspace, 2, Labels("harmful"))
    assert run_export(populated_workspace, "harmeme", tmp_path / "out").summary.endswith(
        "a verdict or an intensity: 1."
    )


def test_layout_export_does_not_overwrite_a_directory(populated_workspace, tmp_path):
    run_export(populated_workspace, "harmeme", tmp_path / "out")
    with pytest.raises(MemeDeskError, match="never overwritten"):
        run_export(populated_workspace, "hvvmemes", tmp_path / "out")


def test_history_export_lists_decisions_and_undos(populated_workspace, undone_decision, tmp_path):
    run_export(populated_workspace, "jsonl", tmp_path / "history.jsonl", selection="history")
    decision, undo = read_jsonl(tmp_path / "history.jsonl")
    assert (decision["id"], decision["model_seen"], undo["undoes"]) == ("NA", "v1", decision["decision"])
    assert {field["field"]: field["status"] for field in decision["fields"]} == {
        "harm": "accepted",
        "intensity": "unset",
        "target": "unset",
        "role:snails": "accepted",
        "role:gardener": "changed",
    }


def test_history_export_writes_parquet(populated_workspace, undone_decision, tmp_path):
    run_export(populated_workspace, "parquet", tmp_path / "history.parquet", selection="history")
    assert pd.read_parquet(tmp_path / "history.parquet")["kind"].tolist() == ["decide", "undo"]


def test_export_scope_filters_on_the_final_label(populated_workspace, undone_decision):
    for scope, expected_ids in (
        (ExportScope(label="harmful"), ["-007"]),
        (ExportScope(entity="HEN"), ["NA"]),
        (ExportScope(batch=2), []),
    ):
        assert [row["id"] for row in export_records(populated_workspace, scope)] == expected_ids


def test_table_export_resolves_images_in_the_source_workspace(populated_workspace, tmp_path):
    run_export(populated_workspace, "csv", tmp_path / "elsewhere/out.csv")
    assert (
        import_paths(
            Workspace(tmp_path / "other"), [tmp_path / "elsewhere/out.csv"], populated_workspace.directory
        ).added_count
        == 2
    )
