import threading
from concurrent.futures import ThreadPoolExecutor
from io import BytesIO

import pytest
from memedesk.core.media import images
from PIL import Image


def encode_png(image):
    image.save(buffer := BytesIO(), "PNG")
    return buffer.getvalue()


def test_large_image_blocks_until_another_is_closed():
    large, small = encode_png(Image.new("1", (6000, 6000))), encode_png(Image.new("1", (8, 8)))
    opened = threading.Event()

    def open_large_image():
        with images.open_image(large):
            opened.set()

    with ThreadPoolExecutor(1) as executor:
        with images.open_image(large):
            assert executor.submit(images.decode_image, small).result(timeout=30).size == (8, 8)
            executor.submit(open_large_image)
            assert not opened.wait(0.2)
        assert opened.wait(30)


@pytest.mark.parametrize("mode", ["RGBA", "LA", "P", "RGB"])
def test_conversion_in_strips_changes_no_pixel(monkeypatch, mode):
    data = encode_png(Image.merge("RGBA", [Image.effect_noise((30, 31), 80) for _ in "RGBA"]).convert(mode))
    expected = Image.alpha_composite(
        Image.new("RGBA", (30, 31), "grey"), Image.open(BytesIO(data)).convert("RGBA")
    )
    monkeypatch.setattr(images, "STRIP_PIXELS", 120)
    assert images.decode_image(data).tobytes() == expected.convert("RGB").tobytes()
