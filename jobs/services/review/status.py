"""The review screen's header: the session, preferences, queue sizes and background tasks."""

from dataclasses import dataclass

from memedesk.core.domain.enums import AccountRole, AnalysisState
from memedesk.core.domain.policy import Policy
from memedesk.core.domain.principal import Principal
from memedesk.jobs.progress_reporter import CONCEPTNET_TASK
from memedesk.jobs.services.visibility import restrict_queue
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.accounts.preferences import Preferences, load_preferences, save_preferences
from memedesk.store.accounts.users import AccountRepository
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.task_status import TaskStatus, list_task_statuses
from memedesk.store.reporting.export import list_batches
from memedesk.store.review.history import count_decided_today
from memedesk.store.review.items import is_visible
from memedesk.store.review.policies import load_policy
from memedesk.store.review.quarantine import list_cases
from memedesk.store.review.queue import ReviewQueue, count_queued_memes, list_flags
from memedesk.store.workspace import Workspace

QUEUES_BY_NAME = {
    "own": ReviewQueue(),
    "escalated": ReviewQueue(escalated=True),
    "demo": ReviewQueue(demo=True),
    "demo-escalated": ReviewQueue(demo=True, escalated=True),
}


@dataclass(frozen=True)
class Session:
    principal: Principal
    has_accounts: bool
    policy: Policy
    preferences: Preferences


@dataclass(frozen=True)
class QueueFilterOptions:
    batches: list[tuple[int, str, str]]  # id, name and time
    flags: list[str]


@dataclass(frozen=True)
class Status:
    queue_sizes: dict[str, int]  # for each of `QUEUES_BY_NAME` that the principal may open
    matching_count: int | None  # None if the queue has no filter
    decided_today_count: int
    failed_count: int
    quarantined_count: int  # 0 unless the principal is a lead
    tasks: list[TaskStatus]
    can_install: bool
    can_retry: bool
    policy_version: int | None
    is_meme_hidden: bool  # the displayed meme has been quarantined or purged


class StatusService:
    def __init__(self, workspace: Workspace, supervisor: ProcessSupervisor) -> None:
        self._workspace, self._supervisor = workspace, supervisor

    def get_session(self, principal: Principal) -> Session:
        """Return the principal's preferences and the current policy. Requires the moderator role."""
        principal.require_role(AccountRole.MODERATOR)
        return Session(
            principal=principal,
            has_accounts=bool(AccountRepository(self._workspace).list_principals()),
            policy=load_policy(self._workspace),
            preferences=load_preferences(self._workspace, principal.name),
        )

    def save_preferences(self, principal: Principal, preferences: Preferences) -> None:
        """Replace all of the principal's own preferences. Requires the moderator role."""
        principal.require_role(AccountRole.MODERATOR)
        save_preferences(self._workspace, principal.name, preferences)

    def get_filter_options(self, principal: Principal, queue: ReviewQueue) -> QueueFilterOptions:
        """Return the values by which `queue` can be filtered, ignoring its current filters."""
        principal.require_role(AccountRole.MODERATOR)
        queue = restrict_queue(self._workspace, principal, ReviewQueue(queue.demo, queue.escalated))
        batches = [] if queue.demo else list_batches(self._workspace)
        return QueueFilterOptions(batches, list_flags(self._workspace, principal.name, queue))

    def get_status(self, principal: Principal, queue: ReviewQueue, meme_id: int | None) -> Status:
        """Return what a screen polls while it displays `queue` and the meme `meme_id`."""
        principal.require_role(AccountRole.MODERATOR)
        workspace = self._workspace
        queue = restrict_queue(workspace, principal, queue)
        is_filtered = any((queue.batch, queue.flag, queue.verdict, queue.entity))
        is_researcher = principal.has_role(AccountRole.RESEARCHER)
        is_installed = self._supervisor.conceptnet.is_installed()
        tasks = list_task_statuses(workspace)
        return Status(
            queue_sizes=self._count_queues(principal),
            matching_count=count_queued_memes(workspace, principal.name, queue) if is_filtered else None,
            decided_today_count=count_decided_today(workspace, principal.name),
            failed_count=AnalysisQueue(workspace).count_memes(AnalysisState.FAILED),
            quarantined_count=len(list_cases(workspace)) if principal.has_role(AccountRole.LEAD) else 0,
            tasks=[task for task in tasks if not (is_installed and task.name == CONCEPTNET_TASK)],
            can_install=is_researcher and not (is_installed or self._supervisor.is_installing_conceptnet),
            can_retry=is_researcher,
            policy_version=load_policy(workspace).version,
            is_meme_hidden=meme_id is not None and not is_visible(workspace, meme_id),
        )

    def retry_failed_tasks(self, principal: Principal) -> None:
        """Queue the failed analyses again, and restart a failed ConceptNet installation."""
        principal.require_role(AccountRole.RESEARCHER)
        AnalysisQueue(self._workspace).retry_failed()
        self._supervisor.wake_worker()
        self._supervisor.install_conceptnet()

    def start_conceptnet_installation(self, principal: Principal) -> None:
        """Do nothing if it is installed or being installed. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        self._supervisor.install_conceptnet()

    def _count_queues(self, principal: Principal) -> dict[str, int]:
        return {
            name: count_queued_memes(self._workspace, principal.name, queue)
            for name, queue in QUEUES_BY_NAME.items()
            if principal.has_role(AccountRole.LEAD) or not queue.escalated
        }
