"""Groups memes into slices, and ranks the slices by error rate."""

from collections.abc import Callable
from typing import Literal

import numpy as np
import pandas as pd
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.labels import REMOVED
from memedesk.store.reporting.failure_queries import (
    load_concepts,
    load_mentions_and_roles,
    load_sketches_and_concepts,
    load_tags,
    load_target_labels,
    load_text_lengths,
)
from memedesk.store.workspace import Workspace
from memedesk.training.evaluation.metrics import compute_wilson_interval
from memedesk.training.failures.embeddings import assign_clusters

SliceKind = Literal["entity", "concept", "target", "length", "cluster", "tag"]
MIN_SLICE_SIZE = 5
TEXT_LENGTH_BINS = {"no text": 0, "1–40": 40, "41–80": 80, "81–160": 160, "161–320": 320, "over 320": np.inf}
CLUSTER_NAME_SAMPLE_SIZE, CONCEPTS_PER_CLUSTER_NAME = 3000, 3


def _slice_by_entity(workspace: Workspace, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Include both the predicted and the labelled entities."""
    mentions, labels = load_mentions_and_roles(workspace)
    columns = ["id", "entity"]
    return pd.concat(
        [mentions.loc[:, columns], labels.loc[labels.label != REMOVED, columns]]
    ).drop_duplicates()


def _slice_by_target(workspace: Workspace, verdicts: pd.DataFrame) -> pd.DataFrame:
    targets = load_target_labels(workspace).reindex(verdicts.index).fillna("harmful, no target")
    return targets.where(verdicts.label == Verdict.HARMFUL, verdicts.label).reset_index()


def _slice_by_text_length(workspace: Workspace, verdicts: pd.DataFrame) -> pd.DataFrame:
    table = load_text_lengths(workspace, verdicts.index)
    names = [f"{name} characters" if max_length else name for name, max_length in TEXT_LENGTH_BINS.items()]
    return table.assign(length=pd.cut(table.length, [-1, *TEXT_LENGTH_BINS.values()], labels=names))


def _slice_by_cluster(workspace: Workspace, verdicts: pd.DataFrame) -> pd.DataFrame:
    """Name each cluster by the concepts that are frequent in it and rare outside it."""
    sketches, concepts = load_sketches_and_concepts(workspace, verdicts.index, CLUSTER_NAME_SAMPLE_SIZE)
    clusters = assign_clusters(sketches)
    counts = concepts.assign(cluster=concepts.id.map(clusters)).groupby(["cluster", "concept"]).size()
    scores = pd.Series(counts**2 / counts.groupby("concept").transform("sum")).sort_values(ascending=False)
    top_concepts = scores.groupby("cluster").head(CONCEPTS_PER_CLUSTER_NAME).index.to_frame(index=False)
    summaries = top_concepts.groupby("cluster").concept.agg(", ".join)
    names = {index: f"{index + 1}: {summaries.get(index, 'no concepts')}" for index in clusters.unique()}
    return clusters.map(names).reset_index()


# Each takes the workspace and `Failures.verdicts`, and returns two columns: a meme id and a slice name.
SLICERS: dict[SliceKind, Callable[[Workspace, pd.DataFrame], pd.DataFrame]] = {
    "entity": _slice_by_entity,
    "concept": lambda workspace, verdicts: load_concepts(workspace, verdicts.index),
    "target": _slice_by_target,
    "length": _slice_by_text_length,
    "cluster": _slice_by_cluster,
    "tag": lambda workspace, verdicts: load_tags(workspace),
}


def load_slice_members(workspace: Workspace, verdicts: pd.DataFrame, by: SliceKind) -> pd.DataFrame:
    """Return `id` and `slice` for each meme of `verdicts` in each of its slices."""
    members = SLICERS[by](workspace, verdicts).set_axis(["id", "slice"], axis=1).astype({"id": int})
    return members.loc[members.id.isin(verdicts.index)]


def build_slice_table(verdicts: pd.DataFrame, members: pd.DataFrame) -> pd.DataFrame:
    """Count each slice's errors. Ranking by the lower confidence bound discounts small slices."""
    indices = verdicts.index.get_indexer(pd.Index(members.id))
    is_wrong = verdicts.wrong.to_numpy()[indices]
    is_harmful = (verdicts.label == Verdict.HARMFUL).to_numpy()[indices]
    outcomes = members.assign(
        memes=1, errors=is_wrong, missed=is_wrong & is_harmful, false_alarms=is_wrong & ~is_harmful
    )
    table = pd.DataFrame(outcomes.drop(columns="id").groupby("slice", observed=True).sum())
    table = table.loc[table.memes >= MIN_SLICE_SIZE]
    low, high = compute_wilson_interval(table.errors, table.memes)
    table = table.assign(error=table.errors / table.memes, low=low.clip(lower=0), high=high)
    return table.sort_values(["low", "memes"], ascending=False).reset_index()
