"""The failure analysis's queries. Each function reads one consistent snapshot; `id` is a meme's row id."""

import json
from collections.abc import Collection
from typing import NamedTuple

import numpy as np
import pandas as pd
from memedesk.core.domain.labels import ROLE_PREFIX
from memedesk.core.domain.meme import PROVISIONAL_SUFFIX
from memedesk.store.analysis.embeddings import SKETCH_BITS
from memedesk.store.analysis.predictions import select_meme_text, select_scoring_version
from memedesk.store.database.schema import annotations, concepts, match_ids, meme_embeddings, memes, mentions
from memedesk.store.filters import Filter
from memedesk.store.memes.splits import select_imported_split
from memedesk.store.reporting.dataframes import load_final_values, read_dataframe
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.versions.registry import find_training_memes, find_versions
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, func, select


class Sketches(NamedTuple):
    """The binary sketches of the embeddings of those memes that the newest encoder has encoded."""

    meme_ids: np.ndarray  # [memes], ascending
    packed_bits: np.ndarray  # [memes, SKETCH_BITS / 8], uint8


def load_predictions_and_labels(
    workspace: Workspace, meme_filter: Filter, visibility: VisibilityPolicy
) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load the harm predictions and the final harm labels.

    Returns:
        The memes that match `meme_filter` and `visibility`, analysed or not, indexed by `id`: `verdict`,
        `probability`, `copy_group`, `split`, `version`, `provisional` and `is_trained` (whether `version`
        was trained on the meme). Then `load_final_values` of `harm`, for all memes.
    """
    with workspace.begin_read() as connection:
        query = (
            select(*memes.c["id", "verdict", "probability", "copy_group"])
            .add_columns(select_imported_split(connection).label("split"))
            .add_columns(select_scoring_version().label("model"))
            .where(*meme_filter.build_conditions(connection, visibility), visibility.can_see_all)
        )
        table = read_dataframe(connection, query)
        table = table.astype({"id": int, "probability": float, "copy_group": "Int64"}).set_index("id")
        model = table.pop("model").astype(str)
        table["version"] = model.str.removesuffix(PROVISIONAL_SUFFIX)
        table["provisional"] = model.str.endswith(PROVISIONAL_SUFFIX)
        is_trained = np.zeros(len(table), bool)
        for version_id in find_versions(connection).keys() & set(table.version.unique()):
            training_ids = find_training_memes(connection, version_id)
            is_trained |= (table.version == version_id) & table.index.isin(training_ids)
        return table.assign(is_trained=is_trained), load_final_values(connection, "harm")


def load_mentions_and_roles(workspace: Workspace) -> tuple[pd.DataFrame, pd.DataFrame]:
    """Load every meme's entities.

    Returns:
        The mentions: `id`, `entity` and the predicted `role`, which may be missing. Then the final roles:
        `id`, `entity`, `label` and `source`.
    """
    query = select(mentions.c.meme_id.label("id"), mentions.c.entity_key.label("entity"), mentions.c.role)
    with workspace.begin_read() as connection:
        mention_table, labels = read_dataframe(connection, query), load_final_values(connection, ROLE_PREFIX)
    labels = labels.assign(entity=labels.field.str.removeprefix(ROLE_PREFIX), label=labels.value)
    return mention_table, labels.loc[:, ["id", "entity", "label", "source"]]


def load_target_labels(workspace: Workspace) -> pd.Series:
    """Return the final target of each harmful meme that has one, indexed by `id`."""
    with workspace.begin_read() as connection:
        return load_final_values(connection, "target").set_index("id").value


def load_text_lengths(workspace: Workspace, meme_ids: Collection[int]) -> pd.DataFrame:
    """Return `id` and `length`, in characters."""
    query = select(memes.c.id, func.length(select_meme_text()).label("length")).where(match_ids(meme_ids))
    with workspace.begin_read() as connection:
        return read_dataframe(connection, query)


def load_tags(workspace: Workspace) -> pd.DataFrame:
    """Return each distinct pair of `id` and `tag`."""
    query = select(annotations.c.meme_id.label("id"), annotations.c.tag).distinct()
    with workspace.begin_read() as connection:
        return read_dataframe(connection, query).dropna()


def _read_concepts(connection: Connection, meme_ids: Collection[int]) -> pd.DataFrame:
    table = read_dataframe(connection, select(concepts).where(match_ids(meme_ids, concepts.c.meme_id)))
    name_lists = json.loads(f"[{','.join(table.names)}]")
    ids = np.repeat(table.meme_id.to_numpy(int), [*map(len, name_lists)])
    return pd.DataFrame({"id": ids, "concept": [name for names in name_lists for name in names]})


def load_concepts(workspace: Workspace, meme_ids: Collection[int]) -> pd.DataFrame:
    """Return `id` and `concept` for each concept that a meme's text or caption mentions."""
    with workspace.begin_read() as connection:
        return _read_concepts(connection, meme_ids)


def _read_sketches(connection: Connection, meme_ids: Collection[int]) -> Sketches:
    newest_encoder = (
        select(meme_embeddings.c.encoder).order_by(meme_embeddings.c.id.desc()).limit(1).scalar_subquery()
    )
    # Filtered in pandas: one small covering index holds all sketches, while a lookup reads a page per meme.
    query = select(*meme_embeddings.c["meme_id", "sketch"]).where(meme_embeddings.c.encoder == newest_encoder)
    table = read_dataframe(connection, query)
    table = table.loc[table.meme_id.isin(meme_ids)].sort_values("meme_id")
    packed_bits = np.frombuffer(b"".join(table.sketch), np.uint8).reshape(len(table), SKETCH_BITS // 8)
    return Sketches(table.meme_id.to_numpy(int), packed_bits)


def load_sketches(workspace: Workspace, meme_ids: Collection[int]) -> Sketches:
    """Return the sketches of those of `meme_ids` that have one."""
    with workspace.begin_read() as connection:
        return _read_sketches(connection, meme_ids)


def load_sketches_and_concepts(
    workspace: Workspace, meme_ids: Collection[int], sample_size: int
) -> tuple[Sketches, pd.DataFrame]:
    """Return `load_sketches`, and `load_concepts` for a seeded sample of up to `sample_size` of its memes."""
    with workspace.begin_read() as connection:
        sketches = _read_sketches(connection, meme_ids)
        ids = pd.Series(sketches.meme_ids)
        return sketches, _read_concepts(connection, ids.sample(min(len(ids), sample_size), random_state=0))
