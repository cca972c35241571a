"""The progress of background tasks, which the page displays."""

from dataclasses import asdict, dataclass

from memedesk.store.database.dialect import insert_or_replace
from memedesk.store.database.schema import task_statuses
from memedesk.store.workspace import Workspace
from sqlalchemy import delete, select


@dataclass(frozen=True)
class TaskStatus:
    """`done` of `total` steps are complete. `total` is 0 if it is unknown."""

    name: str
    message: str
    done: int = 0
    total: int = 0
    failed: bool = False


def save_task_status(workspace: Workspace, status: TaskStatus) -> None:
    """Replace the status of the task `status.name`."""
    with workspace.begin_write() as connection:
        connection.execute(insert_or_replace(task_statuses), asdict(status))


def delete_task_status(workspace: Workspace, name: str) -> None:
    """An unknown `name` is ignored."""
    with workspace.begin_write() as connection:
        connection.execute(delete(task_statuses).where(task_statuses.c.name == name))


def list_task_statuses(workspace: Workspace) -> list[TaskStatus]:
    """The result is sorted by task name."""
    with workspace.begin_read() as connection:
        return [
            TaskStatus(*row)
            for row in connection.execute(select(task_statuses).order_by(task_statuses.c.name))
        ]
