"""Progress reporting for long operations."""

from collections.abc import Callable

# Receives a status message, the completed count, and the total count (0 if unknown).
ProgressCallback = Callable[[str, int, int], None]


def ignore_progress(message: str, done: int, total: int) -> None:
    """The default `ProgressCallback`, which does nothing."""
