"""Atomic writes of files and directories that are private to their owner."""

import errno
import os
import shutil
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path
from tempfile import TemporaryDirectory

from filelock import FileLock
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.permissions import PRIVATE_DIRECTORY_MODE, create_private_directory, restrict_tree

DRAFT_PREFIX = ".memedesk-draft-"
DRAFT_PATTERN = rf"\{DRAFT_PREFIX}\w+"
DISK_FULL_ERRNOS = (errno.ENOSPC, errno.EDQUOT, errno.EFBIG)


def remove_abandoned_drafts(directory: Path) -> None:
    """Delete the drafts in `directory` whose process has died. A live writer holds its draft's lock."""
    for scratch in directory.glob(f"{DRAFT_PREFIX}*"):
        with suppress(OSError):  # Includes the lock's timeout, and another user's draft.
            # `content` is created under the lock. Without it, the writer may be about to take the lock.
            if not scratch.is_symlink() and (scratch / "content").exists():
                with FileLock(scratch / "lock", blocking=False):
                    shutil.rmtree(scratch / "content", ignore_errors=True)
                shutil.rmtree(scratch)


@contextmanager
def _create_draft(target: Path, draft_directory: Path) -> Iterator[Path]:
    """Yield an unused path in a private, locked directory, which is deleted when the block ends."""
    try:
        create_private_directory(target.parent)
        with (
            TemporaryDirectory(
                prefix=DRAFT_PREFIX, dir=draft_directory, ignore_cleanup_errors=True
            ) as scratch,
            FileLock(Path(scratch, "lock")),
        ):
            Path(scratch, "content").mkdir()
            yield Path(scratch, "content", "draft")
    except OSError as error:
        if error.errno not in DISK_FULL_ERRNOS:
            raise
        raise OSError(f"There is not enough disk space to write {target} ({error.strerror}).") from error


@contextmanager
def write_file_atomically(target: Path, draft_directory: Path | None = None) -> Iterator[Path]:
    """Write to the path that this yields; it becomes `target` once the block has succeeded.

    A caller that passes `draft_directory`, an ancestor of `target`, removes the abandoned drafts there.
    """
    if draft_directory is None:
        remove_abandoned_drafts(target.parent)
    with _create_draft(target, draft_directory or target.parent) as draft:
        yield draft
        restrict_tree(draft)
        with draft.open("rb+") as file:
            os.fsync(file.fileno())
        draft.replace(target)


@contextmanager
def write_directory_atomically(target: Path) -> Iterator[Path]:
    """Fill the directory that this yields; it becomes the new `target`, zipped if that ends in .zip."""
    remove_abandoned_drafts(target.parent)
    if target.exists() and (target.is_file() or any(target.iterdir())):
        raise MemeDeskError(f"{target} exists already, and is never overwritten. Choose a new name.")
    with _create_draft(target, target.parent) as draft:
        draft.mkdir(PRIVATE_DIRECTORY_MODE)
        yield draft
        restrict_tree(draft)  # A zip records these modes.
        if target.suffix.lower() == ".zip":
            draft = Path(shutil.make_archive(str(draft), "zip", draft))
            restrict_tree(draft)
        elif target.exists():
            target.rmdir()
        draft.rename(target)
