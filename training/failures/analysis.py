"""The tables of the Failures tab."""

from collections.abc import Iterator
from functools import cached_property

import numpy as np
import pandas as pd
from memedesk.core.domain.enums import LabelSource, Split, Verdict
from memedesk.core.domain.labels import REMOVED
from memedesk.core.domain.meme import ROLES, VERDICTS
from memedesk.store.reporting.failure_queries import load_sketches
from memedesk.store.review.visibility import UNRESTRICTED, VisibilityPolicy
from memedesk.store.workspace import Workspace
from memedesk.training.evaluation.metrics import compute_auc, compute_auc_interval, compute_wilson_interval
from memedesk.training.failures.curves import build_reliability_table, build_threshold_table
from memedesk.training.failures.embeddings import (
    compute_neighbour_disagreement,
    project_memes,
    sample_projection_ids,
)
from memedesk.training.failures.roles import NOT_LISTED, build_role_distribution_table, load_role_table
from memedesk.training.failures.sample import UNSEEN_SAMPLE, Sample, load_visible_memes
from memedesk.training.failures.slices import SliceKind, build_slice_table, load_slice_members

# A label is suspect if the model contradicts it with this confidence, as does this fraction of neighbours.
MIN_LABEL_ERROR_CONFIDENCE, MIN_NEIGHBOUR_DISAGREEMENT, MAX_LABEL_ERROR_CANDIDATES = 0.7, 0.7, 300


def _build_confusion_matrix(
    cases: pd.DataFrame, predicted_column: str, rows: tuple[str, ...], columns: tuple[str, ...]
) -> pd.DataFrame:
    counts = cases.groupby(["label", predicted_column]).size()
    cells = pd.MultiIndex.from_product([rows, columns], names=["label", "model"])
    return pd.DataFrame(counts.reindex(cells, fill_value=0).unstack()).loc[[*rows], [*columns]]


class Failures:
    """Compares each meme's current prediction with its final label.

    In every table, `id` is the meme's row id, as in `/?meme=ID`, and `low` and `high` bound a 95% interval.

    Args:
        sample: The memes and labels to analyse.
        visibility: Omits the memes whose predictions or labels a reviewer must not see.
    """

    def __init__(
        self,
        workspace: Workspace,
        sample: Sample = UNSEEN_SAMPLE,
        visibility: VisibilityPolicy = UNRESTRICTED,
    ) -> None:
        self.workspace, self.sample, self.visibility = workspace, sample, visibility
        self.visible_memes = load_visible_memes(workspace, sample, visibility)

    @cached_property
    def memes(self) -> pd.DataFrame:
        """The analysed memes of the sample, with or without a label."""
        table = self.visible_memes
        return table.loc[table.probability.notna() & (table.exposure == self.sample.exposure)]

    @cached_property
    def verdicts(self) -> pd.DataFrame:
        """The memes with a final verdict: errors (`wrong`) first, then by descending `confidence`."""
        table = self.memes.loc[self.memes.label.notna()]
        confidence = table.probability.where(table.verdict == Verdict.HARMFUL, 1 - table.probability)
        table = table.assign(wrong=table.label != table.verdict, confidence=confidence)
        return table.sort_values(["wrong", "confidence"], ascending=False)

    @cached_property
    def roles(self) -> pd.DataFrame:
        """Each meme's entities: `id`, `entity`, the predicted `role` and the final `label`."""
        return load_role_table(self.workspace, self.sample, self.memes.index)

    def iter_warnings(self) -> Iterator[str]:
        """Yield a message for each bias that affects the metrics of this sample."""
        if self.sample.exposure == "trained":
            yield "The model learnt from these memes, so these figures flatter it."
        if self.sample.exposure == "train split":
            yield "These memes came in a train split. If the model learnt from it, these figures flatter it."
        if reviewed_count := int((self.verdicts.source != LabelSource.IMPORTED).sum()):
            if len(self.verdicts) < len(self.memes):
                yield (
                    f"Of {len(self.memes):,} memes, {len(self.verdicts):,} have a label, and "
                    f"{reviewed_count:,} of those only because people chose to review them: that is no "
                    "random sample."
                )
            yield "Reviewers who see the model's answer tend to accept it."
        if (count := self.memes.version.nunique()) > 1:
            yield f"The predictions are by {count} versions of the model."
        if count := int(self.memes.provisional.sum()):
            yield f"{count:,} of the verdicts are provisional, and may change."
        if self.visibility.is_blind:
            yield "You review blind, so only memes that you have answered count."

    def figures(self) -> pd.DataFrame:
        """Return the verdict's metrics as fractions. `figure` is the name; undefined metrics are omitted."""
        targets, is_wrong = (
            (self.verdicts.label == Verdict.HARMFUL).to_numpy(),
            self.verdicts.wrong.to_numpy(),
        )
        outcomes = {
            "Error": is_wrong,
            "Recall": ~is_wrong[targets],
            "Precision": ~is_wrong[targets != is_wrong],
        }
        rows = [
            (name, len(cases), cases.mean(), *np.clip(compute_wilson_interval(cases.sum(), len(cases)), 0, 1))
            for name, cases in outcomes.items()
            if len(cases)
        ]
        if 0 < targets.sum() < len(targets):
            scores = self.verdicts.probability.to_numpy()
            rows.append(
                ("AUC", len(targets), compute_auc(targets, scores), *compute_auc_interval(targets, scores))
            )
        return pd.DataFrame(rows, columns=["figure", "memes", "value", "low", "high"])

    def harm_confusion(self) -> pd.DataFrame:
        """Return meme counts, with labels as rows and predicted verdicts as columns."""
        return _build_confusion_matrix(self.verdicts, "verdict", VERDICTS[::-1], VERDICTS[::-1])

    def role_confusion(self) -> pd.DataFrame:
        """Return entity counts, with labels as rows and predicted roles as columns.

        The row `removed` counts deleted entities, and the column `not listed` those not predicted.
        """
        return _build_confusion_matrix(self.roles, "role", (*ROLES, REMOVED), (*ROLES, NOT_LISTED))

    def mistakes(self) -> pd.DataFrame:
        """Return the rows of `verdicts` whose prediction differs from the label."""
        return self.verdicts.loc[self.verdicts.wrong]

    def thresholds(self) -> pd.DataFrame:
        """Return the workload and the errors at each threshold from 0 to 1."""
        return build_threshold_table(self.memes, self.verdicts)

    def reliability(self) -> pd.DataFrame:
        """Return the calibration curve: the observed harmful fraction in each probability bin."""
        return build_reliability_table(self.verdicts)

    def get_slice_members(self, by: SliceKind) -> pd.DataFrame:
        """Return `id` and `slice` for each labelled meme in each of its slices."""
        return load_slice_members(self.workspace, self.verdicts, by)

    def slices(self, by: SliceKind) -> pd.DataFrame:
        """Return each slice's error rate, highest lower bound first."""
        return build_slice_table(self.verdicts, self.get_slice_members(by))

    def casting(self) -> pd.DataFrame:
        """Return each entity's distribution of predicted roles, most concentrated first."""
        return build_role_distribution_table(self.roles)

    def embedding_map(self) -> pd.DataFrame:
        """Return a sample of `verdicts`, with t-SNE coordinates `x` and `y`."""
        points = project_memes(self.workspace, sample_projection_ids(self.verdicts.index))
        return points.join(self.verdicts, how="inner")

    def label_errors(self) -> pd.DataFrame:
        """Return the mistakes whose label also differs from a duplicate's, or from most neighbours'."""
        labelled = self.visible_memes.loc[self.visible_memes.label.notna()]
        conflicting_groups = labelled.groupby("copy_group").label.nunique().loc[lambda count: count > 1].index
        errors = self.mistakes()
        errors = errors.assign(copy_differs=errors.copy_group.isin(conflicting_groups).astype(bool))
        confident_ids = errors.index[errors.confidence >= MIN_LABEL_ERROR_CONFIDENCE]
        disagreement = compute_neighbour_disagreement(
            load_sketches(self.workspace, labelled.index),
            labelled.label,
            confident_ids[:MAX_LABEL_ERROR_CANDIDATES],
        )
        errors["similar_differ"] = disagreement.reindex(errors.index)
        return errors.loc[errors.copy_differs | (errors.similar_differ >= MIN_NEIGHBOUR_DISAGREEMENT)]

    def split_leaks(self) -> pd.DataFrame:
        """Return the duplicates that are in both a train split and another split, of any exposure."""
        table = self.visible_memes.dropna(subset=["copy_group", "split"])
        is_train, groups = table.split == Split.TRAIN, table.copy_group
        is_leak = groups.isin(groups[is_train]) & groups.isin(groups[~is_train])
        return table.loc[is_leak, ["copy_group", "split", "label"]].sort_values(["copy_group", "split"])
