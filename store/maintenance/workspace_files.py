"""Which entries of a workspace directory are MemeDesk's own. The directory may hold unrelated files too."""

import re
import shutil
from pathlib import Path

from memedesk.core.runtime.cache import CACHE_FILE_PATTERN
from memedesk.core.runtime.files import DRAFT_PATTERN, remove_abandoned_drafts
from memedesk.core.runtime.permissions import restrict_directory

ROOT_FILE_PATTERN = (
    r"memedesk(-format-\w+)?\.sqlite(-wal|-shm|-journal)?|settings\.toml"
    r"|(analysis|migration|models|promotion)\.lock"
)
SUBDIRECTORY_PATTERNS = {
    "images": r"[0-9a-f]{2}",
    "previews": r"[0-9a-f]{2}",
    "quarantine": r"[0-9a-f]{64}\.\w+",
    "features": CACHE_FILE_PATTERN,
    "models": r"[0-9a-f]{12}|promotions\.json",
}
# Up to format 0005, drafts had these names and no lock.
UNLOCKED_DRAFT_PATTERN = re.compile(r"\.[0-9a-f]{32}\.draft(-wal|-shm|-journal)?|\.draft-\w{8}")


def restrict_workspace(directory: Path) -> None:
    """Make MemeDesk's entries accessible to their owner only."""
    exclusive_names = tuple(
        name
        for name, pattern in SUBDIRECTORY_PATTERNS.items()
        if restrict_directory(directory / name, f"{pattern}|{DRAFT_PATTERN}")
    )
    restrict_directory(directory, f"{ROOT_FILE_PATTERN}|{DRAFT_PATTERN}", exclusive_names)


def remove_workspace_drafts(directory: Path) -> None:
    """Remove the drafts of dead processes. The time does not depend on the number of images."""
    for name in ("", *SUBDIRECTORY_PATTERNS):
        remove_abandoned_drafts(directory / name)


def remove_unlocked_drafts(directory: Path) -> None:
    """Remove the drafts of formats up to 0005. It lists every image directory, so it is slow."""
    for pattern in (".*", "models/.*", "images/??/.*", "previews/??/.*"):
        for path in list(directory.glob(pattern)):
            if UNLOCKED_DRAFT_PATTERN.fullmatch(path.name):
                shutil.rmtree(path) if path.is_dir() else path.unlink()
