"""An exported image has no metadata, and so another hash. Its alias maps that hash to the stored image."""

from collections.abc import Iterable, Sequence
from itertools import batched
from pathlib import Path

from memedesk.core.domain.enums import ReviewState
from memedesk.store.database.dialect import insert_or_ignore
from memedesk.store.database.schema import IS_VISIBLE, image_aliases, memes
from memedesk.store.media import SHORT_HASH_LENGTH, StoredImage
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, bindparam, select

ALIASES_PER_TRANSACTION = 5000
_REVIEW_STATE = select(memes.c.review).where(memes.c.picture == bindparam("name")).limit(1)
_ALIASED_IMAGES = select(image_aliases.c.picture).where(image_aliases.c.alias == bindparam("name"))


def add_aliases(workspace: Workspace, aliases: Iterable[tuple[str, str]]) -> None:
    """Store each pair of an alias and a stored image's name."""
    for pairs in batched(aliases, ALIASES_PER_TRANSACTION, strict=False):
        with workspace.begin_write() as connection:
            rows = [{"alias": alias, "picture": image_name} for alias, image_name in pairs]
            connection.execute(insert_or_ignore(image_aliases), rows)


def list_aliases(connection: Connection, image_names: set[str]) -> set[str]:
    """Return the aliases of these stored images."""
    return {row.alias for row in connection.execute(select(image_aliases)) if row.picture in image_names}


def find_import_path(workspace: Workspace, image_name: str) -> Path | None:
    """Return the path at which to store an imported image, or None if it is purged or only an alias."""
    with workspace.begin_read() as connection:
        review_state = connection.scalar(_REVIEW_STATE, {"name": image_name})
        is_only_alias = not review_state and connection.scalar(_ALIASED_IMAGES, {"name": image_name})
    if review_state == ReviewState.PURGED or is_only_alias:
        return None
    if review_state == ReviewState.QUARANTINED:
        return workspace.media.get_quarantine_path(image_name)
    return workspace.media.get_path(image_name)


def resolve_aliases(
    connection: Connection, images: Sequence[tuple[str | None, StoredImage]]
) -> list[StoredImage]:
    """For each pair of a row's id and its image, return the stored image that the row refers to."""
    query = select(image_aliases).where(image_aliases.c.alias.in_({image.name for _, image in images}))
    candidates: dict[str, list[str]] = {}
    for row in connection.execute(query):
        candidates.setdefault(row.alias, [row.alias]).append(row.picture)
    return [
        _select_image(connection, row_id, candidates[image.name]) if image.name in candidates else image
        for row_id, image in images
    ]


def _select_image(connection: Connection, row_id: str | None, image_names: list[str]) -> StoredImage:
    """Images that differ only in metadata share an alias. A hidden one comes first, then one with the id."""
    ranked_images = []
    for name in image_names:
        query = select(IS_VISIBLE, memes.c.animated).where(memes.c.picture == name).limit(1)
        if meme := connection.execute(query).first():
            has_id = row_id == name[:SHORT_HASH_LENGTH] or bool(
                connection.execute(query.where(memes.c.external_id == row_id)).first()
            )
            ranked_images.append(((meme[0], not has_id), StoredImage(name, meme.animated)))
    return min(ranked_images, key=lambda ranked: ranked[0])[1]
