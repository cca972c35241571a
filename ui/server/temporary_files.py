"""A server's temporary files, in a directory that only its owner can read."""

import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock

PREFIX = "memedesk-server-"


def _remove_orphaned_directories(own_directory: Path) -> None:
    """A killed server leaves its directory behind, with the lock released."""
    # `files` is created under the lock, so the directory of a server that is starting does not match.
    for files_directory in own_directory.parent.glob(f"{PREFIX}*/files"):
        directory = files_directory.parent
        with suppress(OSError):  # Includes the lock's timeout.
            if directory != own_directory and directory.lstat().st_uid == own_directory.stat().st_uid:
                with FileLock(directory / "lock", timeout=0):
                    shutil.rmtree(files_directory)
                shutil.rmtree(directory)


@contextmanager
def create_temporary_directory() -> Iterator[Path]:
    """Yields an empty directory, which is deleted on exit or, after a kill, when the next server starts."""
    with TemporaryDirectory(prefix=PREFIX) as name, FileLock(Path(name, "lock")):
        _remove_orphaned_directories(Path(name))
        files_directory = Path(name, "files")
        files_directory.mkdir(mode=0o700)
        yield files_directory
