from io import BytesIO

import pytest
from memedesk.core import MemeDeskError
from memedesk.core.media.images import FORMATS, decode_image
from PIL import Image


def encode_image(image, image_format="PNG", **options):
    buffer = BytesIO()
    image.save(buffer, image_format, **options)
    return buffer.getvalue()


@pytest.mark.parametrize("image_format", FORMATS)
def test_every_format_gives_the_same_colour(image_format):
    decoded = decode_image(encode_image(Image.new("RGB", (64, 32), (200, 40, 40)), image_format))
    assert decoded.getpixel((9, 9)) == pytest.approx((200, 40, 40), abs=6)


@pytest.mark.parametrize(
    ("image", "image_format", "color"),
    [
        (Image.new("RGBA", (8, 8), (0, 0, 0, 0)), "PNG", (128, 128, 128)),
        (Image.new("CMYK", (8, 8), (0, 255, 255, 0)), "JPEG", (255, 0, 0)),
        (Image.new("I;16", (8, 8), 128 * 257), "PNG", (128, 128, 128)),
    ],
)
def test_other_modes_convert_to_rgb(image, image_format, color):
    assert decode_image(encode_image(image, image_format)).getpixel((1, 1)) == pytest.approx(color, abs=2)


def test_exif_orientation_is_applied():
    exif = Image.Exif()
    exif[0x0112] = 6
    assert decode_image(encode_image(Image.new("RGB", (60, 20)), "JPEG", exif=exif)).size == (20, 60)


def test_invalid_file_error_names_the_cause():
    truncated = encode_image(Image.effect_noise((99, 99), 50))[:2000]
    for data, cause in (
        (b"<html>", "not an image"),
        (truncated, "damaged"),
        (encode_image(Image.new("1", (9000, 8000))), "limit"),
    ):
        with pytest.raises(MemeDeskError, match=cause):
            decode_image(data)


@pytest.mark.parametrize("image_format", ["GIF", "AVIF", "WEBP", "PNG"])
def test_truncated_animation_is_stored_or_rejected(workspace, tmp_path, image_format):
    first, *others = (Image.effect_noise((32, 32), sigma).convert("RGB") for sigma in (20, 50, 90))
    data, rejected_count = encode_image(first, image_format, save_all=True, append_images=others), 0
    for length in range(1, len(data), len(data) // 60):
        (tmp_path / "cut").write_bytes(data[:length].ljust(len(data) * (length % 2), b"\0"))
        try:
            workspace.media.add_image(tmp_path / "cut")
        except MemeDeskError:
            rejected_count += 1
    assert rejected_count
