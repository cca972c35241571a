"""The entry points of the supervisor's child processes. Each imports the model libraries itself."""

import multiprocessing
import os
import signal
import sys
import threading
import time
from contextlib import suppress
from multiprocessing.connection import Connection
from typing import TYPE_CHECKING

from memedesk.core.errors import MemeDeskError, UnavailableError
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.progress import ignore_progress
from memedesk.core.settings import Settings
from memedesk.jobs.inference.server import InferenceServer
from memedesk.jobs.inference.transport import PipeTransport
from memedesk.jobs.progress_reporter import CONCEPTNET_TASK, ProgressReporter
from memedesk.jobs.terminal import configure_process
from memedesk.jobs.worker.duplicate_grouping import run_grouping_loop
from memedesk.jobs.worker.priority_scheduler import WorkerThrottle
from memedesk.store.versions.jobs import run_model_job
from memedesk.store.workspace import Workspace

if TYPE_CHECKING:
    from memedesk.jobs.model_jobs import ModelJobRequest

STOP_TIMEOUT_SECONDS = 5


def _lower_cpu_priority() -> None:
    if hasattr(os, "nice"):
        os.nice(5)


def _exit_with_parent() -> None:
    if parent := multiprocessing.parent_process():
        parent.join()
        signal.raise_signal(signal.SIGTERM)
        time.sleep(STOP_TIMEOUT_SECONDS)
        os._exit(1)


def _initialize_child_process() -> None:
    """Exit cleanly on SIGTERM and when the parent dies, and run at a lower priority than the parent."""
    configure_process()
    signal.signal(signal.SIGINT, signal.SIG_IGN)
    signal.signal(signal.SIGTERM, lambda *_: sys.exit())
    threading.Thread(target=_exit_with_parent, daemon=True).start()
    _lower_cpu_priority()


def run_worker(settings: Settings, connection: Connection, throttle: WorkerThrottle) -> None:
    """Serve inference requests on `connection`, group duplicates and analyse memes, until terminated."""
    _initialize_child_process()
    server = InferenceServer(PipeTransport(connection))
    threading.Thread(target=server.serve_requests, daemon=True).start()
    threading.Thread(target=run_grouping_loop, args=[Workspace(settings.workspace)], daemon=True).start()
    from memedesk.jobs.worker.process import Worker

    Worker(settings, server, throttle).run()


def run_conceptnet_installer(settings: Settings) -> None:
    """Install ConceptNet, with progress and any failure in the workspace's task status."""
    _initialize_child_process()
    reporter = ProgressReporter(Workspace(settings.workspace), CONCEPTNET_TASK)
    try:
        reporter("Installing ConceptNet", 0, 0)
        ConceptNet(settings).install(reporter)
        reporter.clear_status()
    except (UnavailableError, OSError) as error:
        reporter.report_failure(
            f"{error} Press Install ConceptNet in the page, or run `memedesk conceptnet install`."
        )


def run_model_job_process(settings: Settings, author: str, request: ModelJobRequest) -> None:
    """Run one model job, with its progress, result or error in the job's database row."""
    _initialize_child_process()
    from memedesk.jobs.model_jobs import execute_request

    with (
        suppress(MemeDeskError, OSError),
        run_model_job(Workspace(settings.workspace), author, ignore_progress) as job,
    ):
        _lower_cpu_priority()  # Again, so that the worker's responses take precedence.
        execute_request(job, settings, request)
