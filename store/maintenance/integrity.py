"""Checks the database and the stored images."""

from collections.abc import Sequence

from memedesk.core.domain.enums import ReviewState
from memedesk.store.database.schema import memes, pending_erasures, pending_moves
from memedesk.store.media import is_image_intact
from memedesk.store.workspace import Workspace
from sqlalchemy import func, select

MAX_LISTED_IMAGES = 10


def count_analysis_states(workspace: Workspace) -> dict[str, int]:
    """Return the number of memes for each value of `memes.analysis` that occurs."""
    with workspace.begin_read() as connection:
        query = select(memes.c.analysis, func.count()).group_by(memes.c.analysis)
        return {state: count for state, count in connection.execute(query)}


def check_integrity(workspace: Workspace) -> list[str]:
    """Return a message for each error in the database or the images. Every image is read and hashed."""
    errors = workspace.database.check_integrity()
    with workspace.begin_read() as connection:
        if any(connection.execute(select(table)).first() for table in (pending_moves, pending_erasures)):
            errors.append("a purge, quarantine or release is incomplete")
    return errors + _find_image_errors(workspace)


def _find_image_errors(workspace: Workspace) -> list[str]:
    columns = (func.min(column).label(column.name) for column in (memes.c.image_name, memes.c.review))
    query = select(memes.c.picture, *columns).where(memes.c.review != ReviewState.PURGED)
    with workspace.begin_read() as connection:
        rows = connection.execute(query.group_by(memes.c.picture)).all()
    media, file_names_by_state = workspace.media, dict[str, list[str]]()
    for row in rows:
        path = (media.get_quarantine_path if row.review == ReviewState.QUARANTINED else media.get_path)(
            row.picture
        )
        if not is_image_intact(path):
            file_names_by_state.setdefault("corrupt" if path.exists() else "missing", []).append(
                row.image_name
            )
    return [
        f"{len(names)} images are {state} ({format_name_list(names)}): import them again to repair them"
        for state, names in file_names_by_state.items()
    ]


def format_name_list(names: Sequence[str]) -> str:
    """Join the first `MAX_LISTED_IMAGES` names, and give the number of the others."""
    omitted_count = len(names) - MAX_LISTED_IMAGES
    return ", ".join(names[:MAX_LISTED_IMAGES]) + (
        f" and {omitted_count:,} more" if omitted_count > 0 else ""
    )
