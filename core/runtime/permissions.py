"""File modes that give access to the owner only, whatever the umask."""

import re
from contextlib import suppress
from pathlib import Path

PRIVATE_FILE_MODE, PRIVATE_DIRECTORY_MODE = 0o600, 0o700
GROUP_AND_OTHER_BITS = 0o077


def create_private_directory(directory: Path) -> None:
    """Create `directory` and its missing parents. Existing directories keep their modes."""
    if not directory.is_dir():
        if not directory.parent.exists():
            create_private_directory(directory.parent)
        directory.mkdir(PRIVATE_DIRECTORY_MODE, exist_ok=True)


def create_private_database(path: Path) -> None:
    """Create an empty file at `path`, whose mode SQLite copies to the -wal and -shm files."""
    # An existing database is not opened: closing a descriptor drops the process's POSIX locks on it.
    with suppress(FileExistsError):
        path.touch(PRIVATE_FILE_MODE, exist_ok=False)


def _restrict_mode(path: Path) -> None:
    # Another process may delete the file, another user may own it, and FAT has no modes.
    with suppress(FileNotFoundError, PermissionError):
        if (mode := path.stat().st_mode) & GROUP_AND_OTHER_BITS:
            path.chmod(mode & ~GROUP_AND_OTHER_BITS)


def restrict_tree(path: Path) -> None:
    """Remove group and other access from `path` and all that it contains. Symbolic links are skipped."""
    if not path.is_symlink():
        for child in path.iterdir() if path.is_dir() else ():
            restrict_tree(child)
        _restrict_mode(path)


def _is_accessible_to_others(path: Path) -> bool:
    try:
        return bool(path.stat().st_mode & GROUP_AND_OTHER_BITS)
    except FileNotFoundError:
        return False


def restrict_directory(directory: Path, name_pattern: str, subdirectories: tuple[str, ...] = ()) -> bool:
    """Make the entries that match `name_pattern` private, and `directory` too if it has no other entries.

    The names in `subdirectories` do not count as other entries, and are not changed. An entry that is
    private already is not traversed. Return whether there are no other entries.
    """
    if not directory.is_dir():
        return not directory.exists()
    entries = [entry for entry in directory.iterdir() if entry.name not in subdirectories]
    matching_entries = [entry for entry in entries if re.fullmatch(name_pattern, entry.name)]
    for entry in filter(_is_accessible_to_others, matching_entries):
        restrict_tree(entry)
    if is_exclusive := len(matching_entries) == len(entries):
        _restrict_mode(directory)
    return is_exclusive
