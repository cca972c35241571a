"""The options, context and exit statuses that the commands share."""

import os
from pathlib import Path
from typing import TYPE_CHECKING, Annotated, NoReturn

import typer
from memedesk.core.settings import Settings
from memedesk.jobs.services.principals import LocalOwner
from typer import Option

if TYPE_CHECKING:
    from memedesk.store.workspace import Workspace

EXIT_PARTIAL_FAILURE, EXIT_FAILURE = 1, 2

WorkspaceOption = Annotated[
    Path | None,
    Option("--workspace", file_okay=False, help="The workspace directory [env: MEMEDESK_WORKSPACE]."),
]
ImagesOption = Annotated[
    Path | None,
    Option("--images", exists=True, file_okay=False, help="The directory with a manifest's images."),
]


def set_default_workspace(workspace_directory: Path | None) -> None:
    """Apply a `--workspace` that precedes its subcommand."""
    if workspace_directory:
        os.environ["MEMEDESK_WORKSPACE"] = str(workspace_directory)


def load_context(workspace_directory: Path | None) -> tuple[Settings, LocalOwner]:
    """Return the settings, and the principal as whom a command calls the services."""
    settings = Settings.load(workspace_directory)
    return settings, LocalOwner.from_settings(settings)


def open_workspace(settings: Settings, may_create: bool = False) -> Workspace:
    """Open the workspace, to pass to a service. Raises `MemeDeskError` if it is absent and must exist."""
    from memedesk.store.workspace import Workspace

    return Workspace(settings.workspace) if may_create else Workspace.existing(settings.workspace)


def exit_with_counts(done_count: int, failed_count: int) -> NoReturn:
    """Exit with 0 if nothing failed, `EXIT_FAILURE` if everything did, or else `EXIT_PARTIAL_FAILURE`."""
    raise typer.Exit(0 if not failed_count else EXIT_PARTIAL_FAILURE if done_count else EXIT_FAILURE)
