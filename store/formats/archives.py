"""Extracts zip archives, including those that Windows and macOS write."""

import unicodedata
import zlib
from contextlib import suppress
from pathlib import Path
from zipfile import BadZipFile, ZipFile

from memedesk.core.errors import MemeDeskError
from memedesk.store.formats.limits import check_archive


def extract_archive(path: Path, output_directory: Path) -> None:
    """Extract `path` into `output_directory`, and write nothing outside it.

    Raises:
        MemeDeskError: The archive is corrupt or exceeds a limit. Extracted files are not removed.
    """
    try:
        with ZipFile(path) as archive:
            check_archive(archive)
            for member in archive.infolist():
                # macOS writes UTF-8 names without the UTF-8 flag, and PowerShell writes backslashes.
                with suppress(UnicodeError):
                    member.filename = member.filename.encode("cp437").decode()
                member.filename = unicodedata.normalize("NFC", member.filename).replace("\\", "/")
                # `extract` strips "..", drives and leading slashes, and creates no symlinks.
                archive.extract(member, output_directory)
    except (MemeDeskError, BadZipFile, OSError, RuntimeError, EOFError, ValueError, zlib.error) as error:
        raise MemeDeskError(f"the zip cannot be unpacked: {error}") from error
