"""Optical character recognition, for memes that were imported without a text."""

from functools import cached_property
from typing import Any

from memedesk.core.domain.meme import MAX_TEXT_LENGTH
from PIL import Image, ImageOps

# RapidOCR upscales the short side, so a thin strip would grow without bound or be rejected.
MAX_ASPECT = 4
SLICE_HEIGHT = 1600


class OcrEngine:
    """RapidOCR, loaded on first use."""

    @cached_property
    def engine(self) -> Any:
        from rapidocr import RapidOCR

        return RapidOCR(params={"Global.log_level": "error", "Global.use_cls": False})

    def extract_text(self, image: Image.Image) -> str:
        """Return the text's lines. A tall image is read in overlapping slices to keep it legible."""
        height = max(SLICE_HEIGHT, 2 * image.width)
        overlap, lines = height // 8, []
        for top in range(0, max(1, image.height - overlap), height - overlap):
            bottom = min(top + height, image.height)
            # A line belongs to the slice that holds its middle furthest from a cut.
            min_y = overlap / 2 if top else 0
            max_y = height - overlap / 2 if bottom < image.height else height
            slice_lines = self._recognize_lines(image.crop((0, top, image.width, bottom)))
            lines += [text for centre_y, text in slice_lines if min_y <= centre_y < max_y]
            if sum(map(len, lines)) > MAX_TEXT_LENGTH:
                break
        return "\n".join(lines)[:MAX_TEXT_LENGTH]

    def _recognize_lines(self, image: Image.Image) -> list[tuple[float, str]]:
        min_side = max(32, max(image.size) // MAX_ASPECT)
        margin = (0, 0, max(0, min_side - image.width), max(0, min_side - image.height))
        result = self.engine(ImageOps.expand(image, margin, "white"))
        return (
            [(box[:, 1].mean(), text) for box, text in zip(result.boxes, result.txts, strict=True)]
            if result.txts
            else []
        )
