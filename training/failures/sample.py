"""Selects the memes that a metric covers. Training memes are never mixed with unseen memes."""

from typing import Literal, get_args

import numpy as np
import pandas as pd
from memedesk.core.domain.enums import LabelSource, Split
from memedesk.store.filters import Filter
from memedesk.store.reporting.failure_queries import load_predictions_and_labels
from memedesk.store.review.visibility import VisibilityPolicy
from memedesk.store.workspace import Workspace
from pydantic import BaseModel

# The shipped weights and those from `memedesk train` record no training memes, so a meme that was imported
# in a train split may or may not have been trained on.
Exposure = Literal["unseen", "train split", "trained"]
EXPOSURES: tuple[Exposure, ...] = get_args(Exposure)


class Sample(BaseModel, frozen=True):
    """The memes and labels to analyse.

    Attributes:
        exposure: Whether the version that scored a meme was trained on it, may have been, or was not.
        labels: The sources of the final labels to count. `reviewed` is decided or adjudicated.
        demo: Whether to analyse the demo memes instead of the user's.
        batch: The id of one import, or None for all.
    """

    exposure: Exposure = "unseen"
    labels: Literal["any", "reviewed", "imported"] = "any"
    demo: bool = False
    batch: int | None = None

    def filter_labels(self, labels: pd.DataFrame) -> pd.DataFrame:
        """Return the rows whose `source` column matches `self.labels`."""
        if self.labels == "any":
            return labels
        is_imported = labels.source == LabelSource.IMPORTED
        return labels.loc[~is_imported if self.labels == "reviewed" else is_imported]


UNSEEN_SAMPLE = Sample()


def load_visible_memes(workspace: Workspace, sample: Sample, visibility: VisibilityPolicy) -> pd.DataFrame:
    """Return the memes of every exposure, indexed by id, with or without a prediction or a label."""
    meme_filter = Filter(demo=sample.demo, batch=sample.batch)
    memes, labels = load_predictions_and_labels(workspace, meme_filter, visibility)
    labels = sample.filter_labels(labels).set_index("id").reindex(memes.index)
    is_in_train_split = memes.split == Split.TRAIN
    is_in_train_split |= memes.copy_group.isin(memes.copy_group[is_in_train_split].dropna())
    exposure_codes = np.select([memes.pop("is_trained"), is_in_train_split], [2, 1], 0)
    return memes.assign(
        exposure=pd.Categorical.from_codes(exposure_codes, pd.Index(EXPOSURES)),
        label=labels.value,
        source=labels.source,
    )
