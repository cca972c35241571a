"""Predicted roles against final roles."""

import pandas as pd
from memedesk.core.domain.enums import EntityRole
from memedesk.core.domain.labels import REMOVED
from memedesk.core.domain.meme import ROLES
from memedesk.store.reporting.failure_queries import load_mentions_and_roles
from memedesk.store.workspace import Workspace
from memedesk.training.evaluation.metrics import compute_wilson_interval
from memedesk.training.failures.sample import Sample

NOT_LISTED = "not listed"
MIN_MENTIONS = 3


def load_role_table(workspace: Workspace, sample: Sample, meme_ids: pd.Index) -> pd.DataFrame:
    """Return `id`, `entity`, the predicted `role` and the final `label`, if any, for each meme's entities."""
    mentions, labels = load_mentions_and_roles(workspace)
    predicted = mentions.dropna(subset="role").astype({"id": int, "entity": str, "role": str})
    labels = sample.filter_labels(labels).drop(columns="source")
    table = predicted.merge(labels, how="outer").fillna({"role": NOT_LISTED})
    # An entity that a reviewer removed, and that the model no longer predicts, is not an error.
    return table.loc[table.id.isin(meme_ids) & ((table.label != REMOVED) | (table.role != NOT_LISTED))]


def build_role_distribution_table(roles: pd.DataFrame) -> pd.DataFrame:
    """Count each entity's predicted roles.

    Returns:
        One row per entity, by descending `low`: the lower confidence bound of `share`, the fraction of its
        memes in which it has its `usual` role. That is its most frequent role except `other`.
    """
    predicted = roles.loc[roles.role != NOT_LISTED]
    counts = predicted.groupby(["entity", "role"]).size().unstack(fill_value=0)
    counts = counts.reindex(columns=ROLES, fill_value=0).rename_axis(columns=None)
    counts = counts.loc[counts.sum(axis=1) >= MIN_MENTIONS]
    main_counts, totals = counts.drop(columns=EntityRole.OTHER), counts.sum(axis=1)
    usual_counts = main_counts.max(axis=1)
    table = counts.assign(memes=totals, usual=main_counts.idxmax(axis=1), share=usual_counts / totals)
    table["low"] = compute_wilson_interval(usual_counts, totals)[0].clip(lower=0)
    labelled = predicted.loc[predicted.label.notna() & predicted.entity.isin(table.index)]
    matches = (labelled.label == table.usual.reindex(labelled.entity).to_numpy()).groupby(labelled.entity)
    table["labelled"] = matches.size().reindex(table.index, fill_value=0)
    table["labelled_share"] = matches.mean()
    table["usual"] = table.usual.where(table.share > 0)
    return table.sort_values(["low", "memes"], ascending=False).reset_index()
