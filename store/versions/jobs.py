"""Long-running model jobs, such as retraining. One runs at a time; its row holds its progress and state."""

import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import dataclass
from typing import Any

from filelock import FileLock, Timeout
from memedesk.core.domain.enums import ModelJobState
from memedesk.core.errors import MemeDeskError
from memedesk.core.progress import ProgressCallback
from memedesk.store.database.schema import model_jobs
from memedesk.store.versions.registry import EpochLoss
from memedesk.store.workspace import Workspace
from sqlalchemy import func, insert, select, update

ACTIVE_STATES = (ModelJobState.RUNNING, ModelJobState.CANCELLING)
STATUS_INTERVAL_SECONDS = 0.5
BUSY_MESSAGE = "Other work on the models is under way. Wait for it, or cancel it."
_IS_NEWEST_JOB = model_jobs.c.id == select(func.max(model_jobs.c.id)).scalar_subquery()


class CancelledError(MemeDeskError):
    """Raised in the job at its first progress report after `cancel_model_job`."""

    def __init__(self) -> None:
        super().__init__("Cancelled. No version was added.")


@dataclass(frozen=True)
class ModelJobStatus:
    """A row of `model_jobs`. `done` of `total` steps are complete."""

    id: int
    author: str
    state: ModelJobState
    message: str
    done: int
    total: int
    losses: list[EpochLoss]

    @property
    def is_active(self) -> bool:
        return self.state in (ModelJobState.STARTING, *ACTIVE_STATES)


STARTING_STATUS = ModelJobStatus(0, "", ModelJobState.STARTING, "Starting", 0, 0, [])


def _create_job_lock(workspace: Workspace) -> FileLock:
    """The operating system releases the lock when its process dies."""
    return FileLock(workspace.directory / "models.lock")


class ModelJob:
    """The running job's handle on its row."""

    def __init__(self, workspace: Workspace, author: str, on_progress: ProgressCallback) -> None:
        self.workspace, self.author, self.on_progress = workspace, author, on_progress
        self.losses: list[EpochLoss] = []
        self.result_message, self._saved_message, self._next_save_time = "Done.", "", 0.0
        with workspace.begin_write() as connection:
            connection.execute(
                insert(model_jobs).values(author=author, state=ModelJobState.RUNNING, message="Starting")
            )

    def update_status(self, **values: Any) -> ModelJobState:
        """Write `values` and the losses to the job's row, and return the job's state."""
        values["losses"] = [loss.model_dump() for loss in self.losses]
        with self.workspace.begin_write(durable=False) as connection:
            statement = update(model_jobs).where(_IS_NEWEST_JOB).values(values)
            return ModelJobState(connection.execute(statement.returning(model_jobs.c.state)).scalar_one())

    def report_progress(self, message: str, done: int, total: int) -> None:
        """A `ProgressCallback` that saves the progress, and raises `CancelledError` after a cancellation."""
        self.on_progress(message, done, total)
        if time.monotonic() >= self._next_save_time or message != self._saved_message:
            self._saved_message, self._next_save_time = message, time.monotonic() + STATUS_INTERVAL_SECONDS
            if self.update_status(message=message, done=done, total=total) == ModelJobState.CANCELLING:
                raise CancelledError


@contextmanager
def run_model_job(workspace: Workspace, author: str, on_progress: ProgressCallback) -> Iterator[ModelJob]:
    """Run the block as the workspace's model job, and record how it ends.

    Raises:
        MemeDeskError: Another job is running.
    """
    try:
        lock = _create_job_lock(workspace).acquire(timeout=1)
    except Timeout as error:
        raise MemeDeskError(BUSY_MESSAGE) from error
    with lock:
        job = ModelJob(workspace, author, on_progress)
        try:
            yield job
        except CancelledError, KeyboardInterrupt, SystemExit:
            job.update_status(state=ModelJobState.CANCELLED, message=str(CancelledError()))
            raise
        except Exception as error:
            is_expected = isinstance(error, MemeDeskError | OSError)
            job.update_status(
                state=ModelJobState.FAILED,
                message=str(error) if is_expected else f"{type(error).__name__}: {error}",
            )
            raise
        job.update_status(state=ModelJobState.DONE, message=job.result_message)


def cancel_model_job(workspace: Workspace) -> None:
    """Set the newest job to `CANCELLING` if it is running, without waiting for it to stop."""
    with workspace.begin_write() as connection:
        connection.execute(
            update(model_jobs)
            .where(_IS_NEWEST_JOB, model_jobs.c.state == ModelJobState.RUNNING)
            .values(state=ModelJobState.CANCELLING)
        )


def get_latest_job(workspace: Workspace) -> ModelJobStatus | None:
    """Return the newest job, if any. An active job whose process has died is first marked as failed."""

    def read_status() -> ModelJobStatus | None:
        with workspace.begin_read() as connection:
            row = connection.execute(select(model_jobs).where(_IS_NEWEST_JOB)).first()
        if row is None:
            return None
        losses = [EpochLoss(**loss) for loss in row.losses]
        return ModelJobStatus(
            row.id, row.author, ModelJobState(row.state), row.message, row.done, row.total, losses
        )

    if (job := read_status()) is None or not job.is_active:
        return job
    try:
        with _create_job_lock(workspace).acquire(blocking=False), workspace.begin_write() as connection:
            values = {
                "state": ModelJobState.FAILED,
                "message": "Its process died, perhaps for lack of memory. Start it again.",
            }
            connection.execute(
                update(model_jobs).where(_IS_NEWEST_JOB, model_jobs.c.state.in_(ACTIVE_STATES)).values(values)
            )
    except Timeout:
        return job
    return read_status()
