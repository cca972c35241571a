"""The workspace's images, each stored once, unmodified, under its SHA-256."""

import hashlib
from collections.abc import Callable
from pathlib import Path
from typing import NamedTuple

from memedesk.core.errors import MemeDeskError
from memedesk.core.media.images import MAX_SIDE, decode_image, encode_jpeg, open_image, read_image_file
from memedesk.core.media.metadata import strip_metadata
from memedesk.core.runtime.files import write_file_atomically
from memedesk.core.runtime.permissions import create_private_directory

SHORT_HASH_LENGTH = 16  # A hash prefix of this length is the id of a meme imported without one.
BROWSER_ANIMATION_FORMATS = ("GIF", "WEBP", "PNG", "AVIF")
THUMBNAIL_SIDE = 256


class StoredImage(NamedTuple):
    """`name` is the content's SHA-256 in hexadecimal, with the format as its suffix."""

    name: str
    is_animated: bool


def get_relative_image_path(name: str) -> str:
    """Return a POSIX path relative to the workspace, sharded by the first two characters of `name`."""
    return f"images/{name[:2]}/{name}"


def get_image_hash(name: str) -> str:
    """Return the hexadecimal SHA-256 contained in `name`, without reading the file."""
    return name.partition(".")[0]


def build_image_name(data: bytes, image_format: str) -> str:
    """Return the hexadecimal SHA-256 of `data`, with `image_format` as a lowercase extension."""
    return f"{hashlib.sha256(data).hexdigest()}.{image_format.lower()}"


def read_verified_image(path: Path) -> bytes:
    """Return the content of a stored image, after checking it against the SHA-256 in its name."""
    try:
        data = path.read_bytes()
    except FileNotFoundError as error:
        raise MemeDeskError("the stored image is missing") from error
    except OSError as error:
        raise MemeDeskError(f"the stored image cannot be read: {error.strerror}") from error
    if hashlib.sha256(data).hexdigest() != get_image_hash(path.name):
        raise MemeDeskError("the stored image is corrupt")
    return data


def is_image_intact(path: Path) -> bool:
    """Return whether the file is readable and matches the SHA-256 in its name."""
    try:
        read_verified_image(path)
    except MemeDeskError:
        return False
    return True


class MediaStore:
    """The image files under the workspace `directory`, addressed by `StoredImage.name`."""

    def __init__(self, directory: Path) -> None:
        self.directory = directory

    def get_path(self, name: str) -> Path:
        """The file may not exist: a quarantined image is at `get_quarantine_path`."""
        return self.directory / get_relative_image_path(name)

    def get_preview_path(self, name: str) -> Path:
        return self.directory / "previews" / name[:2] / f"{name}.jpg"

    def get_thumbnail_path(self, name: str) -> Path:
        return self.get_preview_path(name).with_suffix(".small.jpg")

    def get_quarantine_path(self, name: str) -> Path:
        return self.directory / "quarantine" / name

    def add_image(self, source: Path, find_target: Callable[[str], Path | None] | None = None) -> StoredImage:
        """Store the file `source`, unless an intact copy is stored.

        Args:
            find_target: Maps the image's name to the path to write, or to None to write nothing.

        Raises:
            MemeDeskError: `source` is unreadable, too large or not a valid image.
        """
        data = read_image_file(source)
        with open_image(data) as image:
            name = build_image_name(data, str(image.format))
            animated = image.format in BROWSER_ANIMATION_FORMATS and getattr(image, "is_animated", False)
            if not (is_stored := is_image_intact(self.get_path(name))):
                image.draft(None, (1, 1))
                image.load()  # Detect a truncated file now, while the report can name its row.
        if not is_stored and (target := (find_target or self.get_path)(name)):
            self._write_file(target, data)
            self._remove_previews(name)  # They may derive from a corrupt file.
        return StoredImage(name, animated)

    def _write_file(self, target: Path, data: bytes) -> None:
        # In the top-level directory, an abandoned draft is found without listing the images.
        with write_file_atomically(
            target, self.directory / target.relative_to(self.directory).parts[0]
        ) as draft:
            draft.write_bytes(data)

    def delete_image(self, name: str) -> None:
        """Delete the image, its previews and its quarantined file."""
        self._remove_public_files(name)
        self.get_quarantine_path(name).unlink(missing_ok=True)

    def _remove_public_files(self, name: str) -> None:
        """Remove the image and its previews, but not its quarantined file."""
        self.get_path(name).unlink(missing_ok=True)
        self._remove_previews(name)

    def _remove_previews(self, name: str) -> None:
        for path in (self.get_preview_path(name), self.get_thumbnail_path(name)):
            path.unlink(missing_ok=True)

    def quarantine_image(self, name: str) -> None:
        """Move the image to the quarantine directory, and delete its previews."""
        _move_file(self.get_path(name), self.get_quarantine_path(name))
        self._remove_public_files(name)

    def restore_image(self, name: str) -> None:
        """Move the image back from the quarantine directory, if it is there."""
        _move_file(self.get_quarantine_path(name), self.get_path(name))

    def read_for_export(self, name: str) -> tuple[bytes, str]:
        """Return the verified image without metadata, and its format: JPEG in place of a rare one."""
        data, image_format = read_verified_image(self.get_path(name)), name.partition(".")[2]
        if image_format in ("heif", "avif", "tiff"):
            data, image_format = encode_jpeg(decode_image(data)), "jpeg"
        return strip_metadata(data), "jpeg" if image_format == "mpo" else image_format

    def get_display_file(self, image: StoredImage) -> Path:
        """Return a JPEG of the pixels that the models receive, or the original of an animation."""
        if image.is_animated:
            return self.get_path(image.name)
        return self._get_or_create_jpeg(image.name, self.get_preview_path(image.name), MAX_SIDE)

    def get_thumbnail_file(self, name: str) -> Path:
        """Return the path of the thumbnail, which is created on first use."""
        return self._get_or_create_jpeg(name, self.get_thumbnail_path(name), THUMBNAIL_SIDE)

    def _get_or_create_jpeg(self, name: str, target: Path, longest_side: int) -> Path:
        if not target.exists():
            self._write_file(
                target, encode_jpeg(decode_image(self.get_path(name).read_bytes()), longest_side)
            )
            if not self.get_path(name).exists():  # It was purged or quarantined during the conversion.
                self._remove_previews(name)
                raise MemeDeskError("the stored image is missing")
        return target


def _move_file(source: Path, target: Path) -> None:
    if source.exists():
        create_private_directory(target.parent)
        source.replace(target)
