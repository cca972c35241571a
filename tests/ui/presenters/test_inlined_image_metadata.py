import base64
import re

import pytest
from helpers import build_fake_analysis
from image_samples import assert_no_metadata, encode_image, list_frames
from memedesk.core.media.images import decode_image
from memedesk.ui.presenters.explanation_file import render_explanation_page


@pytest.mark.parametrize("image_format", ["WEBP", "AVIF"])
def test_saved_explanation_inlines_an_animation_without_metadata(tmp_path, image_format):
    (path := tmp_path / f"a.{image_format.lower()}").write_bytes(encode_image(image_format, frame_count=3))
    page = render_explanation_page("a", path, build_fake_analysis()[0], {})
    inlined = base64.b64decode(re.findall(r'"image_url":"data:image/\w+;base64,([^"]+)', page)[0])
    assert_no_metadata(inlined)
    assert [duration for _, duration, _ in list_frames(inlined)] == [70] * 3
    assert decode_image(inlined).size == (32, 64)
