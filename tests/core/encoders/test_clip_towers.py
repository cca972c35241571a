import pytest
import torch
from memedesk.core.encoders.clip import ClipEncoder
from PIL import Image
from tiny_models import VISION_TOWER_CONFIGS, save_tiny_clip

pytestmark = pytest.mark.models


@pytest.mark.parametrize("tower", VISION_TOWER_CONFIGS)
def test_pooled_patches_match_the_unmodified_tower(tower, tmp_path):
    clip = ClipEncoder(save_tiny_clip(tmp_path / "clip", tower))
    images = [Image.effect_noise((90, 40), 80).convert("RGB")]
    pixels = clip.preprocess_images(images).to(next(clip.model.parameters()).dtype)
    expected = clip.model.encode_image(pixels, normalize=True).float()
    torch.testing.assert_close(clip.pool_patches(clip.encode_patches(images)), expected, atol=0.02, rtol=0)
    assert clip.tower.pools_patches == (tower != "class token")
