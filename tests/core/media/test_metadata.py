from io import BytesIO

import pytest
from image_samples import SECRET, assert_no_metadata, encode_image, list_frames
from memedesk.core.media.images import decode_image
from memedesk.core.media.metadata import strip_metadata
from PIL import Image


@pytest.mark.parametrize("orientation", [1, 2, 6])
@pytest.mark.parametrize(
    ("image_format", "options"),
    [
        *((image_format, {}) for image_format in ("JPEG", "PNG", "WEBP", "GIF")),
        *((image_format, {"frame_count": 3}) for image_format in ("PNG", "WEBP", "GIF")),
        ("JPEG", {"progressive": True, "restart_marker_blocks": 2}),
        ("WEBP", {"lossless": True}),
    ],
)
def test_stripping_keeps_pixels_frames_and_orientation(image_format, options, orientation):
    original = encode_image(image_format, orientation, icc_profile=b"color profile", **options)
    stripped = strip_metadata(original + SECRET)
    assert_no_metadata(stripped)
    assert list_frames(stripped) == list_frames(original)
    assert decode_image(stripped).tobytes() == decode_image(original).tobytes()
    assert Image.open(BytesIO(stripped)).info.get("icc_profile") == Image.open(BytesIO(original)).info.get(
        "icc_profile"
    )
    assert strip_metadata(stripped) == stripped
