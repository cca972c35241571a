"""Retraining on tiny encoders."""

import pytest
from helpers import complete_pending_analyses, submit_decision
from memedesk.core import MemeDeskError, Settings
from memedesk.core.domain.enums import ModelJobState, ModelTask, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.progress import ignore_progress
from memedesk.core.weights.versions import compute_version_hash
from memedesk.jobs.model_jobs import retrain_models
from memedesk.store.memes.corrections import record_correction
from memedesk.store.versions.holdout import load_labelled_memes
from memedesk.store.versions.jobs import CancelledError, cancel_model_job, get_latest_job, run_model_job
from memedesk.store.versions.promotion import get_active_version
from memedesk.store.versions.registry import find_training_memes, labels_of, list_versions
from memedesk.training.failures import Failures, Sample

pytestmark = pytest.mark.models


def load_holdout_flags(workspace):
    return {meme.id: meme.held_out for meme in load_labelled_memes(workspace)}


@pytest.mark.parametrize("task", ModelTask)
def test_retraining_lowers_the_training_and_holdout_losses(version, task):
    first, *_, last = (loss for loss in version.losses if loss.task == task)
    assert last.training < first.training
    assert last.held_out < first.held_out


def test_retrained_model_separates_the_holdout(version):
    assert version.figures["Harm AUC"] == 100


def test_version_records_its_parent(version, parent_weights):
    assert version.parent == compute_version_hash(parent_weights)
    assert version.config["harm"]["training"]["retrained_from"] == version.parent


def test_retraining_does_not_promote_the_version(retrained_workspace):
    settings = Settings(workspace=retrained_workspace.directory)
    assert get_active_version(retrained_workspace, settings).origin == "shipped"


def test_version_keeps_the_labels_that_it_was_trained_on(retrained_workspace, version):
    submit_decision(retrained_workspace, 1, Labels(Verdict.HARMFUL))
    rows = labels_of(retrained_workspace, version.id[:6])
    assert (len(rows), rows[0]["name"], rows[0]["harm"]) == (40, "m0", "not harmful")


def test_version_is_trained_on_exactly_the_memes_outside_the_holdout(retrained_workspace, version):
    flags = load_holdout_flags(retrained_workspace)
    with retrained_workspace.begin_read() as connection:
        training_ids = find_training_memes(connection, version.id)
    assert training_ids == {meme_id for meme_id, is_held_out in flags.items() if not is_held_out}
    assert 3 < sum(flags.values()) < 16


def test_holdout_keeps_duplicates_together(retrained_workspace):
    flags = load_holdout_flags(retrained_workspace)
    assert flags[39] == flags[40]


def test_holdout_is_unchanged_by_text_corrections(retrained_workspace):
    expected = load_holdout_flags(retrained_workspace)
    for meme_id in range(1, 39):
        record_correction(retrained_workspace, "first", meme_id, f"other words {meme_id}", None)
    assert load_holdout_flags(retrained_workspace) == expected


def test_failure_analysis_separates_training_memes(retrained_workspace, version):
    complete_pending_analyses(retrained_workspace, model=version.id)
    holdout_ids = {meme.id for meme in load_labelled_memes(retrained_workspace) if meme.held_out}
    assert set(Failures(retrained_workspace).verdicts.index) == holdout_ids
    assert len(Failures(retrained_workspace, Sample(exposure="trained")).verdicts) == 40 - len(holdout_ids)


def test_second_concurrent_job_is_rejected(workspace):
    with (
        run_model_job(workspace, "first", ignore_progress),
        pytest.raises(MemeDeskError, match="under way"),
        run_model_job(workspace, "second", ignore_progress),
    ):
        pass


def test_cancelled_retraining_adds_no_version(retrained_workspace, run_job):
    def cancel_on_model_load(message, done, total):
        if message == "Loading the models":
            cancel_model_job(retrained_workspace)

    with pytest.raises(CancelledError):
        run_job(retrained_workspace, retrain_models, on_progress=cancel_on_model_load)
    assert get_latest_job(retrained_workspace).state == ModelJobState.CANCELLED
    assert len(list_versions(retrained_workspace)) == 2
