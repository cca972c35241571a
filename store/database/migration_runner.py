"""Upgrades a database to the newest revision, after saving a copy of it."""

from collections.abc import Callable
from pathlib import Path

from filelock import FileLock
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.files import write_file_atomically
from memedesk.core.runtime.permissions import PRIVATE_FILE_MODE, create_private_database
from memedesk.store.database.engine import Database
from sqlalchemy import inspect, text

MIGRATIONS_DIRECTORY = Path(__file__).parent / "migrations"
PRE_MIGRATION_FILE_NAME = "memedesk-format-{}.sqlite"


def _create_migration_lock(database: Database) -> FileLock:
    return FileLock(database.directory / "migration.lock", mode=PRIVATE_FILE_MODE)


def _read_revision(database: Database) -> str | None:
    with database.begin_read() as connection:
        if not inspect(connection).has_table("alembic_version"):
            return None
        return connection.scalar(text("SELECT version_num FROM alembic_version"))


def _run_migrations(database: Database) -> None:
    # Importing Alembic takes longer than most commands run.
    from alembic import command
    from alembic.config import Config

    config = Config()
    config.set_main_option("script_location", str(MIGRATIONS_DIRECTORY).replace("%", "%%"))
    with database.begin_migration() as connection:
        config.attributes["connection"] = connection
        command.upgrade(config, "head")


def migrate_database(database: Database, before_upgrade: Callable[[], None]) -> None:
    """Create the database or upgrade it, in one transaction and one process at a time.

    Args:
        before_upgrade: Called under the lock, only if an existing database is to be upgraded.

    Raises:
        MemeDeskError: The database has a revision that this release does not know.
    """
    # A script's name starts with its revision.
    revisions = sorted(script.stem.partition("_")[0] for script in MIGRATIONS_DIRECTORY.glob("versions/*.py"))
    with _create_migration_lock(database):
        create_private_database(database.path)
        if (revision := _read_revision(database)) == revisions[-1]:
            return
        if revision is not None:
            if revision not in revisions:
                raise MemeDeskError(
                    f"A newer MemeDesk wrote the workspace {database.directory}. Upgrade to open it."
                )
            before_upgrade()
            with write_file_atomically(
                database.directory / PRE_MIGRATION_FILE_NAME.format(revision)
            ) as draft:
                database.write_snapshot(draft)
        _run_migrations(database)


def remove_pre_migration_copies(database: Database) -> None:
    """Delete the copies that upgrades have saved, with their -wal and -shm files."""
    with _create_migration_lock(database):
        for path in database.directory.glob(PRE_MIGRATION_FILE_NAME.format("*") + "*"):
            path.unlink()
