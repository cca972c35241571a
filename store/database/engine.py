"""The SQLite database: its connections, transactions and whole-file operations."""

import shutil
import sqlite3
import threading
from collections.abc import Iterator
from contextlib import AbstractContextManager, closing, contextmanager
from pathlib import Path
from typing import Any

from memedesk.core.errors import UnavailableError
from memedesk.core.runtime.write_ahead_log import truncate_wal
from sqlalchemy import URL, Connection, NullPool, create_engine, event
from sqlalchemy.exc import DatabaseError, IntegrityError

DATABASE_FILE_NAME = "memedesk.sqlite"
BUSY_TIMEOUT_SECONDS = 60
DRIVER_ERRORS = (DatabaseError, sqlite3.Error)


def _configure_connection(connection: sqlite3.Connection, _: Any) -> None:
    connection.isolation_level = None  # The driver would begin no transaction for a SELECT or for DDL.
    connection.execute("PRAGMA foreign_keys=ON")
    connection.execute("PRAGMA synchronous=FULL")
    connection.execute("PRAGMA secure_delete=ON")  # Overwrite the rows that a purge deletes.


class Database:
    """The database file in `directory`. Errors other than `IntegrityError` become `UnavailableError`."""

    def __init__(self, directory: Path) -> None:
        self.directory, self.path = directory, directory / DATABASE_FILE_NAME
        self.engine = create_engine(
            URL.create("sqlite", database=str(self.path)),
            connect_args={"timeout": BUSY_TIMEOUT_SECONDS},
            pool_size=10,
            max_overflow=-1,
        )
        event.listen(self.engine, "connect", _configure_connection)
        # SQLite's busy handler polls with growing delays, which can starve a thread under contention.
        self._write_lock = threading.Lock()

    @contextmanager
    def _begin_transaction(self, *statements: str) -> Iterator[Connection]:
        try:
            with self.engine.begin() as connection:
                for statement in statements:
                    connection.exec_driver_sql(statement)
                yield connection
        except IntegrityError:
            raise
        except DatabaseError as error:
            raise UnavailableError(f"The database in {self.directory} failed: {error.orig}.") from error

    def begin_read(self) -> AbstractContextManager[Connection]:
        """Begin a transaction that reads one snapshot and blocks no writer."""
        return self._begin_transaction("BEGIN")

    @contextmanager
    def begin_write(self, durable: bool = True) -> Iterator[Connection]:
        """Begin a transaction that holds the global write lock, so a check and a write are atomic.

        The lock is taken at once, since SQLite cannot wait for it after a read.

        Args:
            durable: If False, the commit skips fsync, and a power failure may roll it back.
        """
        pragma = f"PRAGMA synchronous={'FULL' if durable else 'NORMAL'}"
        with self._write_lock, self._begin_transaction(pragma, "BEGIN IMMEDIATE") as connection:
            yield connection

    @contextmanager
    def begin_migration(self) -> Iterator[Connection]:
        """Begin a write transaction without foreign key checks, which would forbid rebuilding a table."""
        with self.engine.connect() as connection:
            connection.detach()  # Its pragmas must not return to the pool.
            for statement in ("PRAGMA journal_mode=WAL", "PRAGMA foreign_keys=OFF", "BEGIN IMMEDIATE"):
                connection.exec_driver_sql(statement)
            yield connection
            connection.commit()

    def get_size_bytes(self) -> int:
        """Count the main database file only, without the write-ahead log."""
        return self.path.stat().st_size

    def vacuum(self) -> None:
        """Rewrite every page, under the write lock. It needs twice the database's size in free space."""
        required_bytes = 2 * self.get_size_bytes()
        if shutil.disk_usage(self.directory).free < required_bytes:
            raise UnavailableError(
                f"Rewriting the database in {self.directory} needs {required_bytes // 2**20 + 1:,} MB "
                "of free disk space."
            )
        with self._write_lock, self._begin_transaction("VACUUM"):
            pass

    def truncate_log(self) -> bool:
        """Empty the write-ahead log. Return False if another connection prevents that."""
        return truncate_wal(self.path)

    def write_snapshot(self, output_path: Path) -> None:
        """Write a consistent copy of the database, also during concurrent writes."""
        try:
            with (
                closing(sqlite3.connect(self.path, timeout=BUSY_TIMEOUT_SECONDS)) as source,
                closing(sqlite3.connect(output_path)) as snapshot,
            ):
                source.backup(snapshot)
        except sqlite3.Error as error:
            raise UnavailableError(
                f"The database in {self.directory} cannot be copied: {error}. Check the free disk space."
            ) from error

    def check_integrity(self) -> list[str]:
        """Return a message for each structural error, and one for all foreign key violations."""
        with self.begin_read() as connection:
            lines = connection.exec_driver_sql("PRAGMA integrity_check").scalars()
            errors = [line for line in lines if line != "ok"]
            if violations := connection.exec_driver_sql("PRAGMA foreign_key_check").all():
                errors.append(f"{len(violations)} rows refer to rows that are missing")
        return errors


def open_snapshot(path: Path) -> Connection:
    """Connect to a file from `Database.write_snapshot`. Closing the connection closes the file."""
    return create_engine(URL.create("sqlite", database=str(path)), poolclass=NullPool).connect()
