"""File operations that follow a commit. Each is a row, added in that transaction and deleted when done.

Every operation is idempotent, so any process may run it again after a crash.
"""

import time
from collections.abc import Iterable
from pathlib import Path
from typing import TYPE_CHECKING

from memedesk.core.domain.enums import AnalysisState, ReviewState
from memedesk.core.runtime.cache import erase_entries
from memedesk.store.database.dialect import bypass_index, insert_or_ignore
from memedesk.store.database.migration_runner import remove_pre_migration_copies
from memedesk.store.database.schema import claims, match_ids, memes, pending_erasures, pending_moves
from memedesk.store.maintenance.workspace_files import remove_workspace_drafts
from sqlalchemy import Connection, delete, exists, select, update

if TYPE_CHECKING:
    from memedesk.store.workspace import Workspace

# A larger database is vacuumed only while nobody reviews, because VACUUM holds the write lock.
MAX_SHORT_VACUUM_BYTES = 128 * 2**20


def schedule_moves(connection: Connection, image_names: Iterable[str]) -> None:
    """Record that these images' files must follow a change of their memes' review state."""
    if rows := [{"picture": name} for name in image_names]:
        connection.execute(insert_or_ignore(pending_moves), rows)


def requeue_analysis(connection: Connection, image_name: str) -> None:
    """Requeue the analysis and grouping that may have failed to read this image's file."""
    has_image = memes.c.picture == image_name
    # The image's index is more selective.
    has_failed = bypass_index(memes.c.analysis).in_([AnalysisState.FAILED, AnalysisState.RUNNING])
    connection.execute(
        update(memes)
        .where(has_image, has_failed)
        .values(analysis=AnalysisState.PENDING, attempts=0, error=None)
    )
    connection.execute(update(memes).where(has_image, memes.c.copy_group.is_not(None)).values(to_group=True))


def run_pending_moves(workspace: Workspace) -> None:
    """Move or delete each scheduled image's files, according to its memes' current review state."""
    with workspace.begin_read() as connection:
        if not connection.scalar(select(pending_moves).limit(1)):
            return
    # The write lock keeps the state from changing between the query and the move.
    with workspace.begin_write() as connection:
        for name in connection.scalars(delete(pending_moves).returning(pending_moves.c.picture)).all():
            match connection.scalar(select(memes.c.review).where(memes.c.picture == name).limit(1)):
                case ReviewState.PURGED:
                    workspace.media.delete_image(name)
                case ReviewState.QUARANTINED:
                    workspace.media.quarantine_image(name)
                case _:
                    workspace.media.restore_image(name)
                    requeue_analysis(connection, name)


def run_pending_operations(workspace: Workspace, allow_long_vacuum: bool = True) -> bool:
    """Return whether all are done. A purge stays pending for as long as it would have to block others."""
    with workspace.begin_read() as connection:
        erasures = connection.execute(select(pending_erasures)).all()
        has_reviewers = connection.scalar(select(exists().where(claims.c.expires_at > time.time())))
    run_pending_moves(workspace)
    if not erasures:
        return True
    remove_workspace_drafts(workspace.directory)
    remove_pre_migration_copies(workspace.database)
    is_selected = match_ids((erasure.id for erasure in erasures), pending_erasures.c.id)
    results = [
        erase_entries(directory, erasure.cache_keys)
        for erasure in erasures
        for directory in (workspace.features_directory, Path(erasure.cache_directory))
    ]
    if not workspace.database.truncate_log():
        return False
    # `secure_delete` misses the copies that rebalancing a b-tree leaves in a page's unused space.
    if not all(erasure.is_vacuumed for erasure in erasures):
        is_long = workspace.database.get_size_bytes() > MAX_SHORT_VACUUM_BYTES
        if is_long and (has_reviewers or not allow_long_vacuum):
            return False
        workspace.database.vacuum()
        with workspace.begin_write() as connection:
            connection.execute(update(pending_erasures).where(is_selected).values(is_vacuumed=True))
        results.append(workspace.database.truncate_log())
    if all(results):
        with workspace.begin_write() as connection:
            connection.execute(delete(pending_erasures).where(is_selected))
    return all(results)
