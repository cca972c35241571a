"""Every Python example of the documentation, and the documented Python names that need a model."""

import shutil

import pandas as pd
import pytest
from command_runner import invoke_command
from documentation import find_code_blocks, run_example, run_example_containing
from helpers import DEMO_DIRECTORY
from memedesk.core import Analyzer, KnownNames, Meme, Settings
from memedesk.explain import Attributor, Change, explain, what_if, why
from memedesk.store.versions.registry import labels_of
from memedesk.store.workspace import Workspace

pytestmark = pytest.mark.models

EXAMPLES = find_code_blocks("python")
MEME = Meme(DEMO_DIRECTORY / "01-snails.webp", "Snails ate my garden", "A snail.", entities=["snails"])


@pytest.fixture
def example_files(retrained_copy, caption_requests):
    """The files that the examples name, in the working directory."""
    shutil.copyfile(MEME.image, "snails.png")
    invoke_command("export", "--out", "labels.parquet")


@pytest.fixture(scope="module")
def tiny_analyzer(tiny_weights):
    return Analyzer(Settings(weights=tiny_weights))


def test_documentation_has_python_examples():
    assert EXAMPLES


@pytest.mark.parametrize("location", EXAMPLES)
def test_python_example_runs(location, example_files, capsys):
    run_example(EXAMPLES[location], location)
    assert bool(capsys.readouterr().out) == ("print(" in EXAMPLES[location])


def test_failure_analysis_example_compares_the_retrained_version(retrained_copy):
    comparison = run_example_containing("list_versions")["comparison"]
    assert list(comparison.figures.columns) == "figure cases before after difference low high".split()
    assert list(comparison.changes.columns) == "id name entity label before after outcome".split()
    assert list(comparison.figures.figure) == [
        "Harm AUC",
        "Harm macro-F1",
        "Harm accuracy",
        "Roles macro-F1",
        "Roles accuracy",
    ]


def test_version_labels_have_the_pinned_columns(retrained):
    table = pd.DataFrame(labels_of(Workspace.existing(retrained.directory), retrained.version_id))
    assert list(table.columns) == "id name held_out harm intensity target roles".split()


def test_prediction_has_the_documented_attributes(tiny_analyzer):
    (prediction,) = tiny_analyzer.predict([MEME])
    (entity,) = prediction.entities
    assert (
        list(vars(prediction))
        == "text caption captioner graph model unfamiliar harm entities pictured".split()
    )
    assert list(vars(prediction.harm)) == ["label", "probability", "intensity", "target"]
    assert (entity.name, list(entity.probabilities)) == ("snails", ["hero", "villain", "victim", "other"])
    assert entity.role in entity.probabilities


def test_known_names_are_proposed_as_entities(tiny_analyzer, monkeypatch):
    monkeypatch.setattr(tiny_analyzer, "known", KnownNames(figures=[], added=["ate my"]))
    (prediction,) = tiny_analyzer.predict([Meme(MEME.image, MEME.text, MEME.caption)])
    assert "ate my" in [entity.name for entity in prediction.entities]


@pytest.mark.parametrize("method", ["patch_gradients", "attention", "pixel_gradients", "occlusion"])
def test_explain_accepts_the_documented_method(tiny_analyzer, method):
    (analysis,) = tiny_analyzer.analyze([MEME])
    explanation = explain(Attributor(tiny_analyzer), analysis, method=method)
    assert list(explanation.totals) == ["picture", "words", "knowledge"]
    assert "garden" in [node.concept for node in explanation.nodes]
    assert why(analysis.prediction, explanation).sentences


def test_what_if_applies_the_change(tiny_analyzer):
    change = Change(text="snails again", caption="Two snails.", swap=("snails", "slugs"))
    prediction = what_if(tiny_analyzer, MEME, change)
    assert (prediction.text, prediction.caption) == ("slugs again", "Two slugs.")
    assert [entity.name for entity in prediction.entities] == ["slugs"]
