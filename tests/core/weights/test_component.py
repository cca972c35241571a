import shutil

import pytest
from memedesk.core import MemeDeskError, Settings
from memedesk.core.scorers.kidvlm.model import KidVlm
from safetensors.torch import load_file, save_file

pytestmark = pytest.mark.models


def test_partial_weights_are_rejected(tmp_path):
    file = shutil.copytree(Settings().weights / "harm", tmp_path / "harm") / "model.safetensors"
    save_file(
        {name: tensor.clone() for name, tensor in load_file(file).items() if name != "probe.bias"}, file
    )
    with pytest.raises(MemeDeskError, match=r"probe\.bias"):
        KidVlm.load(tmp_path)
