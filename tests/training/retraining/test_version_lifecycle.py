"""Promotion, rollback, purge and the `models` commands, on a really retrained version."""

import json

import pytest
from helpers import complete_pending_analyses, submit_decision
from memedesk.core import MemeDeskError, Settings
from memedesk.core.domain.enums import AnalysisState, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.core.weights.versions import get_version_directory
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.database.schema import holdout_assignments, version_memes, version_scores
from memedesk.store.maintenance.purge import purge_images
from memedesk.store.versions.holdout import load_labelled_memes
from memedesk.store.versions.promotion import iterate_rescoring_stages, promote_version, roll_back_promotion
from memedesk.ui.cli.app import app
from typer.testing import CliRunner

pytestmark = pytest.mark.models


@pytest.fixture
def settings(retrained_workspace):
    return Settings(workspace=retrained_workspace.directory)


def test_promotion_rescores_the_review_queue_first(retrained_workspace, settings, version):
    def count_stale_memes_per_stage():
        stages = iterate_rescoring_stages(retrained_workspace, settings, version.id)
        return [AnalysisQueue(retrained_workspace).count_memes(AnalysisState.STALE) for _ in stages]

    complete_pending_analyses(retrained_workspace)
    submit_decision(retrained_workspace, 1, Labels(Verdict.HARMFUL), prediction_id=1)
    assert count_stale_memes_per_stage() == [0, 0]
    promote_version(retrained_workspace, settings, "first", version.id)
    assert count_stale_memes_per_stage() == [39, 40]


def test_promotion_activates_the_weights(retrained_workspace, settings, version):
    promote_version(retrained_workspace, settings, "first", version.id)
    assert Settings.load(settings.workspace).weights == get_version_directory(settings.workspace, version.id)


def test_promotion_is_rejected_while_weights_are_set_explicitly(retrained_workspace, settings, version):
    explicit_settings = Settings(workspace=settings.workspace, weights=settings.weights)
    with pytest.raises(MemeDeskError, match="outranks"):
        promote_version(retrained_workspace, explicit_settings, "first", version.id)


def test_rollback_undoes_one_promotion(retrained_workspace, settings, version):
    promote_version(retrained_workspace, settings, "first", version.id)
    assert roll_back_promotion(retrained_workspace, settings).origin == "shipped"
    with pytest.raises(MemeDeskError, match="no promotion"):
        roll_back_promotion(retrained_workspace, settings)


def test_purge_deletes_the_meme_from_the_version_tables(retrained_workspace):
    meme = next(meme for meme in load_labelled_memes(retrained_workspace) if meme.held_out)
    purge_images(retrained_workspace, meme.image_file)
    with retrained_workspace.begin_read() as connection:
        for table in (holdout_assignments, version_memes, version_scores):
            remaining_ids = {row.meme_id for row in connection.execute(table.select())}
            assert remaining_ids
            assert meme.id not in remaining_ids


def test_models_commands_promote_list_compare_and_show(retrained_workspace, version):
    def invoke_models(*arguments):
        environment = {"MEMEDESK_WORKSPACE": str(retrained_workspace.directory)}
        return CliRunner().invoke(app, ["models", *arguments], env=environment).stdout

    assert "is in use" in invoke_models("promote", version.id[:6])
    assert f"{version.id}  in use" in invoke_models()
    assert "Harm AUC" in invoke_models("compare", version.parent)
    assert len(json.loads(invoke_models("show", version.id))["labels"]) == 40
