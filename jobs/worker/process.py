"""The worker's main loop: loads the models, drains the analysis queue, and reloads after a promotion."""

import gc
import logging
from collections.abc import Iterator

from memedesk.core.analyzer import Analyzer
from memedesk.core.errors import UnavailableError
from memedesk.core.settings import Settings
from memedesk.jobs.inference.handlers import InferenceHandlers
from memedesk.jobs.inference.server import InferenceServer
from memedesk.jobs.progress_reporter import ANALYSIS_TASK, ProgressReporter
from memedesk.jobs.worker.batch_processor import BatchProcessor
from memedesk.jobs.worker.priority_scheduler import PriorityScheduler, WorkerThrottle
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.scheduling import schedule_for_reviewers
from memedesk.store.versions.promotion import iterate_rescoring_stages
from memedesk.store.workspace import Workspace
from torch.nn.modules.module import register_module_forward_pre_hook

POLL_INTERVAL_SECONDS = 2
RETRY_DELAY_SECONDS = 60


class _VersionChangedError(Exception):
    """The active model version is no longer the loaded one."""


class Worker:
    """Owns the models, which it shares with `server` by setting its handler."""

    def __init__(self, settings: Settings, server: InferenceServer, throttle: WorkerThrottle) -> None:
        self._settings, self._server = settings, server
        self._workspace = Workspace(settings.workspace)
        self._queue = AnalysisQueue(self._workspace)
        self._reporter = ProgressReporter(self._workspace, ANALYSIS_TASK)
        self._scheduler = PriorityScheduler(throttle)
        self._processor: BatchProcessor | None = None
        self._rescoring_stages: Iterator[None] = iter(())

    def run(self) -> None:
        """Process the queue until the process is terminated."""
        register_module_forward_pre_hook(self._scheduler.wait_for_priority)
        wake_event = self._server.wake_event
        while True:
            try:
                analyzed_count, failed_count = self._drain_queue()
                if analyzed_count or failed_count:
                    logging.getLogger(__name__).info("%d analysed, %d failed.", analyzed_count, failed_count)
                self._reporter.clear_status()
                wake_event.wait(POLL_INTERVAL_SECONDS)
            except _VersionChangedError:
                self._processor = self._server.handler = None
            except UnavailableError as error:
                self._reporter.report_failure(
                    f"{error} Press Retry in the page; the app also retries every minute."
                )
                wake_event.wait(RETRY_DELAY_SECONDS)
            wake_event.clear()

    def _load_models(self) -> BatchProcessor:
        gc.collect()  # Frees the previous version first: two sets of models may not fit in memory.
        self._settings = self._settings.resolve_active_weights()
        processor = BatchProcessor(Analyzer(self._settings, self._reporter), self._queue)
        handlers = InferenceHandlers(processor.attributor, self._workspace.media, self._scheduler)
        self._server.handler = handlers.handle_request
        self._rescoring_stages = iterate_rescoring_stages(
            self._workspace, self._settings, processor.analyzer.version
        )
        return processor

    def _drain_queue(self) -> tuple[int, int]:
        if self._processor is None:
            self._processor = self._load_models()
        self._check_version()
        next(self._rescoring_stages, None)
        return self._processor.drain_queue(self._report_progress, schedule_for_reviewers)

    def _check_version(self) -> None:
        if self._settings.resolve_active_weights().weights != self._settings.weights:
            raise _VersionChangedError

    def _report_progress(self, message: str, done: int, total: int) -> None:
        """Called before each batch, so that a promotion interrupts a long queue."""
        self._check_version()
        self._reporter(message, done, total)
