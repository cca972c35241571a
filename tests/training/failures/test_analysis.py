"""The failure analysis, on fake predictions with known errors."""

import numpy as np
import pytest
from helpers import (
    build_fake_analysis,
    build_fake_embeddings,
    store_analysis,
    submit_decision,
    write_image,
    write_jsonl,
)
from memedesk.core.domain.enums import DecisionKind, EntityRole, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.maintenance.backup import create_backup
from memedesk.store.memes.annotations import add_annotations
from memedesk.store.review.policies import save_policy
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.workspace import Workspace
from memedesk.training.failures import Failures, Sample
from memedesk.training.failures.slices import SLICERS
from sklearn.metrics import roc_auc_score


@pytest.fixture(scope="module")
def failures(tmp_path_factory):
    """Read-only. Memes 1 to 30 are harmful snails, and 31 to 60 harmless owls.

    The model misses 1 to 6, and 60 is mislabelled. 61 duplicates 59 in the train split; 62 has no label.
    """
    directory = tmp_path_factory.mktemp("failures")
    workspace = Workspace(directory / "workspace")
    harmful_labels = {"label": 1, "target": "society", "victim": ["Snails"]}
    rows = [
        {"id": key, "image": str(write_image(directory / f"{key}.png", (key, 0, 0))), "text": "x" * 2 * key}
        | (harmful_labels if key <= 30 else {"label": key == 60})
        for key in range(1, 61)
    ]
    rows += [rows[58] | {"id": "train", "split": "train"}, {"image": rows[0]["image"], "id": "unlabelled"}]
    rows[58]["split"] = "test"
    import_paths(workspace, [write_jsonl(directory / "manifest.jsonl", rows)])
    for key in range(1, 63):
        probability = 0.4 + key / 100 if key <= 6 else 0.9 if key <= 30 or key == 62 else 0.1
        analysis = build_fake_analysis(entities=["snails" if key <= 30 else "owls"], probability=probability)
        store_analysis(workspace, key, *analysis, build_fake_embeddings(int(key > 30), 0.5, key))
    group_duplicates(workspace)
    add_annotations(workspace, "first", range(1, 6), "sarcasm")
    return Failures(workspace)


@pytest.fixture
def workspace_copy(failures, tmp_path):
    create_backup(failures.workspace, tmp_path / "copy")
    return Workspace(tmp_path / "copy")


@pytest.fixture
def reviewed_workspace(workspace_copy):
    """Meme 1 awaits a second review, and meme 2 is quarantined."""
    save_policy(workspace_copy, "lead", second_review_percent=100)
    submit_decision(workspace_copy, 1, Labels(Verdict.NOT_HARMFUL))
    submit_decision(workspace_copy, 2, None, kind=DecisionKind.QUARANTINE)
    return workspace_copy


def test_harm_confusion_counts_labels_by_verdict(failures):
    assert failures.harm_confusion().to_numpy().tolist() == [[24, 7], [0, 28]]


def test_mistakes_are_ordered_by_confidence(failures):
    assert failures.mistakes().index.tolist() == [60, 1, 2, 3, 4, 5, 6]


def test_metrics_are_error_recall_precision_and_auc(failures):
    auc = roc_auc_score(failures.verdicts.label == Verdict.HARMFUL, failures.verdicts.probability)
    assert failures.figures().value.tolist() == pytest.approx([7 / 59, 24 / 31, 1, auc])


@pytest.mark.parametrize(
    ("threshold", "expected"), [(0.1, [60, 0, 28]), (0.4, [31, 1, 0]), (0.5, [25, 7, 0]), (1, [0, 31, 0])]
)
def test_threshold_table_counts_workload_and_errors(failures, threshold, expected):
    table = failures.thresholds().set_index("threshold")
    assert table.loc[threshold, ["flagged", "missed", "false_alarms"]].tolist() == expected


def test_reliability_table_counts_each_bin(failures):
    assert failures.reliability()[["memes", "harmful"]].to_numpy().tolist() == [[29, 1], [6, 6], [24, 24]]


def test_slice_with_the_highest_lower_bound_ranks_first(failures):
    first_rows = {by: failures.slices(by).loc[0, ["slice", "memes", "errors"]].tolist() for by in SLICERS}
    assert first_rows.pop("cluster")[1:] == [30, 6]
    assert first_rows == {
        "entity": ["snails", 30, 6],
        "concept": ["snails", 30, 6],
        "target": ["society", 30, 6],
        "length": ["1–40 characters", 20, 6],
        "tag": ["sarcasm", 5, 5],
    }


def test_role_confusion_counts_removed_and_unlisted_entities(workspace_copy):
    labels = Labels(Verdict.NOT_HARMFUL, roles={"mice": EntityRole.VICTIM})
    submit_decision(workspace_copy, 31, labels, prediction_id=31)
    cells = Failures(workspace_copy).role_confusion().stack()
    assert cells[cells > 0].to_dict() == {
        ("victim", "villain"): 30,
        ("victim", "not listed"): 1,
        ("removed", "villain"): 1,
    }


def test_role_distribution_compares_the_usual_role_with_labels(failures):
    snails = failures.casting().set_index("entity").loc["snails"]
    assert (snails.usual, snails.share, snails.labelled, snails.labelled_share) == ("villain", 1, 30, 0)


def test_label_errors_list_the_meme_that_its_neighbours_contradict(failures):
    assert failures.label_errors().similar_differ.to_dict() == {60: 1}


def test_split_leaks_list_duplicates_across_splits(failures):
    assert failures.split_leaks().split.to_dict() == {59: "test", 61: "train"}


def test_embedding_map_keeps_similar_memes_adjacent(failures):
    table = failures.embedding_map()
    points = table[["x", "y"]].to_numpy()
    distances = np.linalg.norm(points[:, None] - points, axis=2)
    nearest_ids = table.index[np.argsort(distances)[:, 1]]
    assert ((nearest_ids > 30) == (table.index > 30)).all()


def test_unseen_sample_has_no_warnings(failures):
    assert list(failures.iter_warnings()) == []


def test_train_split_sample_includes_duplicates_and_warns(failures):
    train_failures = Failures(failures.workspace, Sample(exposure="train split"))
    assert sorted(train_failures.verdicts.index) == [59, 61]
    assert "flatter" in next(train_failures.iter_warnings())


def test_reviewed_sample_excludes_imported_labels_and_warns(reviewed_workspace):
    failures = Failures(reviewed_workspace, Sample(labels="reviewed"))
    assert failures.verdicts.wrong.to_dict() == {1: False}
    assert "chose to review" in next(failures.iter_warnings())


def test_blind_reviewer_sees_only_memes_that_they_decided(reviewed_workspace):
    failures = Failures(reviewed_workspace, visibility=VisibilityPolicy("first", is_blind=True))
    assert failures.memes.index.tolist() == [1]


def test_second_reviewer_sees_neither_pending_nor_quarantined_memes(reviewed_workspace):
    failures = Failures(reviewed_workspace, visibility=VisibilityPolicy("second"))
    assert not {1, 2} & set(failures.visible_memes.index)


def test_empty_workspace_has_empty_tables(workspace):
    failures = Failures(workspace)
    tables = [
        failures.figures(),
        failures.reliability(),
        failures.casting(),
        failures.embedding_map(),
        failures.label_errors(),
        failures.split_leaks(),
        *map(failures.slices, SLICERS),
    ]
    assert not any(map(len, tables))
    assert not failures.harm_confusion().to_numpy().any()
    assert not failures.role_confusion().to_numpy().any()
    assert not failures.thresholds().flagged.any()
