"""Image files with metadata, and checks for its removal."""

import random
from io import BytesIO

from PIL import ExifTags, Image, ImageSequence, PngImagePlugin

SECRET = b"home address"


def encode_image(image_format, orientation=6, frame_count=1, secret=SECRET, seed=0, **options):
    generator = random.Random(seed)
    first_frame, *other_frames = (
        Image.frombytes("RGB", (64, 32), generator.randbytes(6144)) for _ in range(frame_count)
    )
    exif, text_chunks, output = Image.Exif(), PngImagePlugin.PngInfo(), BytesIO()
    exif[ExifTags.Base.Orientation], exif[ExifTags.Base.Artist] = orientation, secret.decode()
    if image_format != "TIFF":
        exif.get_ifd(ExifTags.IFD.GPSInfo)[ExifTags.GPS.GPSLatitude] = (51.0, 30.0, 2.0)
    text_chunks.add_text("Comment", secret.decode())
    options |= {
        "exif": exif.tobytes(),
        "xmp": b"<x>%s</x>" % secret,
        "comment": secret,
        "pnginfo": text_chunks,
    }
    if other_frames:
        options |= {"save_all": True, "append_images": other_frames, "duration": 70, "loop": 0}
    first_frame.save(output, image_format, **options)
    assert secret in output.getvalue()
    return output.getvalue()


def list_frames(data):
    with Image.open(BytesIO(data)) as image:
        return [
            (frame.convert("RGBA").tobytes(), frame.info.get("duration"), frame.info.get("loop"))
            for frame in ImageSequence.Iterator(image)
        ]


def assert_no_metadata(data):
    assert SECRET not in data
    assert set(Image.open(BytesIO(data)).getexif()) <= {ExifTags.Base.Orientation}
