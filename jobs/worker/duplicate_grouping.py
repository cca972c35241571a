"""Groups duplicate images by perceptual hash. It needs no model, so it runs ahead of the analysis."""

import time
from contextlib import suppress
from functools import lru_cache
from pathlib import Path

from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.core.media.images import decode_image, read_image_file
from memedesk.core.media.pdq import compute_pdq_hash
from memedesk.store.memes.duplicates import assign_duplicate_groups, list_ungrouped_memes
from memedesk.store.workspace import Workspace

MEMES_PER_TRANSACTION, POLL_INTERVAL_SECONDS = 25, 2


@lru_cache(1024)  # An exception is not cached, so a repaired image is read again.
def _compute_hash(path: Path) -> bytes | None:
    return compute_pdq_hash(decode_image(read_image_file(path)))


def _compute_hash_or_none(path: Path) -> bytes | None:
    try:
        return _compute_hash(path)
    except MemeDeskError:
        return None  # The analysis reports a corrupt image.


def group_duplicates(workspace: Workspace) -> None:
    """Assign every ungrouped meme to a duplicate group."""
    while image_files := list_ungrouped_memes(workspace, MEMES_PER_TRANSACTION):
        assign_duplicate_groups(
            workspace,
            {
                meme_id: _compute_hash_or_none(workspace.media.get_path(image_file))
                for meme_id, image_file in image_files.items()
            },
        )


def run_grouping_loop(workspace: Workspace) -> None:
    """Group new memes as they are imported. Never returns."""
    while True:
        with suppress(UnavailableError):
            group_duplicates(workspace)
        time.sleep(POLL_INTERVAL_SECONDS)
