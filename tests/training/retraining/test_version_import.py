import shutil

import pytest
import torch
from helpers import import_red_and_blue_memes
from memedesk.core import MemeDeskError
from memedesk.jobs.model_jobs import import_version
from memedesk.store.versions.registry import find_training_memes, list_versions
from memedesk.store.versions.transfer import export_version
from safetensors.torch import load_file, save_file

pytestmark = pytest.mark.models


@pytest.fixture
def export_directory(retrained_workspace, version, tmp_path):
    export_version(retrained_workspace, version.id, tmp_path / "version")
    return tmp_path / "version"


@pytest.fixture
def corrupt_directory(export_directory):
    path = export_directory / "harm" / "model.safetensors"
    save_file(load_file(path) | {"threshold": torch.tensor(torch.nan)}, path)
    return export_directory


def test_export_contains_no_meme_text(export_directory):
    assert not [path for path in export_directory.rglob("*.json") if "fox" in path.read_text()]


@pytest.mark.usefixtures("export_directory")
def test_zipped_version_imports_with_its_training_memes(
    workspace, retrained_workspace, version, run_job, tmp_path
):
    archive = shutil.make_archive(tmp_path / "zipped", "zip", tmp_path, "version")
    assert run_job(workspace, import_version, tmp_path / archive) == version
    assert set(list_versions(workspace)) == {version.parent, version.id}
    import_red_and_blue_memes(workspace, tmp_path)
    with workspace.begin_read() as destination, retrained_workspace.begin_read() as source:
        assert find_training_memes(destination, version.id) == find_training_memes(source, version.id)


def test_modified_weights_are_rejected(workspace, corrupt_directory, version, run_job):
    with pytest.raises(MemeDeskError, match="have changed"):
        run_job(workspace, import_version, corrupt_directory)
    assert set(list_versions(workspace)) == {version.parent}


def test_non_finite_weights_are_rejected(workspace, corrupt_directory, version, run_job):
    (corrupt_directory / "version.json").unlink()
    with pytest.raises(MemeDeskError, match="NaN or infinite"):
        run_job(workspace, import_version, corrupt_directory)
    assert set(list_versions(workspace)) == {version.parent}
