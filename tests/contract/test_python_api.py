"""The documented Python names that need no model."""

import subprocess
import sys
from pathlib import Path

import pandas as pd
import pytest
from command_runner import invoke_command
from documentation import find_code_blocks, find_undocumented, run_example_containing
from helpers import (
    build_fake_embeddings,
    complete_pending_analyses,
    import_red_and_blue_memes,
    write_image,
    write_jsonl,
)
from memedesk.core import KnownNames, Meme
from memedesk.explain import Change
from memedesk.store.filters import Filter
from memedesk.store.search.engine import Search
from memedesk.store.workspace import Workspace
from memedesk.training.failures import Failures, Sample

VERDICT_COLUMNS = (
    "verdict probability copy_group split version provisional exposure label source wrong confidence"
)
METHOD_COLUMNS = {
    "figures": "figure memes value low high",
    "mistakes": VERDICT_COLUMNS,
    "casting": "entity hero villain victim other memes usual share low labelled labelled_share",
    "thresholds": "threshold flagged caught missed false_alarms recall precision false_alarm_rate",
    "reliability": "memes probability harmful share low high",
    "embedding_map": f"x y {VERDICT_COLUMNS}",
    "label_errors": f"{VERDICT_COLUMNS} copy_differs similar_differ",
    "split_leaks": "copy_group split label",
}


@pytest.fixture(scope="module")
def analysed_directory(tmp_path_factory):
    """The directory of a workspace with 40 labelled memes, all predicted harmful, and no model version."""
    directory = tmp_path_factory.mktemp("analysed")
    workspace = Workspace(directory / "workspace")
    import_red_and_blue_memes(workspace, directory)
    complete_pending_analyses(workspace, build_fake_embeddings, entities=("fox",))
    return directory / "workspace"


@pytest.fixture(scope="module")
def failures(analysed_directory):
    return Failures(Workspace.existing(analysed_directory), Sample(exposure="unseen", labels="any"))


@pytest.mark.parametrize("method", METHOD_COLUMNS)
def test_failures_method_returns_the_pinned_columns(failures, method):
    assert list(getattr(failures, method)().columns) == METHOD_COLUMNS[method].split()


def test_failures_rows_have_the_pinned_columns(failures):
    assert (failures.verdicts.index.name, list(failures.verdicts.columns)) == ("id", VERDICT_COLUMNS.split())
    assert list(failures.roles.columns) == ["id", "entity", "role", "label"]
    assert list(failures.figures().figure) == ["Error", "Recall", "Precision", "AUC"]


def test_confusion_matrices_have_the_pinned_axes(failures):
    harm, roles = failures.harm_confusion(), failures.role_confusion()
    assert (harm.index.name, harm.columns.name) == ("label", "model")
    assert harm.to_dict() == {
        "harmful": {"harmful": 19, "not harmful": 21},
        "not harmful": {"harmful": 0, "not harmful": 0},
    }
    assert list(roles.index) == ["hero", "villain", "victim", "other", "removed"]
    assert list(roles.columns) == ["hero", "villain", "victim", "other", "not listed"]


@pytest.mark.parametrize("grouping", ["entity", "concept", "target", "length", "cluster", "tag"])
def test_slices_have_the_pinned_columns(failures, grouping):
    assert (
        list(failures.slices(grouping).columns)
        == "slice memes errors missed false_alarms error low high".split()
    )


@pytest.mark.parametrize(
    ("exposure", "labels", "row_count"),
    [("unseen", "imported", 40), ("unseen", "reviewed", 0), ("train split", "any", 0), ("trained", "any", 0)],
)
def test_sample_selects_rows(analysed_directory, exposure, labels, row_count):
    sample = Sample(exposure=exposure, labels=labels)
    assert len(Failures(Workspace.existing(analysed_directory), sample).verdicts) == row_count


def test_search_page_has_the_pinned_columns(analysed_directory):
    table = pd.DataFrame(Search(Workspace.existing(analysed_directory)).page(Filter(only=[3, 1])).memes)
    assert list(table.id) == [3, 1]
    assert (
        list(table.columns)
        == "id name picture text verdict probability provisional label label_source tags".split()
    )


def test_value_types_take_the_documented_fields():
    meme = {"image": "a.png", "text": "words", "caption": "A snail.", "entities": ["snails"]}
    change = {"text": "a", "caption": "b", "swap": ("c", "d"), "masks": ((0, 0, 1, 0.2),), "dropped": ("e",)}
    for value_type, fields in (
        (Meme, meme),
        (Change, change),
        (KnownNames, {"figures": ["a"], "added": ["b"]}),
    ):
        value = value_type(**fields)
        assert {name: getattr(value, name) for name in fields} == fields
    assert Meme(*meme.values()) == Meme(**meme)


def test_python_names_are_documented():
    names = (
        "Analyzer Meme KnownNames known Attributor Change explain what_if why Failures Sample harm_confusion"
    )
    assert find_undocumented([*names.split(), "role_confusion", "slices", "verdicts", *METHOD_COLUMNS]) == []


def test_failure_analysis_example_runs_without_a_version_and_without_torch(analysed_directory, monkeypatch):
    monkeypatch.setenv("MEMEDESK_WORKSPACE", str(analysed_directory))
    (source,) = (source for source in find_code_blocks("python").values() if "list_versions" in source)
    script = source + "import sys; assert 'torch' not in sys.modules"
    result = subprocess.run([sys.executable, "-c", script], capture_output=True, text=True)
    assert result.returncode == 0, result.stderr
    assert "Recall" in result.stdout


def test_failure_analysis_example_runs_with_only_the_shipped_version(workspace, tmp_path, capsys):
    import_red_and_blue_memes(workspace, tmp_path, meme_count=4)
    complete_pending_analyses(workspace)
    assert "shipped" in invoke_command("models")
    run_example_containing("list_versions")
    assert "Recall" in capsys.readouterr().out


def test_mistakes_example_skips_memes_without_a_prediction_or_a_harm_label(workspace):
    image = {"image": write_image(Path("red.png")).name}
    rows = [{"id": "wrong", "label": 0}, {"id": "right", "label": 1}, {"id": "roles only", "hero": "hen"}]
    invoke_command("import", write_jsonl(Path("first.jsonl"), [row | image for row in rows]))
    complete_pending_analyses(workspace)
    invoke_command("import", write_jsonl(Path("second.jsonl"), [{"id": "pending", "label": 1} | image]))
    invoke_command("export", "--out", "labels.parquet")
    assert list(run_example_containing("predicted_label")["mistakes"].id) == ["wrong"]
