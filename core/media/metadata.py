"""Removes EXIF, XMP, IPTC and comments from image files. The orientation and colour profile are kept."""

import re
import struct
import zlib
from collections.abc import Callable
from io import BytesIO

from memedesk.core.media.images import open_image
from PIL import ExifTags, Image, ImageSequence

EXIF_HEADER = b"Exif\0\0"
# In entropy-coded data, 0xFF is followed by 0x00 or by a restart marker.
JPEG_MARKER = re.compile(rb"\xff[^\x00\x01\xd0-\xd8\xff]")
JPEG_START_OF_SCAN, JPEG_END_OF_IMAGE, JPEG_APP0, JPEG_APP1 = 0xDA, 0xD9, 0xE0, 0xE1
JPEG_COLOR_SEGMENTS = (b"ICC_PROFILE\0", b"Adobe")
PNG_IMAGE_CHUNKS = frozenset(
    b"IHDR PLTE IDAT tRNS gAMA cHRM sRGB iCCP cICP mDCV cLLI sBIT bKGD pHYs acTL fcTL fdAT".split()
)
WEBP_IMAGE_CHUNKS = (b"VP8X", b"VP8 ", b"VP8L", b"ALPH", b"ANIM", b"ANMF", b"ICCP")
WEBP_EXIF_FLAG, WEBP_XMP_FLAG = 0x08, 0x04
# Graphic control, the two loop counts, and the colour profile.
GIF_IMAGE_EXTENSIONS = (b"!\xf9", b"!\xff\x0bNETSCAPE2.0", b"!\xff\x0bANIMEXTS1.0", b"!\xff\x0bICCRGBG1012")


def _build_jpeg_segment(marker: int, payload: bytes) -> bytes:
    return struct.pack(">BBH", 0xFF, marker, len(payload) + 2) + payload


def _strip_jpeg(data: bytes, exif: bytes) -> bytes:
    header, body, offset, is_in_scan = bytearray(data[:2]), bytearray(), 2, False
    while True:
        match = JPEG_MARKER.search(data, offset)
        start = match.start() if match else len(data)
        if is_in_scan:
            body += data[offset:start]
        # What follows the end marker, such as a second image or a video, has metadata of its own.
        if not match or (marker := data[start + 1]) == JPEG_END_OF_IMAGE:
            break
        offset = start + 2 + int.from_bytes(data[start + 2 : start + 4])
        payload, is_in_scan = data[start + 4 : offset], marker == JPEG_START_OF_SCAN
        if marker == JPEG_APP0 and payload.startswith(b"JFIF\0"):
            header += _build_jpeg_segment(marker, payload[:12] + b"\0\0")  # The thumbnail's size is 0x0.
        elif marker < JPEG_APP0 or payload.startswith(JPEG_COLOR_SEGMENTS):
            body += data[start:offset]
    if exif:
        header += _build_jpeg_segment(JPEG_APP1, EXIF_HEADER + exif)
    return bytes(header + body + b"\xff\xd9")


def _build_png_chunk(chunk_type: bytes, payload: bytes) -> bytes:
    return len(payload).to_bytes(4) + chunk_type + payload + zlib.crc32(chunk_type + payload).to_bytes(4)


def _strip_png(data: bytes, exif: bytes) -> bytes:
    output, offset = bytearray(data[:8]), 8
    while (chunk_type := data[offset + 4 : offset + 8]) not in (b"IEND", b""):
        end = offset + 12 + int.from_bytes(data[offset : offset + 4])
        if chunk_type in PNG_IMAGE_CHUNKS:
            output += data[offset:end]
        if chunk_type == b"IHDR" and exif:
            output += _build_png_chunk(b"eXIf", exif)
        offset = end
    return bytes(output + _build_png_chunk(b"IEND", b""))


def _strip_webp(data: bytes, exif: bytes) -> bytes:
    chunks, offset = bytearray(), 12
    while offset < min(len(data), 8 + int.from_bytes(data[4:8], "little")):
        size = int.from_bytes(data[offset + 4 : offset + 8], "little")
        end = offset + 8 + size + size % 2
        if data.startswith(WEBP_IMAGE_CHUNKS, offset):
            chunks += data[offset:end]
        offset = end
    if chunks.startswith(b"VP8X"):  # Only the extended format has metadata.
        chunks[8] &= ~(WEBP_EXIF_FLAG | WEBP_XMP_FLAG)
        if exif:
            chunks[8] |= WEBP_EXIF_FLAG
            chunks += b"EXIF" + len(exif).to_bytes(4, "little") + exif + bytes(len(exif) % 2)
    return b"RIFF" + (len(chunks) + 4).to_bytes(4, "little") + b"WEBP" + chunks


def _get_gif_palette_size(flags: bytes) -> int:
    return 3 * 2 ** (1 + (flags[0] & 0x07)) if flags and flags[0] & 0x80 else 0


def _strip_gif(data: bytes, exif: bytes) -> bytes:
    offset = 13 + _get_gif_palette_size(data[10:11])
    output = bytearray(data[:offset])
    while (introducer := data[offset : offset + 1]) not in (b";", b""):
        if introducer not in b",!":  # Decoders skip stray bytes between blocks.
            offset += 1
            continue
        is_frame = introducer == b","
        end = offset + (11 + _get_gif_palette_size(data[offset + 9 : offset + 10]) if is_frame else 2)
        while end < len(data) and data[end]:  # Each sub-block starts with its length.
            end += 1 + data[end]
        if is_frame or data.startswith(GIF_IMAGE_EXTENSIONS, offset):
            output += data[offset : end + 1]
        offset = end + 1
    return bytes(output + b";")


def _reencode_avif(data: bytes, exif: bytes) -> bytes:
    """AVIF addresses its items by absolute offset, so none can be cut out."""
    with open_image(data) as image:
        durations = []
        for frame in ImageSequence.Iterator(image):
            frame.load()
            durations.append(frame.info["duration"])
        image.seek(0)
        output = BytesIO()
        image.save(
            output, "AVIF", save_all=True, duration=durations, quality=90, speed=10, exif=exif, xmp=b""
        )
    return output.getvalue()


STRIPPERS: dict[str | None, Callable[[bytes, bytes], bytes]] = {
    "JPEG": _strip_jpeg,
    "MPO": _strip_jpeg,
    "PNG": _strip_png,
    "WEBP": _strip_webp,
    "GIF": _strip_gif,
    "AVIF": _reencode_avif,
    "BMP": lambda data, exif: data,  # The format has no metadata.
}


def _build_orientation_exif(image: Image.Image) -> bytes:
    """Return a TIFF structure with the orientation of `image` alone, or b"" for an upright image."""
    try:
        orientation = image.getexif().get(ExifTags.Base.Orientation, 1)
    except SyntaxError, ValueError, struct.error:  # Invalid EXIF gives no orientation.
        return b""
    if orientation not in range(2, 9):
        return b""
    exif = Image.Exif()
    exif[ExifTags.Base.Orientation] = int(orientation)
    return exif.tobytes().removeprefix(EXIF_HEADER)


def strip_metadata(data: bytes) -> bytes:
    """Return `data`, whose format is in `STRIPPERS`, without metadata. Only AVIF is re-encoded."""
    with open_image(data) as image:
        strip, exif = STRIPPERS[image.format], _build_orientation_exif(image)
    return strip(data, exif)
