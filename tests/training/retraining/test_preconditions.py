import pytest
from helpers import import_red_and_blue_memes, submit_decision
from memedesk.core import MemeDeskError, Settings
from memedesk.core.domain.enums import ModelJobState, ModelTask, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.progress import ignore_progress
from memedesk.jobs.model_jobs import retrain_models
from memedesk.store.versions.jobs import get_latest_job, run_model_job
from memedesk.ui.cli.app import app
from typer.testing import CliRunner


def test_retrain_command_rejects_too_few_labels(workspace, tmp_path):
    import_red_and_blue_memes(workspace, tmp_path, 12)
    result = CliRunner().invoke(app, ["retrain"], env={"MEMEDESK_WORKSPACE": str(workspace.directory)})
    assert "needs 20 labelled memes" in str(result.exception)


def test_retraining_rejects_labels_of_one_class(workspace, tmp_path):
    import_red_and_blue_memes(workspace, tmp_path)
    for meme_id in range(1, 41):
        submit_decision(workspace, meme_id, Labels(Verdict.HARMFUL))
    with (
        pytest.raises(MemeDeskError, match=r"both verdicts, and has only \d+ harmful"),
        run_model_job(workspace, "first", ignore_progress) as job,
    ):
        retrain_models(job, Settings(workspace=workspace.directory), [ModelTask.HARM])
    assert get_latest_job(workspace).state == ModelJobState.FAILED
