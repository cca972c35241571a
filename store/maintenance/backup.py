"""A backup whose image files agree with its database, whatever changes while it is written."""

import shutil
from contextlib import suppress
from pathlib import Path

from memedesk.core.domain.enums import AnalysisState, ReviewState
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.files import write_directory_atomically
from memedesk.store.database.engine import DATABASE_FILE_NAME, open_snapshot
from memedesk.store.database.schema import memes
from memedesk.store.media import MediaStore
from memedesk.store.workspace import Workspace
from sqlalchemy import func, select


def _copy_image(source: MediaStore, name: str, target: Path) -> bool:
    """Return whether the file was found. A quarantine or a release may move it between two attempts."""
    target.parent.mkdir(parents=True, exist_ok=True)
    for path in (source.get_path(name), source.get_quarantine_path(name)) * 2:
        with suppress(FileNotFoundError):
            shutil.copyfile(path, target)
            return True
    return False


def _copy_snapshot(workspace: Workspace, draft: Path) -> tuple[int, list[str]]:
    """Copy the database, and make the files in `draft` agree with the copy.

    Return the number of purged memes in the copy, and the names of the images that were not found.
    """
    (draft / DATABASE_FILE_NAME).unlink(missing_ok=True)
    workspace.database.write_snapshot(draft / DATABASE_FILE_NAME)
    draft_images, purged_count, missing_names = MediaStore(draft), 0, []
    with open_snapshot(draft / DATABASE_FILE_NAME) as snapshot:
        # The memes of one image are all hidden, or none is.
        query = select(memes.c.picture, func.min(memes.c.review), func.count()).group_by(memes.c.picture)
        for name, review_state, meme_count in snapshot.execute(query):
            if review_state == ReviewState.PURGED:
                draft_images.delete_image(name)
                purged_count += meme_count
                continue
            if review_state == ReviewState.QUARANTINED:
                draft_images.quarantine_image(name)
                target = draft_images.get_quarantine_path(name)
            else:
                draft_images.restore_image(name)
                target = draft_images.get_path(name)
            if not target.exists() and not _copy_image(workspace.media, name, target):
                missing_names.append(name)
    return purged_count, missing_names


def _copy_tree(source: Path, target: Path) -> None:
    """Unlike `shutil.copytree`, this stops at the first error, such as a full disk. Drafts are skipped."""
    if source.is_dir():
        target.mkdir()
        for child in source.glob("[!.]*"):
            _copy_tree(child, target / child.name)
    elif source.exists():
        shutil.copyfile(source, target)


def copy_workspace(workspace: Workspace, draft: Path) -> list[str]:
    """Fill `draft`, and return the names of the images that are missing from the workspace."""
    while True:
        purged_count, missing_names = _copy_snapshot(workspace, draft)
        # A purge since the snapshot has deleted a file that it needs. The next pass copies only the changes.
        with workspace.begin_read() as connection:
            if (
                connection.scalar(select(func.count()).where(memes.c.analysis == AnalysisState.PURGED))
                == purged_count
            ):
                break
    for name in ("models", "settings.toml"):
        _copy_tree(workspace.directory / name, draft / name)
    return missing_names


def create_backup(workspace: Workspace, output_path: Path) -> list[str]:
    """Write a copy that is itself a workspace, to a directory or a ZIP file.

    Returns:
        The names of the images that are missing from the workspace, and so from the copy.

    Raises:
        MemeDeskError: `output_path` is inside the workspace.
    """
    if output_path.resolve().is_relative_to(workspace.directory.resolve()):
        raise MemeDeskError("A backup belongs outside its workspace.")
    with write_directory_atomically(output_path) as draft:
        return copy_workspace(workspace, draft)
