"""The model registry: each version's origin, training data and holdout scores."""

import json
import shutil
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import asdict, dataclass
from pathlib import Path
from typing import Any, Literal

from memedesk.core.domain.enums import AnalysisState, ModelTask
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.files import write_directory_atomically
from memedesk.core.weights.versions import VersionId, compute_version_hash, get_version_directory
from memedesk.store.database.dialect import insert_or_ignore
from memedesk.store.database.schema import (
    IS_VISIBLE,
    get_utc_timestamp,
    match_ids,
    memes,
    version_memes,
    version_scores,
    versions,
)
from memedesk.store.review.items import get_display_name
from memedesk.store.versions.holdout import LabelledMeme
from memedesk.store.workspace import Workspace
from pydantic import BaseModel, Field, FiniteFloat, JsonValue
from sqlalchemy import Column, Connection, Select, delete, insert, select


class EpochLoss(BaseModel, frozen=True):
    """The training and holdout losses after one epoch. The field names are stored JSON keys."""

    task: ModelTask
    epoch: int
    training: FiniteFloat
    held_out: FiniteFloat | None


class Version(BaseModel, frozen=True):
    """A model version, whose id is the hash of its weights. The field names are stored JSON keys."""

    id: VersionId
    origin: Literal["shipped", "trained", "retrained"]
    parent: VersionId | None = None
    author: str = Field(default="", max_length=200)
    created_at: str = Field(default_factory=get_utc_timestamp, pattern=r"^\d{4}-\d\d-\d\dT[\d:.+]{8,20}$")
    config: dict[str, JsonValue] = {}  # each part's config.json
    learnt: dict[ModelTask, int] = {}  # the number of training memes
    losses: list[EpochLoss] = []
    figures: dict[str, FiniteFloat] = {}  # the holdout metrics at the time of training


@dataclass(frozen=True)
class HoldoutScore:
    """A version's prediction for one holdout meme. `inputs` is the `LabelledMeme.input_hash` it scored."""

    inputs: str
    probability: float
    verdict: str
    roles: dict[str, str] | None


def describe_weights(weights: Path, **fields: Any) -> Version:
    """Build a `Version` with `fields` for the directory `weights`. Raise `MemeDeskError` if it has none."""
    try:
        config = {path.parent.name: json.loads(path.read_bytes()) for path in weights.glob("*/config.json")}
    except (OSError, ValueError) as error:
        raise MemeDeskError(f"The weights in {weights} cannot be read: {error}") from error
    if not config:
        raise MemeDeskError(f"There are no weights in {weights}.")
    return Version(id=compute_version_hash(weights), config=config, **fields)


def add_version(
    workspace: Workspace,
    version: Version,
    weights: Path,
    labelled_memes: Sequence[LabelledMeme] = (),
    training_image_names: Iterable[str] = (),
) -> bool:
    """Copy `weights` into the workspace, and register the version. Return False if it was registered before.

    Args:
        labelled_memes: Its training and holdout memes in this workspace.
        training_image_names: The names of its training images in another workspace.
    """
    if not (directory := get_version_directory(workspace.directory, version.id)).exists():
        with write_directory_atomically(directory) as draft:
            for part in version.config:
                shutil.copytree(weights / part, draft / part)
    rows = [
        {
            "picture": meme.image_file,
            "held_out": meme.held_out,
            "meme_id": meme.id,
            "labels": asdict(meme.labels),
        }
        for meme in labelled_memes
    ]
    rows += [
        {"picture": name, "held_out": False, "meme_id": None, "labels": None} for name in training_image_names
    ]
    with workspace.begin_write() as connection:
        values = {"id": version.id, "record": version.model_dump()}
        is_new = bool(connection.execute(insert_or_ignore(versions), values).rowcount)
        purged_names = set(
            connection.scalars(select(memes.c.picture).where(memes.c.analysis == AnalysisState.PURGED))
        )
        if is_new and (rows := [row for row in rows if row["picture"] not in purged_names]):
            connection.execute(insert(version_memes).values(version=version.id), rows)
    return is_new


def find_versions(connection: Connection) -> dict[str, Version]:
    """Return the versions by id, newest first."""
    query = select(versions).order_by(versions.c.created_at.desc())
    return {row.id: Version(**row.record) for row in connection.execute(query)}


def list_versions(workspace: Workspace) -> dict[str, Version]:
    """Return the versions by id, newest first."""
    with workspace.begin_read() as connection:
        return find_versions(connection)


def load_version(workspace: Workspace, name: str) -> Version:
    """Return the one version whose id starts with `name`, or raise `MemeDeskError`."""
    matches = [
        version
        for version_id, version in list_versions(workspace).items()
        if name and version_id.startswith(name)
    ]
    if len(matches) != 1:
        raise MemeDeskError(f"{name!r} names {len(matches) or 'no'} versions. `memedesk models` lists them.")
    return matches[0]


def load_lineage(connection: Connection, version: str | None) -> dict[str, Version]:
    """Return `version` and its registered ancestors, by id."""
    all_versions, lineage = find_versions(connection), {}
    while version in all_versions and version not in lineage:
        lineage[version] = all_versions[version]
        version = all_versions[version].parent
    return lineage


def _select_training_column(connection: Connection, version: str, column: Column[Any]) -> Select[Any]:
    is_trained_on = version_memes.c.version.in_(load_lineage(connection, version)), ~version_memes.c.held_out
    return select(column).where(*is_trained_on)


def find_training_images(connection: Connection, version: str, only_imported: bool = False) -> set[str]:
    """Return the training images of `version` and its ancestors, or only those of imported versions."""
    query = _select_training_column(connection, version, version_memes.c.picture)
    return set(connection.scalars(query.where(version_memes.c.meme_id.is_(None)) if only_imported else query))


def find_training_memes(connection: Connection, version: str) -> set[int]:
    """Return the ids of the training memes of `version` and its ancestors, and of their duplicates."""
    imported_image_names = _select_training_column(connection, version, version_memes.c.picture).where(
        version_memes.c.meme_id.is_(None)
    )
    is_trained_on = memes.c.id.in_(_select_training_column(connection, version, version_memes.c.meme_id))
    is_trained_on |= memes.c.picture.in_(imported_image_names)
    group_ids = select(memes.c.copy_group).where(is_trained_on).correlate(None)
    return set(
        connection.scalars(select(memes.c.id).where(is_trained_on | memes.c.copy_group.in_(group_ids)))
    )


def labels_of(workspace: Workspace, name: str) -> list[dict[str, Any]]:
    """Return each meme's holdout assignment and final labels at the time the version `name` was trained."""
    version = load_version(workspace, name).id
    query = (
        select(memes.c.id, memes.c.external_id, memes.c.image_name)
        .add_columns(version_memes.c.held_out, version_memes.c.labels)
        .join_from(version_memes, memes)
        .where(version_memes.c.version == version, IS_VISIBLE)
        .order_by(memes.c.id)
    )
    with workspace.begin_read() as connection:
        return [
            {"id": row.id, "name": get_display_name(row), "held_out": row.held_out, **row.labels}
            for row in connection.execute(query)
        ]


def save_scores(workspace: Workspace, version: str, scores: Mapping[int, HoldoutScore]) -> None:
    """Replace the scores of `version` for the visible memes among `scores`, which is keyed by meme id."""
    with workspace.begin_write() as connection:
        conditions = version_scores.c.version == version, match_ids(scores, version_scores.c.meme_id)
        connection.execute(delete(version_scores).where(*conditions))
        visible_ids = connection.scalars(select(memes.c.id).where(match_ids(scores), IS_VISIBLE))
        if rows := [
            asdict(scores[meme_id]) | {"meme_id": meme_id, "version": version} for meme_id in visible_ids
        ]:
            connection.execute(insert(version_scores), rows)


def load_scores(workspace: Workspace, version: str) -> dict[int, HoldoutScore]:
    """Return the stored hold-out scores, keyed by meme id. An unscored `version` has none."""
    with workspace.begin_read() as connection:
        rows = connection.execute(select(version_scores).where(version_scores.c.version == version))
        return {
            row.meme_id: HoldoutScore(row.inputs, row.probability, row.verdict, row.roles) for row in rows
        }
