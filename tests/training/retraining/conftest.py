import shutil

import pytest
from helpers import import_red_and_blue_memes
from memedesk.core import Settings
from memedesk.core.progress import ignore_progress
from memedesk.jobs.model_jobs import retrain_models
from memedesk.store.maintenance.backup import create_backup
from memedesk.store.versions.jobs import run_model_job
from memedesk.store.workspace import Workspace


@pytest.fixture(scope="session")
def parent_weights(tiny_weights, tmp_path_factory):
    """Tiny weights with reference image centroids, as trained weights have.

    Without centroids, retraining replays the parent's outputs on the labelled images themselves. That
    outweighs their labels, so the model would rank the memes by noise in the text embeddings.
    """
    import torch
    from memedesk.core.scorers.kidvlm.model import KidVlm

    directory = shutil.copytree(tiny_weights, tmp_path_factory.mktemp("parent") / "weights")
    model = KidVlm.load(directory)
    centroids = torch.randn(model.typical.shape, generator=torch.Generator().manual_seed(0))
    model.typical.copy_(torch.nn.functional.normalize(centroids))
    model.save(directory, {})
    return directory


@pytest.fixture(scope="session")
def run_job(parent_weights):
    """Returns a function that calls a `model_jobs` function within a job, with `parent_weights` active."""

    def run(workspace, function, *arguments, on_progress=ignore_progress):
        with run_model_job(workspace, "first", on_progress) as job:
            return function(job, Settings(workspace=workspace.directory, weights=parent_weights), *arguments)

    return run


@pytest.fixture(scope="session")
def retraining_result(run_job, tmp_path_factory):
    directory = tmp_path_factory.mktemp("retrained")
    import_red_and_blue_memes(workspace := Workspace(directory / "workspace"), directory)
    return workspace, run_job(workspace, retrain_models)


@pytest.fixture
def version(retraining_result):
    """The retrained version."""
    return retraining_result[1]


@pytest.fixture
def retrained_workspace(retraining_result, tmp_path):
    """A writable copy of the workspace that contains `version`."""
    create_backup(retraining_result[0], tmp_path / "copy")
    return Workspace(tmp_path / "copy")
