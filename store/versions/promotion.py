"""Activates a model version, rolls that back, and requeues the memes for rescoring."""

from collections.abc import Iterator
from itertools import batched
from pathlib import Path

from filelock import FileLock
from memedesk.core.domain.enums import AnalysisState, ReviewState
from memedesk.core.errors import MemeDeskError
from memedesk.core.settings import SHIPPED_WEIGHTS, Settings
from memedesk.core.weights.versions import (
    Promotion,
    compute_version_hash,
    get_promotions_path,
    get_version_directory,
    read_promotions,
    write_promotions,
)
from memedesk.store.analysis.predictions import select_scoring_version
from memedesk.store.database.dialect import bypass_index
from memedesk.store.database.schema import get_utc_timestamp, match_ids, memes
from memedesk.store.versions.registry import (
    Version,
    add_version,
    describe_weights,
    list_versions,
    load_version,
)
from memedesk.store.workspace import Workspace
from sqlalchemy import select, update


def get_active_version(workspace: Workspace, settings: Settings) -> Version:
    """Return the active version. A new one is registered, so that it can be restored after an upgrade."""
    weights: Path = settings.resolve_active_weights().weights
    if registered_version := list_versions(workspace).get(compute_version_hash(weights)):
        return registered_version
    version = describe_weights(weights, origin="shipped" if weights == SHIPPED_WEIGHTS else "trained")
    with _create_promotion_lock(workspace):
        add_version(workspace, version, weights)
    return version


def _create_promotion_lock(workspace: Workspace) -> FileLock:
    return FileLock(workspace.directory / "promotion.lock")


def _check_weights_unpinned(settings: Settings) -> None:
    if settings.weights_are_pinned:
        raise MemeDeskError(
            "The `weights` setting (MEMEDESK_WEIGHTS) names the weights in use, and outranks any promotion. "
            "Remove it first; those weights stay in the list of versions."
        )


def promote_version(workspace: Workspace, settings: Settings, author: str, name: str) -> Version:
    """Activate the version whose id starts with `name`.

    Raises:
        MemeDeskError: It is unknown, active or corrupt, or the `weights` setting is set.
    """
    version, active_version = load_version(workspace, name), get_active_version(workspace, settings)
    _check_weights_unpinned(settings)
    if version == active_version:
        raise MemeDeskError(f"Version {version.id} is in use already.")
    if (
        compute_version_hash(directory := get_version_directory(workspace.directory, version.id))
        != version.id
    ):
        raise MemeDeskError(f"The weights in {directory} are missing or have changed.")
    with _create_promotion_lock(workspace):
        promotion = Promotion(version=version.id, author=author, created_at=get_utc_timestamp())
        write_promotions(workspace.directory, [*read_promotions(workspace.directory), promotion])
    return version


def roll_back_promotion(workspace: Workspace, settings: Settings) -> Version:
    """Undo the last promotion, and return the active version. Raise `MemeDeskError` if there is none."""
    _check_weights_unpinned(settings)
    with _create_promotion_lock(workspace):
        if not (promotions := read_promotions(workspace.directory)):
            raise MemeDeskError("There is no promotion to roll back.")
        write_promotions(workspace.directory, promotions[:-1])
    return get_active_version(workspace, settings)


def _mark_memes_stale(workspace: Workspace, version: str, is_decided: bool) -> None:
    query = select(memes.c.id).where(
        memes.c.analysis == AnalysisState.DONE,
        (memes.c.review == ReviewState.DECIDED) == is_decided,
        select_scoring_version() != version,
    )
    with workspace.begin_read() as connection:
        meme_ids = connection.scalars(query).all()
    for id_batch in batched(meme_ids, 2000, strict=False):  # Hold the write lock only briefly.
        with workspace.begin_write(durable=False) as connection:
            conditions = match_ids(id_batch), bypass_index(memes.c.analysis) == AnalysisState.DONE
            connection.execute(update(memes).where(*conditions).values(analysis=AnalysisState.STALE))


def iterate_rescoring_stages(workspace: Workspace, settings: Settings, version: str) -> Iterator[None]:
    """Requeue the memes that `version` did not score: the undecided in step one, the decided in step two."""
    for is_decided in (False, True):
        # An upgrade of MemeDesk alone must not start days of analysis.
        if not settings.weights_are_pinned and get_promotions_path(workspace.directory).exists():
            _mark_memes_stale(workspace, version, is_decided)
        yield
