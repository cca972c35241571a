"""The one decoder of image files, so that reviewers and models get the same pixels."""

import math
import struct
import threading
import warnings
from collections.abc import Iterator
from contextlib import closing, contextmanager
from io import BytesIO
from pathlib import Path

from memedesk.core.errors import MemeDeskError
from PIL import Image, ImageOps, UnidentifiedImageError
from pillow_heif import register_heif_opener

register_heif_opener()
warnings.filterwarnings("ignore", category=Image.DecompressionBombWarning)  # Our own limit is lower.
# glibc keeps freed blocks of up to 32 MB in each thread's own heap, and returns larger ones to the system.
Image.core.set_block_size(64 * 2**20)

MAX_BYTES = 50 * 2**20
MAX_PIXELS = 64_000_000
# Above what OCR and the screen can use; a batch of camera photos would otherwise hold gigabytes.
WORKING_PIXELS = 6_000_000
MAX_SIDE = 65_000  # JPEG, in which the page receives images, allows no more.
FORMATS = ("PNG", "JPEG", "WEBP", "GIF", "HEIF", "AVIF", "BMP", "TIFF")
SUFFIXES = frozenset(".png .jpg .jpeg .jfif .webp .gif .heic .heif .avif .bmp .tif .tiff".split())
STRIP_PIXELS = 2_000_000
# One permit for each megapixel. All threads together decode at most MAX_PIXELS at a time.
_decode_permits = threading.Semaphore(MAX_PIXELS // 10**6)
_acquisition_lock = threading.Lock()


@contextmanager
def _reserve_pixels(pixel_count: int) -> Iterator[None]:
    acquired_count = 0
    try:
        with _acquisition_lock:  # Two threads that each held some of their permits would deadlock.
            for _ in range(math.ceil(pixel_count / 10**6)):
                acquired_count += _decode_permits.acquire()
        yield
    finally:
        if acquired_count:
            _decode_permits.release(acquired_count)


def is_image_file(path: Path) -> bool:
    """Judge by the suffix or else by the header, so that a damaged image is reported and not skipped."""
    if path.suffix.lower() in SUFFIXES:
        return True
    try:
        Image.open(path, formats=FORMATS).close()
    except OSError, ValueError, RuntimeError, Image.DecompressionBombError:
        return False
    return True


def read_image_file(path: Path) -> bytes:
    """Return the file's bytes. Raise `MemeDeskError` if it is unreadable or exceeds `MAX_BYTES`."""
    try:
        if path.stat().st_size > MAX_BYTES:
            raise MemeDeskError(f"the image is larger than the limit of {MAX_BYTES // 2**20} MB")
        return path.read_bytes()
    except OSError as error:
        raise MemeDeskError(f"the image cannot be read: {error.strerror}") from error


@contextmanager
def open_image(data: bytes) -> Iterator[Image.Image]:
    """Yield the image as stored, not yet decoded. It is unusable after the block.

    Blocks while other threads hold too many pixels open, so calls must not be nested.

    Raises:
        MemeDeskError: The format is unknown, a limit is exceeded, or decoding fails inside the block.
    """
    too_large_message = f"the image has more than the limit of {MAX_PIXELS // 10**6} megapixels"
    try:
        with Image.open(BytesIO(data), formats=FORMATS) as image:
            if image.width * image.height > MAX_PIXELS:
                raise MemeDeskError(too_large_message)
            if max(image.size) > MAX_SIDE:
                raise MemeDeskError(f"a side of the image is longer than the limit of {MAX_SIDE:,} pixels")
            with _reserve_pixels(image.width * image.height), closing(image):
                yield image
    except Image.DecompressionBombError as error:
        raise MemeDeskError(too_large_message) from error
    except UnidentifiedImageError as error:
        raise MemeDeskError(f"the file is not an image in a known format ({', '.join(FORMATS)})") from error
    except (OSError, SyntaxError, ValueError, EOFError, IndexError, RuntimeError, struct.error) as error:
        raise MemeDeskError(f"the image is damaged: {error}") from error


def _convert_to_rgb(image: Image.Image) -> Image.Image:
    if image.mode.startswith("I"):
        # Pillow's conversion clips 16-bit grey to white instead of scaling it.
        image = image.convert("I").point(lambda value: value / 257).convert("L")
    if image.has_transparency_data:
        image = Image.alpha_composite(Image.new("RGBA", image.size, "grey"), image.convert("RGBA"))
    return image.convert("RGB")


def decode_image(data: bytes) -> Image.Image:
    """Return the first frame, upright, in RGB, with at most `WORKING_PIXELS` pixels.

    Transparency becomes grey, on which both black and white text is visible. Raises the errors of
    `open_image`.
    """
    with open_image(data) as stored_image:
        ImageOps.exif_transpose(stored_image, in_place=True)
        width, height = stored_image.size
        # In strips, because each step of the conversion copies its input.
        image, strip_height = Image.new("RGB", stored_image.size), STRIP_PIXELS // width
        for top in range(0, height, strip_height):
            strip = stored_image.crop((0, top, width, min(height, top + strip_height)))
            image.paste(_convert_to_rgb(strip), (0, top))
        stored_image.close()
        scale = (WORKING_PIXELS / (width * height)) ** 0.5
        image.thumbnail((max(1, width * scale), max(1, height * scale)))
    return image


def encode_jpeg(image: Image.Image, longest_side: int = MAX_SIDE) -> bytes:
    """Return `image` as a JPEG, downscaled to at most `longest_side` pixels."""
    thumbnail, buffer = image.copy(), BytesIO()
    thumbnail.thumbnail((longest_side, longest_side))
    thumbnail.save(buffer, "JPEG", quality=90)
    return buffer.getvalue()
