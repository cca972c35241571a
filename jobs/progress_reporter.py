"""Reports a background task's progress to the terminal and, through the database, to the page."""

import logging
from contextlib import suppress

from memedesk.core.errors import UnavailableError
from memedesk.jobs.terminal import ThrottledCallback, create_terminal_callback
from memedesk.store.analysis.task_status import TaskStatus, delete_task_status, save_task_status
from memedesk.store.workspace import Workspace

ANALYSIS_TASK, CONCEPTNET_TASK = "analysis", "conceptnet"
STATUS_INTERVAL_SECONDS = 0.5


class ProgressReporter:
    """A `ProgressCallback` that writes to the terminal and to the status row of `task_name`."""

    def __init__(self, workspace: Workspace, task_name: str) -> None:
        self._workspace, self._task_name = workspace, task_name
        self._reset_callbacks()

    def _reset_callbacks(self) -> None:
        self._terminal_callback = create_terminal_callback()
        self._status_callback = ThrottledCallback(
            lambda *progress: self._save_status(TaskStatus(self._task_name, *progress)),
            STATUS_INTERVAL_SECONDS,
        )

    def _save_status(self, status: TaskStatus) -> None:
        with suppress(UnavailableError):  # On a full disk, only the terminal is updated.
            save_task_status(self._workspace, status)

    def __call__(self, message: str, done: int, total: int) -> None:
        self._terminal_callback(message, done, total)
        self._status_callback(message, done, total)

    def report_failure(self, message: str) -> None:
        """Log `message` and store it as the task's failed status."""
        logging.getLogger(__name__).error("%s", message)
        self._save_status(TaskStatus(self._task_name, message, failed=True))
        self._reset_callbacks()

    def clear_status(self) -> None:
        """Mark the task as idle."""
        with suppress(UnavailableError):
            delete_task_status(self._workspace, self._task_name)
        self._reset_callbacks()
