import pytest
from memedesk.core.media.ocr import OcrEngine
from PIL import Image, ImageDraw

pytestmark = pytest.mark.models


def test_tall_screenshot_yields_each_line_once():
    screenshot = Image.new("RGB", (400, 4400), "white")
    words = ["apple", "bread", "cheese", "dinner", "eleven", "forest"]
    for top, word in zip((20, 1420, 1490, 1585, 2900, 4350), words, strict=True):
        ImageDraw.Draw(screenshot).text((30, top), word, "black", font_size=26)
    assert OcrEngine().extract_text(screenshot).split() == words
