"""Starts, monitors and stops the web process's child processes. Importing it loads no torch."""

import multiprocessing
import threading
from collections.abc import Callable
from contextlib import suppress
from multiprocessing.process import BaseProcess
from typing import TYPE_CHECKING

from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.progress import ignore_progress
from memedesk.core.settings import Settings
from memedesk.jobs.child_processes import (
    STOP_TIMEOUT_SECONDS,
    run_conceptnet_installer,
    run_model_job_process,
    run_worker,
)
from memedesk.jobs.inference.channel import RequestChannel
from memedesk.jobs.inference.client import InferenceClient
from memedesk.jobs.inference.transport import PipeTransport
from memedesk.jobs.progress_reporter import ANALYSIS_TASK, CONCEPTNET_TASK, ProgressReporter
from memedesk.jobs.worker.priority_scheduler import WorkerThrottle
from memedesk.store.maintenance.pending_operations import run_pending_operations
from memedesk.store.versions.jobs import (
    BUSY_MESSAGE,
    STARTING_STATUS,
    CancelledError,
    ModelJobStatus,
    cancel_model_job,
    get_latest_job,
    run_model_job,
)
from memedesk.store.workspace import Workspace

if TYPE_CHECKING:
    from memedesk.jobs.model_jobs import ModelJobRequest

WORKER_START_DELAY_SECONDS = 4  # On two cores, importing torch would delay the first page load.
WORKER_RESTART_DELAY_SECONDS = 5
PENDING_OPERATIONS_INTERVAL_SECONDS = 2
# A forked child would inherit the server's threads and open database files.
SPAWN_CONTEXT = multiprocessing.get_context("spawn")


def _spawn_process[*Args](target: Callable[[*Args], None], *args: *Args) -> BaseProcess:
    process = SPAWN_CONTEXT.Process(target=target, args=args, daemon=True)
    process.start()
    return process


def _is_running(process: BaseProcess | None) -> bool:
    return process is not None and process.is_alive()


class ProcessSupervisor:
    """Manages the worker, the ConceptNet installer and the model job process.

    Attributes:
        inference: Sends requests to the worker, across its restarts.
        throttle: Pauses the worker briefly, to free the CPU for the web process.
    """

    def __init__(self, settings: Settings, workspace: Workspace) -> None:
        self.settings, self.workspace, self.conceptnet = settings, workspace, ConceptNet(settings)
        self._channel = RequestChannel()
        self.inference = InferenceClient(self._channel)
        self.throttle = WorkerThrottle()
        self._worker_process: BaseProcess | None = None
        self._installer_process: BaseProcess | None = None
        self._model_job_process: BaseProcess | None = None
        self._previous_job: ModelJobStatus | None = None
        self._spawn_lock = threading.Lock()
        self._stop_event = threading.Event()

    def start(self) -> None:
        """Start the worker, and the ConceptNet installer if the graph is not installed."""
        ProgressReporter(self.workspace, CONCEPTNET_TASK).clear_status()
        self.install_conceptnet()
        threading.Thread(target=self._supervise_worker, daemon=True).start()
        threading.Thread(target=self._poll_pending_operations, daemon=True).start()

    def _poll_pending_operations(self) -> None:
        """Complete the purges that a read transaction delayed, and the file operations of dead processes."""
        while not self._stop_event.wait(PENDING_OPERATIONS_INTERVAL_SECONDS):
            with suppress(OSError, UnavailableError):
                run_pending_operations(self.workspace)

    def _supervise_worker(self) -> None:
        reporter = ProgressReporter(self.workspace, ANALYSIS_TASK)
        reporter("Starting the models", 0, 0)
        self._stop_event.wait(WORKER_START_DELAY_SECONDS)
        while process := self._start_worker():
            process.join()
            if self._stop_event.is_set():
                return
            reporter.report_failure(
                f"The worker stopped (exit code {process.exitcode}) and is being restarted."
            )
            self._stop_event.wait(WORKER_RESTART_DELAY_SECONDS)
            reporter("Starting the models", 0, 0)

    def _start_worker(self) -> BaseProcess | None:
        """Return the new worker process, or None after `stop`."""
        with self._spawn_lock:
            if self._stop_event.is_set():
                return None
            parent_connection, child_connection = SPAWN_CONTEXT.Pipe()
            # The parent closes its copy, so that the worker's exit is an EOF on `parent_connection`.
            with child_connection:
                self._worker_process = _spawn_process(
                    run_worker, self.settings, child_connection, self.throttle
                )
            self._channel.connect(PipeTransport(parent_connection))
            return self._worker_process

    def wake_worker(self) -> None:
        """Make the worker poll the analysis queue immediately. Never blocks."""
        self._channel.send_wake_notification()

    @property
    def is_installing_conceptnet(self) -> bool:
        return _is_running(self._installer_process)

    def install_conceptnet(self) -> None:
        """Start the installer, unless it is running or ConceptNet is installed."""
        with self._spawn_lock:
            if not self.is_installing_conceptnet and not self.conceptnet.is_installed():
                self._installer_process = _spawn_process(run_conceptnet_installer, self.settings)

    def get_model_job(self) -> ModelJobStatus | None:
        """Return the latest job of any process, or `STARTING_STATUS` until a new job writes its row."""
        is_running, job = _is_running(self._model_job_process), get_latest_job(self.workspace)
        return STARTING_STATUS if is_running and job == self._previous_job else job

    def start_model_job(self, author: str, request: ModelJobRequest) -> None:
        """Run `request` in a new process, whose exit frees the models' memory.

        Raises:
            MemeDeskError: Another model job is active.
        """
        with self._spawn_lock:
            if (job := self.get_model_job()) and job.is_active:
                raise MemeDeskError(BUSY_MESSAGE)
            self._previous_job = job
            self._model_job_process = _spawn_process(run_model_job_process, self.settings, author, request)

    def cancel_model_job(self, author: str) -> None:
        """Cancel the active model job, if there is one."""
        if self._model_job_process and self.get_model_job() is STARTING_STATUS:
            # The job has no row yet in which to request cancellation, so terminate it and write one.
            self._model_job_process.terminate()
            self._model_job_process.join(STOP_TIMEOUT_SECONDS)
            with suppress(MemeDeskError), run_model_job(self.workspace, author, ignore_progress):
                raise CancelledError
        cancel_model_job(self.workspace)

    def stop(self) -> None:
        """Terminate each child process, and kill it if it runs for another `STOP_TIMEOUT_SECONDS`."""
        with self._spawn_lock:
            self._stop_event.set()
        for process in filter(None, (self._worker_process, self._installer_process, self._model_job_process)):
            process.terminate()
            process.join(STOP_TIMEOUT_SECONDS)
            process.kill()
