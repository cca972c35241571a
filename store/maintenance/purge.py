"""Irreversible removal of an image and of all data that derives from it."""

import time

from memedesk.core.domain.enums import AnalysisState, ReviewState
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.cache import hash_key
from memedesk.core.settings import Settings
from memedesk.store.database.dialect import insert_or_ignore
from memedesk.store.database.full_text import compact_text_index, delete_from_text_index
from memedesk.store.database.schema import (
    annotations,
    concepts,
    corrections,
    decision_fields,
    decisions,
    duplicate_groups,
    holdout_assignments,
    imported_labels,
    meme_embeddings,
    memes,
    mentions,
    pending_erasures,
    predictions,
    purged_file_names,
    version_memes,
    version_scores,
)
from memedesk.store.maintenance.cache_keys import list_cache_keys
from memedesk.store.maintenance.pending_operations import run_pending_operations, schedule_moves
from memedesk.store.media import SHORT_HASH_LENGTH
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, delete, func, insert, select, update

DERIVED_TABLES = (
    imported_labels,
    mentions,
    concepts,
    meme_embeddings,
    corrections,
    annotations,
    holdout_assignments,
    version_scores,
)
PURGE_TIMEOUT_SECONDS, PURGE_RETRY_SECONDS = 5, 0.25


class IncompletePurgeError(MemeDeskError):
    """The image is deleted, but the erasure of its text is still pending."""

    def __init__(self) -> None:
        super().__init__(
            "The purge is incomplete: the image is deleted, but its text may remain in the database files "
            "until no export or other reader is open and, in a large workspace, nobody is reviewing. "
            "The running app then completes the purge, and so does repeating `memedesk purge`."
        )


def find_image_to_purge(workspace: Workspace, name: str) -> tuple[str, int]:
    """Return the stored image for an external id, file name or short hash, and the number of its memes.

    Raises:
        MemeDeskError: `name` matches no image, or several.
    """
    has_name = (memes.c.external_id == name) | (memes.c.image_name == name)
    has_name |= memes.c.picture.in_(
        select(purged_file_names.c.picture).where(purged_file_names.c.name_hash == hash_key(name))
    )
    has_name |= func.substr(memes.c.picture, 1, SHORT_HASH_LENGTH) == name
    with workspace.begin_read() as connection:
        image_names = connection.scalars(select(memes.c.picture).where(has_name).distinct()).all()
        if not image_names:
            raise MemeDeskError(f"No meme has the id or file name {name!r}.")
        if len(image_names) > 1:
            hashes = ", ".join(image_name[:SHORT_HASH_LENGTH] for image_name in image_names)
            raise MemeDeskError(f"{name!r} stands for several images. Name one by its hash: {hashes}.")
        return image_names[0], connection.execute(
            select(func.count()).where(memes.c.picture == image_names[0])
        ).scalar_one()


def purge_images(workspace: Workspace, *image_names: str) -> None:
    """Delete the images and all derived data. The memes' ids, the hashes and the verdicts remain.

    Raises:
        IncompletePurgeError: Other connections delay the erasure past `PURGE_TIMEOUT_SECONDS`.
    """
    cache_directory = Settings.load(workspace.directory).cache.resolve() / "features"
    with workspace.begin_read() as connection:
        cache_keys = [
            key for name in image_names for key in list_cache_keys(connection, name, cache_directory)
        ]
    with workspace.begin_write() as connection:
        for image_name in image_names:
            _delete_image_rows(connection, image_name)
        compact_text_index(connection)
        schedule_moves(connection, image_names)
        erasure = {"cache_directory": str(cache_directory), "cache_keys": cache_keys}
        connection.execute(insert(pending_erasures), erasure)
    deadline = time.monotonic() + PURGE_TIMEOUT_SECONDS
    while not run_pending_operations(workspace):
        if time.monotonic() >= deadline:
            raise IncompletePurgeError
        time.sleep(PURGE_RETRY_SECONDS)


def _delete_image_rows(connection: Connection, image_name: str) -> None:
    meme_ids = select(memes.c.id).where(memes.c.picture == image_name)
    file_names = set(connection.scalars(meme_ids.with_only_columns(memes.c.image_name))) - {""}
    if rows := [{"name_hash": hash_key(name), "picture": image_name} for name in file_names]:
        connection.execute(insert_or_ignore(purged_file_names), rows)
    cleared_values = dict.fromkeys(("text", "caption", "entities", "error", "flag", "verdict", "probability"))
    cleared_values |= {"image_name": "", "extra": {}, "copy_group": None, "to_group": False}
    decision_ids = select(decisions.c.id).where(decisions.c.meme_id.in_(meme_ids))
    # A group holds the hashes of its first meme. Its other members are regrouped.
    group_ids = select(duplicate_groups.c.id).where(duplicate_groups.c.picture == image_name)
    connection.execute(
        update(memes).where(memes.c.copy_group.in_(group_ids)).values(copy_group=None, to_group=True)
    )
    connection.execute(delete(duplicate_groups).where(duplicate_groups.c.picture == image_name))
    connection.execute(
        update(memes)
        .where(memes.c.picture == image_name)
        .values(review=ReviewState.PURGED, analysis=AnalysisState.PURGED, **cleared_values)
    )
    connection.execute(
        update(predictions).where(predictions.c.meme_id.in_(meme_ids)).values(result={}, explanation=b"")
    )
    for table in DERIVED_TABLES:
        connection.execute(delete(table).where(table.c.meme_id.in_(meme_ids)))
    connection.execute(delete(version_memes).where(version_memes.c.picture == image_name))
    connection.execute(update(decisions).where(decisions.c.meme_id.in_(meme_ids)).values(note=None))
    connection.execute(
        delete(decision_fields).where(
            decision_fields.c.decision_id.in_(decision_ids), decision_fields.c.entity.is_not(None)
        )
    )
    delete_from_text_index(connection, meme_ids)
