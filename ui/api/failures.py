"""The Failures tab: one report for each view, and the ids of the memes behind a number."""

from dataclasses import dataclass
from typing import Annotated

from fastapi import Depends, Query
from memedesk.core.domain.enums import Verdict
from memedesk.jobs.services.failures import SampleSummary
from memedesk.training.failures import Sample
from memedesk.training.failures.slices import SliceKind
from memedesk.ui.api.routing import PrincipalDep, ServicesDep, create_router
from memedesk.ui.presenters.tables import Matrix, Records, convert_to_matrix, convert_to_records

MAX_TABLE_ROWS, MAX_TILES = 100, 12
MAX_LISTED_IDS = 100_000  # The page sends them back, and a request is limited to a megabyte.

router = create_router()


async def parse_sample(sample: Annotated[Sample, Query()]) -> Sample:
    """Read the fields of `Sample` from the query string."""
    return sample


SampleDep = Annotated[Sample, Depends(parse_sample)]


@dataclass(frozen=True)
class MemeIdList:
    ids: list[int]
    count: int  # exceeds the length of a truncated `ids`


@dataclass(frozen=True)
class VerdictsResponse:
    summary: SampleSummary
    metrics: Records
    confusion: Matrix
    thresholds: Records
    reliability: Records
    mistake_ids: list[int]


@dataclass(frozen=True)
class RolesResponse:
    summary: SampleSummary
    confusion: Matrix
    role_distribution: Records


@dataclass(frozen=True)
class SlicesResponse:
    summary: SampleSummary
    slices: Records
    slice_count: int
    error_rate: float


@dataclass(frozen=True)
class MapResponse:
    summary: SampleSummary
    points: Records | None  # Repeat the request while it is None.


@dataclass(frozen=True)
class LabelChecksResponse:
    summary: SampleSummary
    label_errors: Records
    label_error_ids: MemeIdList
    leaks: Records
    leak_ids: MemeIdList
    leaking_group_count: int
    splits: list[str]


def _truncate_ids(meme_ids: list[int]) -> MemeIdList:
    return MemeIdList(meme_ids[:MAX_LISTED_IDS], len(meme_ids))


@router.get("/failures/verdicts")
def get_verdict_report(principal: PrincipalDep, services: ServicesDep, sample: SampleDep) -> VerdictsResponse:
    """`mistake_ids` is truncated to `MAX_TILES`. Requires the researcher role."""
    report = services.failures.report_verdicts(principal, sample)
    return VerdictsResponse(
        summary=report.summary,
        metrics=convert_to_records(report.metrics),
        confusion=convert_to_matrix(report.confusion),
        thresholds=convert_to_records(report.thresholds),
        reliability=convert_to_records(report.reliability),
        mistake_ids=report.mistake_ids[:MAX_TILES],
    )


@router.get("/failures/roles")
def get_role_report(principal: PrincipalDep, services: ServicesDep, sample: SampleDep) -> RolesResponse:
    """The role distribution is truncated to `MAX_TABLE_ROWS`. Requires the researcher role."""
    report = services.failures.report_roles(principal, sample)
    role_distribution = convert_to_records(report.role_distribution.head(MAX_TABLE_ROWS))
    return RolesResponse(report.summary, convert_to_matrix(report.confusion), role_distribution)


@router.get("/failures/slices")
def get_slice_report(
    principal: PrincipalDep, services: ServicesDep, sample: SampleDep, kind: SliceKind
) -> SlicesResponse:
    """Return up to `MAX_TABLE_ROWS` slices, and the total count. Requires the researcher role."""
    report = services.failures.report_slices(principal, sample, kind)
    slices = convert_to_records(report.slices.head(MAX_TABLE_ROWS))
    return SlicesResponse(report.summary, slices, len(report.slices), report.error_rate)


@router.get("/failures/map")
def get_map_report(principal: PrincipalDep, services: ServicesDep, sample: SampleDep) -> MapResponse:
    """Repeat the request while `points` is None. Requires the researcher role."""
    report = services.failures.report_projection(principal, sample)
    return MapResponse(report.summary, None if report.points is None else convert_to_records(report.points))


@router.get("/failures/label-checks")
def get_label_check_report(
    principal: PrincipalDep, services: ServicesDep, sample: SampleDep
) -> LabelChecksResponse:
    """`label_errors` and `leaks` are truncated to `MAX_TILES`. Requires the researcher role."""
    report = services.failures.report_label_checks(principal, sample)
    return LabelChecksResponse(
        summary=report.summary,
        label_errors=convert_to_records(report.label_errors.head(MAX_TILES).reset_index()),
        label_error_ids=_truncate_ids(report.label_errors.index.tolist()),
        leaks=convert_to_records(report.split_leaks.head(MAX_TILES).reset_index()),
        leak_ids=_truncate_ids(report.split_leaks.index.tolist()),
        leaking_group_count=report.leaking_group_count,
        splits=report.splits,
    )


@router.get("/failures/verdicts/meme-ids")
def find_ids_by_verdict(
    principal: PrincipalDep,
    services: ServicesDep,
    sample: SampleDep,
    label: Verdict | None = None,
    verdict: Verdict | None = None,
    threshold: float | None = None,
) -> MemeIdList:
    """Return a confusion matrix cell or, without `verdict`, the mistakes. Requires the researcher role."""
    return _truncate_ids(services.failures.find_ids_by_verdict(principal, sample, label, verdict, threshold))


@router.get("/failures/roles/meme-ids")
def find_ids_by_role(
    principal: PrincipalDep,
    services: ServicesDep,
    sample: SampleDep,
    role: str,
    label: str | None = None,
    entity: str | None = None,
) -> MemeIdList:
    """`role` and `label` are a column and a row of the confusion matrix. Requires the researcher role."""
    return _truncate_ids(services.failures.find_ids_by_role(principal, sample, role, label, entity))


@router.get("/failures/slices/meme-ids")
def find_ids_by_slice(
    principal: PrincipalDep, services: ServicesDep, sample: SampleDep, kind: SliceKind, name: str
) -> MemeIdList:
    """The misclassified memes come first. Requires the researcher role."""
    return _truncate_ids(services.failures.find_ids_by_slice(principal, sample, kind, name))
