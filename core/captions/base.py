"""The `Captioner` protocol."""

from collections.abc import Sequence
from typing import Protocol

from PIL import Image

TEACHER_PROMPT = (
    "This picture is a meme. Write a detailed caption that gives its context, the emotions in it and its "
    "theme, and says which person or group, if any, it is aimed at."
)
TEACHER_TOKENS = 200


class Captioner(Protocol):
    prompt: str

    @property
    def name(self) -> str: ...

    def caption_images(self, images: Sequence[Image.Image]) -> list[str]:
        """One caption per image, "" where the image got none.

        Raises `UnavailableError` if the source fails for every image.
        """
        ...


def create_probe_image() -> Image.Image:
    """Return an image that tests a captioner: one that also fails on this is unavailable."""
    return Image.new("RGB", (1024, 1024), "grey")
