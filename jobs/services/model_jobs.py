"""Retraining, scoring and importing versions: in a background process for the page, or in a command's own.

One job runs at a time. Starting another raises `MemeDeskError`.
"""

from collections.abc import Sequence
from pathlib import Path
from typing import TYPE_CHECKING

from memedesk.core.domain.enums import AccountRole, ModelTask
from memedesk.core.domain.principal import Principal
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.progress import ProgressCallback
from memedesk.core.settings import Settings
from memedesk.jobs import model_jobs
from memedesk.jobs.model_jobs import ImportVersionRequest, RetrainRequest, ScoreRequest
from memedesk.store.versions.jobs import ModelJobStatus, run_model_job
from memedesk.store.versions.registry import Version
from memedesk.store.workspace import Workspace

if TYPE_CHECKING:
    from memedesk.jobs.supervisor import ProcessSupervisor


def _select_tasks(task: ModelTask | None) -> tuple[ModelTask, ...]:
    return (task,) if task else tuple(ModelTask)


class BackgroundJobService:
    def __init__(self, supervisor: ProcessSupervisor) -> None:
        self._supervisor = supervisor

    def get_latest_job(self, principal: Principal) -> ModelJobStatus | None:
        """Return the latest job of any process, or None if none has run. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        return self._supervisor.get_model_job()

    def start_retraining(self, principal: Principal, task: ModelTask | None) -> None:
        """Retrain the model for `task`, or both models."""
        principal.require_role(AccountRole.RESEARCHER)
        self._supervisor.start_model_job(principal.name, RetrainRequest(_select_tasks(task)))

    def start_scoring(self, principal: Principal, version_names: Sequence[str]) -> None:
        """Score the hold-out with each version."""
        principal.require_role(AccountRole.RESEARCHER)
        self._supervisor.start_model_job(principal.name, ScoreRequest(version_names))

    def start_version_import(self, principal: Principal, uploaded_file: Path) -> None:
        """Import a version, and then delete `uploaded_file`."""
        principal.require_role(AccountRole.RESEARCHER)
        self._supervisor.start_model_job(principal.name, ImportVersionRequest(uploaded_file, is_upload=True))

    def cancel_job(self, principal: Principal) -> None:
        """Request cancellation of the active job, if there is one. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        self._supervisor.cancel_model_job(principal.name)


class ForegroundJobService:
    """Each method loads torch, blocks until its job ends, and returns the job's result message."""

    def __init__(self, workspace: Workspace, settings: Settings, on_progress: ProgressCallback) -> None:
        self._workspace, self._settings, self._on_progress = workspace, settings, on_progress

    def retrain(self, principal: Principal, task: ModelTask | None, seed: int) -> tuple[Version, str]:
        """Retrain the model for `task`, or both models."""
        principal.require_role(AccountRole.RESEARCHER)
        with run_model_job(self._workspace, principal.name, self._on_progress) as job:
            ConceptNet(self._settings).install_or_warn(self._on_progress)
            version = model_jobs.retrain_models(job, self._settings, _select_tasks(task), seed)
        return version, job.result_message

    def score_versions(self, principal: Principal, version_names: Sequence[str]) -> str:
        """Score the hold-out with each version."""
        principal.require_role(AccountRole.RESEARCHER)
        with run_model_job(self._workspace, principal.name, self._on_progress) as job:
            ConceptNet(self._settings).install_or_warn(self._on_progress)
            model_jobs.score_versions(job, self._settings, version_names)
        return job.result_message

    def import_version(self, principal: Principal, source: Path, allow_download: bool) -> str:
        """Register `source` as an inactive version, and return a message. Requires the researcher role.

        Raises:
            MemeDeskError: `source` holds no valid weights.
        """
        principal.require_role(AccountRole.RESEARCHER)
        with run_model_job(self._workspace, principal.name, self._on_progress) as job:
            model_jobs.import_version(job, self._settings, source, allow_download)
        return job.result_message
