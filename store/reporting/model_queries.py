"""The queries for retraining and for comparing model versions. Each reads one consistent snapshot."""

from collections.abc import Collection, Iterable
from itertools import batched

from memedesk.core.encoders.embeddings import Embeddings
from memedesk.store.analysis.embeddings import find_embeddings
from memedesk.store.database.schema import IS_VISIBLE, match_ids, memes
from memedesk.store.review.items import get_display_name
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.versions.registry import Version, find_training_images, load_lineage
from memedesk.store.workspace import Workspace
from sqlalchemy import select

EMBEDDING_BATCH_SIZE = 10_000  # `find_embeddings` binds one parameter per id.


def load_embeddings(workspace: Workspace, meme_ids: Iterable[int]) -> dict[int, Embeddings]:
    """Return the stored embeddings by meme id, for any number of memes. Quarantined memes are omitted."""
    embeddings: dict[int, Embeddings] = {}
    with workspace.begin_read() as connection:
        for batch in batched(meme_ids, EMBEDDING_BATCH_SIZE, strict=False):
            embeddings |= find_embeddings(connection, batch)
    return embeddings


def load_external_training_images(workspace: Workspace, version_ids: Iterable[str]) -> set[str]:
    """Return the image file names on which any of the versions was trained in another workspace."""
    with workspace.begin_read() as connection:
        return set().union(
            *(find_training_images(connection, version_id, only_imported=True) for version_id in version_ids)
        )


def load_display_names(
    workspace: Workspace, meme_ids: Collection[int], visibility: VisibilityPolicy
) -> dict[int, str]:
    """Return the display name of each meme that `visibility` allows, by id."""
    query = select(*memes.c["id", "external_id", "image_name"]).where(
        match_ids(meme_ids), IS_VISIBLE, visibility.can_see_all
    )
    with workspace.begin_read() as connection:
        return {row.id: get_display_name(row) for row in connection.execute(query)}


def load_lineages(workspace: Workspace, version_ids: Iterable[str]) -> dict[str, Version]:
    """Return the versions and all their ancestors, by id."""
    versions: dict[str, Version] = {}
    with workspace.begin_read() as connection:
        for version_id in version_ids:
            versions |= load_lineage(connection, version_id)
    return versions
