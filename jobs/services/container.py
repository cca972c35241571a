"""The services of a running server. A command constructs only the one that it needs."""

from memedesk.jobs.services.failures import FailureService
from memedesk.jobs.services.import_export import ImportExportService
from memedesk.jobs.services.memes import MemeService
from memedesk.jobs.services.model_jobs import BackgroundJobService
from memedesk.jobs.services.models import ModelService
from memedesk.jobs.services.review.decisions import ReviewService
from memedesk.jobs.services.review.explanations import ExplanationService
from memedesk.jobs.services.review.history import HistoryService
from memedesk.jobs.services.review.status import StatusService
from memedesk.jobs.services.team.metrics import TeamMetricsService
from memedesk.jobs.services.team.policy import PolicyService
from memedesk.jobs.services.team.quarantine import QuarantineService
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.workspace import Workspace


class Services:
    def __init__(self, workspace: Workspace, supervisor: ProcessSupervisor) -> None:
        self.review = ReviewService(workspace, supervisor)
        self.history = HistoryService(workspace)
        self.explanations = ExplanationService(workspace, supervisor)
        self.status = StatusService(workspace, supervisor)
        self.memes = MemeService(workspace, supervisor)
        self.failures = FailureService(workspace)
        self.models = ModelService(workspace, supervisor.settings, supervisor.wake_worker)
        self.model_jobs = BackgroundJobService(supervisor)
        self.import_export = ImportExportService(workspace, supervisor.wake_worker)
        self.policy = PolicyService(workspace)
        self.quarantine = QuarantineService(workspace)
        self.team_metrics = TeamMetricsService(workspace)
