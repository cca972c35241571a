"""The Models tab: versions, and the jobs that create and score them."""

from dataclasses import dataclass
from functools import partial

from memedesk.core.domain.enums import ModelTask
from memedesk.core.errors import MemeDeskError
from memedesk.jobs.services.models import ModelOverview
from memedesk.store.versions.jobs import ModelJobStatus
from memedesk.ui.api.routing import DownloadsDep, PrincipalDep, ServicesDep, create_router
from memedesk.ui.presenters.tables import Records, convert_to_records
from pydantic import BaseModel

router = create_router()


class RetrainRequest(BaseModel):
    task: ModelTask | None = None  # None retrains both models


class CompareRequest(BaseModel):
    before: str
    after: str
    allow_scoring: bool = False


@dataclass(frozen=True)
class JobResponse:
    job: ModelJobStatus | None
    is_active: bool


@dataclass(frozen=True)
class ComparisonResponse:
    metrics: Records
    changes: Records
    meme_count: int
    warnings: list[str]


@dataclass(frozen=True)
class ScoringResponse:
    """A job has started to score the hold-out. Repeat the request when it has ended."""

    is_scoring: bool = True


@dataclass(frozen=True)
class ActiveVersionResponse:
    active_version_id: str


@dataclass(frozen=True)
class DownloadResponse:
    download_url: str


@router.post("/models/refresh")
def refresh_overview(principal: PrincipalDep, services: ServicesDep) -> ModelOverview:
    """It is a POST because it registers the active version if that is new."""
    return services.models.refresh_overview(principal)


@router.post("/models/compare")
def compare_versions(
    principal: PrincipalDep, services: ServicesDep, body: CompareRequest
) -> ComparisonResponse | ScoringResponse:
    """Return the hold-out comparison, or start a job if scores are missing. Requires the researcher role.

    Raises:
        MemeDeskError: Scores are missing, and `body.allow_scoring` is False.
    """
    if comparison := services.models.compare_versions(principal, body.before, body.after):
        metrics, changes = map(convert_to_records, (comparison.figures, comparison.changes))
        return ComparisonResponse(metrics, changes, comparison.meme_count, comparison.warnings)
    if not body.allow_scoring:
        raise MemeDeskError("The hold-out has changed meanwhile. Press Compare again.")
    services.model_jobs.start_scoring(principal, [body.before, body.after])
    return ScoringResponse()


@router.post("/models/rollback")
def roll_back_promotion(principal: PrincipalDep, services: ServicesDep) -> ActiveVersionResponse:
    """Return the id of the version that is active again. Requires the researcher role."""
    return ActiveVersionResponse(services.models.roll_back_promotion(principal).id)


@router.post("/models/{version_id}/promote")
def promote_version(principal: PrincipalDep, services: ServicesDep, version_id: str) -> ActiveVersionResponse:
    """Respond with 400 if the version is unknown, active or corrupt. Requires the researcher role."""
    return ActiveVersionResponse(services.models.promote_version(principal, version_id).id)


@router.post("/models/{version_id}/export")
def export_version(
    principal: PrincipalDep, services: ServicesDep, downloads: DownloadsDep, version_id: str
) -> DownloadResponse:
    """Return a single-use download URL for a .zip file. Requires the researcher role."""
    file_name = f"memedesk-{services.models.get_version(principal, version_id).id}.zip"
    write_file = partial(services.models.export_version, principal, version_id)
    return DownloadResponse(downloads.create_download(principal, file_name, write_file)[0])


@router.post("/models/retrain", status_code=204)
def start_retraining(principal: PrincipalDep, services: ServicesDep, body: RetrainRequest) -> None:
    """Respond without waiting, or with 400 if a job is running. Requires the researcher role."""
    services.model_jobs.start_retraining(principal, body.task)


@router.get("/model-jobs/latest")
def get_latest_job(principal: PrincipalDep, services: ServicesDep) -> JobResponse:
    """The job is null if none has run. Requires the researcher role."""
    job = services.model_jobs.get_latest_job(principal)
    return JobResponse(job, bool(job and job.is_active))


@router.post("/model-jobs/latest/cancel", status_code=204)
def cancel_job(principal: PrincipalDep, services: ServicesDep) -> None:
    """Do nothing if no job is active. Requires the researcher role."""
    services.model_jobs.cancel_job(principal)
