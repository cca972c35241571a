"""With the shipped weights, on the real pretrained models."""

from copy import deepcopy
from dataclasses import replace

import numpy as np
import pytest
import torch
from memedesk.explain.attributor import compute_heat_map
from memedesk.explain.methods import occlusion, pixel_gradients
from PIL import Image

pytestmark = pytest.mark.models


@pytest.mark.parametrize("entity", [None, "mayor"])
def test_heat_map_changes_when_the_head_is_randomized(attributor, analysis, entity):
    trained, shuffled = attributor.create_target(analysis, entity), attributor.create_target(analysis, entity)
    backbone = attributor.analyzer.role_predictor.model.backbone
    shuffled.model = deepcopy(trained.model, {id(backbone): backbone})
    generator = torch.manual_seed(0)
    for name, tensor in shuffled.model.state_dict().items():
        if "backbone" not in name and tensor.numel() > 8:
            tensor.copy_(
                tensor.flatten()[torch.randperm(tensor.numel(), generator=generator)].view_as(tensor)
            )
    first, second = (target.attributions.patches for target in (trained, shuffled))
    assert abs(torch.stack([first, second]).corrcoef()[0, 1]) < 0.6


class TopRightLogit:
    """A stand-in for the logit, which reads only the top right quarter of the image."""

    def __call__(self, pixels):
        return pixels[:, :, :112, 112:].float().mean(dim=(1, 2, 3))


@pytest.mark.parametrize("method", [pixel_gradients, occlusion])
def test_pixel_methods_align_with_an_image_of_any_shape(attributor, analysis, method):
    target = attributor.create_target(replace(analysis, image=Image.new("RGB", (900, 70), "white")))
    progress = []
    target.score_pixels = TopRightLogit()
    grid = method.compute_heat_map(target, lambda message, done, total: progress.append(done / total))
    assert grid.sum().item() == pytest.approx(1, abs=0.02)
    assert grid[:8, 6:].sum().item() == pytest.approx(grid.sum().item())
    assert progress == sorted(progress)
    assert 0.8 < progress[-1] <= 1


def test_attention_is_a_distribution_over_the_patches(attributor, analysis):
    grid = np.array(compute_heat_map(attributor.create_target(analysis), "attention"))
    assert grid.shape == (14, 14)
    assert grid.min() >= 0
    assert grid.max() > 2 * grid.mean()
    assert grid.sum() == pytest.approx(1, abs=0.01)
