"""Removal of deleted rows from an SQLite database's write-ahead log."""

import sqlite3
from contextlib import closing
from pathlib import Path

from memedesk.core.errors import UnavailableError

# A TRUNCATE checkpoint holds the write lock for as long as it waits for readers.
CHECKPOINT_TIMEOUT_SECONDS = 0.02


def truncate_wal(database_path: Path) -> bool:
    """Copy the log into the database and empty it. Return False if another connection prevents that."""
    try:
        with closing(sqlite3.connect(database_path, timeout=CHECKPOINT_TIMEOUT_SECONDS)) as database:
            database.execute("PRAGMA wal_checkpoint(PASSIVE)")  # Copies pages without the write lock.
            is_busy, _, _ = database.execute("PRAGMA wal_checkpoint(TRUNCATE)").fetchone()
    except sqlite3.DatabaseError as error:
        if not error.sqlite_errorname.startswith("SQLITE_BUSY"):
            raise UnavailableError(f"The checkpoint of {database_path} failed: {error}.") from error
        return False
    return not is_busy
