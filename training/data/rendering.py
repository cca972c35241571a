"""Renders texts as memes. The image encoder reads text too, so text examples need matching images."""

import random
import textwrap
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from matplotlib import get_data_path
from memedesk.core.media.images import decode_image
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.runtime.files import write_file_atomically
from memedesk.store.formats.rows import ManifestRow
from PIL import Image, ImageDraw, ImageFilter, ImageFont, ImageOps, ImageStat

IMAGE_SIZE = 448
RENDERED_SOURCE = "drawn"
# These ship with matplotlib, so every machine renders the same images. None is Pillow's default font.
FONT_NAMES = (None, "DejaVuSans", "DejaVuSans-Bold", "DejaVuSans-Bold", "DejaVuSerif-Bold", "STIXGeneralBol")


def render_rows(
    rows: Sequence[ManifestRow], background_paths: Sequence[Path], output_directory: Path
) -> list[ManifestRow]:
    """Return the rows, each with a rendered image. Files that exist in `output_directory` are reused.

    The style is seeded by a hash of the text, and never depends on the label.
    """
    rendered_rows, backgrounds_key = (
        [],
        compute_cache_key(*(background.name for background in background_paths)),
    )
    for row in rows:
        key = compute_cache_key(row.text or "", backgrounds_key)
        path = output_directory / f"{key}.jpg"
        if not path.exists():
            rng = random.Random(key)
            image = _draw_text(_create_background(background_paths, rng), row.text or "", rng)
            with write_file_atomically(path) as temporary_path:
                image.save(temporary_path, "JPEG", quality=85)
        rendered_rows.append(replace(row, location=RENDERED_SOURCE, image=path.name, path=path))
    return rendered_rows


def _create_background(image_paths: Sequence[Path], rng: random.Random) -> Image.Image:
    def sample_colour() -> tuple[int, int, int]:
        return rng.randrange(256), rng.randrange(256), rng.randrange(256)

    style = rng.choice(["photo", "photo", "photo", "plain", "gradient", "shapes"])
    if style == "photo":
        # A meme's central crop usually contains its faces, and seldom its text.
        image = decode_image(rng.choice(image_paths).read_bytes())
        width, height = image.size
        crop = image.resize(
            (IMAGE_SIZE, IMAGE_SIZE), box=(0.2 * width, 0.35 * height, 0.8 * width, 0.8 * height)
        )
        return crop.filter(ImageFilter.GaussianBlur(rng.choice([0, 0, 1, 3])))
    if style == "plain":
        return Image.new("RGB", (IMAGE_SIZE, IMAGE_SIZE), rng.choice(["white", "black", sample_colour()]))
    canvas = ImageOps.colorize(
        Image.linear_gradient("L").resize((IMAGE_SIZE, IMAGE_SIZE)), sample_colour(), sample_colour()
    )
    draw = ImageDraw.Draw(canvas)
    for _ in range(8 if style == "shapes" else 0):
        left, top, width, height = (rng.randrange(30, IMAGE_SIZE * 2 // 3) for _ in range(4))
        rng.choice([draw.ellipse, draw.rectangle])(
            (left, top, left + width, top + height), sample_colour(), "black", 3
        )
    return canvas


def _draw_text(canvas: Image.Image, text: str, rng: random.Random) -> Image.Image:
    font_size = rng.randint(28, 40) if len(text) < 70 else rng.randint(20, 28)
    lines = textwrap.wrap(text.upper() if rng.random() < 0.5 else text, int(1.35 * IMAGE_SIZE / font_size))
    draw, font_name = ImageDraw.Draw(canvas), rng.choice(FONT_NAMES)
    font_path = Path(get_data_path(), "fonts", "ttf", f"{font_name}.ttf")
    font = ImageFont.truetype(font_path, font_size) if font_name else ImageFont.load_default(font_size)
    outline_style = {"fill": "white", "stroke_width": 2, "stroke_fill": "black"}

    def draw_lines(block: list[str], height: float, anchor: str, style: dict) -> None:
        draw.text(
            (IMAGE_SIZE / 2, height), "\n".join(block), font=font, anchor=anchor, align="center", **style
        )

    layout = rng.choice(["bar", "top and bottom", "middle"])
    if layout == "bar":
        draw.rectangle((0, 0, IMAGE_SIZE, 20 + len(lines) * (font_size + 4)), "white")
        draw_lines(lines, 8, "ma", {"fill": "black"})
    elif layout == "middle":
        text_colour = "black" if ImageStat.Stat(canvas.convert("L")).mean[0] > 127 else "white"
        draw_lines(lines, IMAGE_SIZE / 2, "mm", rng.choice([outline_style, {"fill": text_colour}]))
    else:
        top_line_count = (len(lines) + 1) // 2
        draw_lines(lines[:top_line_count], 8, "ma", outline_style)
        draw_lines(lines[top_line_count:], IMAGE_SIZE - 8, "md", outline_style)
    return canvas
