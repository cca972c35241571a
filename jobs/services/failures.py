"""Failure analysis: one report for each view of the Failures tab, and the memes behind each number."""

from collections.abc import Iterable
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass
from functools import lru_cache

import pandas as pd
from memedesk.core.domain.enums import AccountRole, Verdict
from memedesk.core.domain.principal import Principal
from memedesk.jobs.services.visibility import load_visibility
from memedesk.store.workspace import Workspace
from memedesk.training.failures import Failures, Sample
from memedesk.training.failures.embeddings import project_memes, sample_projection_ids
from memedesk.training.failures.slices import SliceKind

MAX_CACHED_PROJECTIONS = 4


@dataclass(frozen=True)
class SampleSummary:
    meme_count: int
    analysed_counts: dict[str, int]  # by exposure
    labelled_counts: dict[str, int]  # by exposure
    warnings: list[str]


@dataclass(frozen=True)
class VerdictReport:
    summary: SampleSummary
    metrics: pd.DataFrame
    confusion: pd.DataFrame
    thresholds: pd.DataFrame
    reliability: pd.DataFrame
    mistake_ids: list[int]  # the most confident first


@dataclass(frozen=True)
class RoleReport:
    summary: SampleSummary
    confusion: pd.DataFrame
    role_distribution: pd.DataFrame


@dataclass(frozen=True)
class SliceReport:
    summary: SampleSummary
    slices: pd.DataFrame
    error_rate: float  # of the whole sample; NaN without labels


@dataclass(frozen=True)
class ProjectionReport:
    summary: SampleSummary
    points: pd.DataFrame | None  # None while the projection is being computed


@dataclass(frozen=True)
class LabelCheckReport:
    summary: SampleSummary
    label_errors: pd.DataFrame
    split_leaks: pd.DataFrame
    leaking_group_count: int
    splits: list[str]


def _summarize_sample(failures: Failures) -> SampleSummary:
    memes = failures.visible_memes
    analysed = memes.loc[memes.probability.notna()]
    return SampleSummary(
        meme_count=len(memes),
        analysed_counts=analysed.exposure.value_counts().to_dict(),
        labelled_counts=analysed.exposure[analysed.label.notna()].value_counts().to_dict(),
        warnings=[*failures.iter_warnings()],
    )


def _deduplicate_ids(meme_ids: Iterable[int]) -> list[int]:
    return [*dict.fromkeys(map(int, meme_ids))]


class FailureService:
    """Every report counts only the memes that the principal's `VisibilityPolicy` allows."""

    def __init__(self, workspace: Workspace) -> None:
        self._workspace, self._executor = workspace, ThreadPoolExecutor(1)
        self._get_projection = lru_cache(MAX_CACHED_PROJECTIONS)(self._start_projection)

    def report_verdicts(self, principal: Principal, sample: Sample) -> VerdictReport:
        """Compare the harm predictions in `sample` with the final labels. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        failures = self._load_failures(principal, sample)
        return VerdictReport(
            summary=_summarize_sample(failures),
            metrics=failures.figures(),
            confusion=failures.harm_confusion(),
            thresholds=failures.thresholds(),
            reliability=failures.reliability(),
            mistake_ids=failures.mistakes().index.tolist(),
        )

    def report_roles(self, principal: Principal, sample: Sample) -> RoleReport:
        """Return the roles' confusion matrix and distribution. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        failures = self._load_failures(principal, sample)
        return RoleReport(_summarize_sample(failures), failures.role_confusion(), failures.casting())

    def report_slices(self, principal: Principal, sample: Sample, kind: SliceKind) -> SliceReport:
        """Return the slices of `kind`, and the error rate of the whole sample.

        Requires the researcher role.
        """
        principal.require_role(AccountRole.RESEARCHER)
        failures = self._load_failures(principal, sample)
        error_rate = float(failures.verdicts.wrong.mean())
        return SliceReport(_summarize_sample(failures), failures.slices(kind), error_rate)

    def report_projection(self, principal: Principal, sample: Sample) -> ProjectionReport:
        """Repeat the call while `points` is None. A changed label does not move any point."""
        principal.require_role(AccountRole.RESEARCHER)
        failures = self._load_failures(principal, sample)
        labelled_ids = failures.memes.index[failures.memes.label.notna()]
        projection = self._get_projection(sample_projection_ids(labelled_ids))
        if not projection.done():
            return ProjectionReport(_summarize_sample(failures), None)
        points = projection.result().join(failures.verdicts[["label", "verdict"]], how="inner")
        return ProjectionReport(_summarize_sample(failures), points.reset_index(names="id"))

    def report_label_checks(self, principal: Principal, sample: Sample) -> LabelCheckReport:
        """Return suspected label errors, and duplicates that span splits. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        failures = self._load_failures(principal, sample)
        split_leaks = failures.split_leaks()
        return LabelCheckReport(
            summary=_summarize_sample(failures),
            label_errors=failures.label_errors(),
            split_leaks=split_leaks,
            leaking_group_count=split_leaks.copy_group.nunique(),
            splits=failures.visible_memes.split.dropna().unique().tolist(),
        )

    def find_ids_by_verdict(
        self,
        principal: Principal,
        sample: Sample,
        label: Verdict | None,
        verdict: Verdict | None,
        threshold: float | None,
    ) -> list[int]:
        """Return one cell of the confusion matrix or, without `verdict`, the mistakes.

        Args:
            label: Keeps only the memes with this final label.
            verdict: The predicted label.
            threshold: The probability from which a meme counts as harmful; by default the model's own.
        """
        principal.require_role(AccountRole.RESEARCHER)
        rows = self._load_failures(principal, sample).verdicts
        rows = rows.loc[rows.label == label] if label else rows
        if verdict:
            is_selected = rows.verdict == verdict
        elif threshold is None:
            is_selected = rows.wrong
        else:
            is_selected = (rows.probability >= threshold) != (rows.label == Verdict.HARMFUL)
        return _deduplicate_ids(rows.index[is_selected])

    def find_ids_by_role(
        self,
        principal: Principal,
        sample: Sample,
        role: str,
        label: str | None,
        entity: str | None,
    ) -> list[int]:
        """Return the memes that predict `role` for an entity labelled `label`, or else for `entity`.

        `role` and `label` name a column and a row of the confusion matrix.
        """
        principal.require_role(AccountRole.RESEARCHER)
        rows = self._load_failures(principal, sample).roles
        is_selected = rows.label == label if label else rows.entity == entity
        return _deduplicate_ids(rows.id[is_selected & (rows.role == role)])

    def find_ids_by_slice(
        self, principal: Principal, sample: Sample, kind: SliceKind, name: str
    ) -> list[int]:
        """Return the memes of one slice, the mistakes first."""
        principal.require_role(AccountRole.RESEARCHER)
        failures = self._load_failures(principal, sample)
        members, ranked_ids = failures.get_slice_members(kind), failures.verdicts.index
        return _deduplicate_ids(ranked_ids[ranked_ids.isin(members.id[members.slice == name])])

    def _load_failures(self, principal: Principal, sample: Sample) -> Failures:
        return Failures(self._workspace, sample, load_visibility(self._workspace, principal))

    def _start_projection(self, meme_ids: tuple[int, ...]) -> Future[pd.DataFrame]:
        return self._executor.submit(project_memes, self._workspace, meme_ids)
