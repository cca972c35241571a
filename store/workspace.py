"""A workspace is one directory: the database, the images, trained models and settings."""

from contextlib import AbstractContextManager, suppress
from pathlib import Path
from typing import Self

from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.core.runtime.permissions import create_private_directory
from memedesk.store.database.engine import DATABASE_FILE_NAME, DRIVER_ERRORS, Database
from memedesk.store.database.migration_runner import migrate_database
from memedesk.store.maintenance.pending_operations import run_pending_operations
from memedesk.store.maintenance.workspace_files import (
    remove_unlocked_drafts,
    remove_workspace_drafts,
    restrict_workspace,
)
from memedesk.store.media import MediaStore
from sqlalchemy import Connection


class Workspace:
    """Opens the workspace in `directory`: creates or upgrades it, and completes interrupted file operations.

    Raises:
        MemeDeskError: The directory or its database cannot be opened, or a newer release wrote it.
    """

    def __init__(self, directory: Path | str) -> None:
        self.directory = Path(directory)
        self.database, self.media = Database(self.directory), MediaStore(self.directory)
        self.features_directory = self.directory / "features"
        try:
            create_private_directory(self.directory)
            migrate_database(self.database, lambda: remove_unlocked_drafts(self.directory))
            remove_workspace_drafts(self.directory)
            restrict_workspace(self.directory)
        except (OSError, *DRIVER_ERRORS) as error:
            cause = getattr(error, "orig", error)
            raise MemeDeskError(f"The workspace {self.directory} cannot be opened: {cause}") from error
        with suppress(OSError, UnavailableError):  # They stay pending, and `doctor` reports them.
            # Pyright loads this file under two paths, and so sees two `Workspace` classes.
            run_pending_operations(self, allow_long_vacuum=False)  # pyright: ignore[reportArgumentType]

    @classmethod
    def existing(cls, directory: Path) -> Self:
        """Open the workspace, but raise `MemeDeskError` rather than create one in a mistyped `directory`."""
        if not (directory / DATABASE_FILE_NAME).exists():
            raise MemeDeskError(f"There is no workspace at {directory}.")
        return cls(directory)

    def begin_read(self) -> AbstractContextManager[Connection]:
        """Begin a transaction that reads one snapshot."""
        return self.database.begin_read()

    def begin_write(self, durable: bool = True) -> AbstractContextManager[Connection]:
        """Begin a transaction that holds the write lock. Unless `durable`, its commit skips fsync."""
        return self.database.begin_write(durable)
