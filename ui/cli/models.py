"""`memedesk retrain` and `memedesk models`: the versions of a workspace's models."""

import json
from pathlib import Path
from typing import TYPE_CHECKING, Annotated

import typer
from memedesk.core.domain.enums import ModelTask
from memedesk.core.domain.principal import Principal
from memedesk.core.errors import MemeDeskError
from memedesk.jobs.terminal import create_terminal_callback
from memedesk.ui.cli.options import WorkspaceOption, load_context, open_workspace, set_default_workspace
from memedesk.ui.presenters.timestamps import format_local_time
from typer import Argument, Option

if TYPE_CHECKING:
    from memedesk.jobs.services.model_jobs import ForegroundJobService
    from memedesk.jobs.services.models import ModelService

app, models_app = typer.Typer(rich_markup_mode=None), typer.Typer(rich_markup_mode=None)
app.add_typer(models_app, name="models")
VersionArgument = Annotated[str, Argument(metavar="VERSION", help="The version's id, or a prefix of it.")]
RESCORING_NOTICE = "A running app scores the memes again by itself; otherwise run `memedesk analyze`."


def _load_model_service(workspace_directory: Path | None) -> tuple[ModelService, Principal]:
    from memedesk.jobs.services.models import ModelService

    settings, owner = load_context(workspace_directory)
    return ModelService(open_workspace(settings), settings), owner


def _load_job_service(
    workspace_directory: Path | None, may_create: bool = False
) -> tuple[ForegroundJobService, Principal]:
    from memedesk.jobs.services.model_jobs import ForegroundJobService

    settings, owner = load_context(workspace_directory)
    workspace = open_workspace(settings, may_create)
    return ForegroundJobService(workspace, settings, create_terminal_callback()), owner


@app.command("retrain")
def retrain_models(
    task: Annotated[ModelTask | None, Option("--only", help="Retrain only this model.")] = None,
    seed: Annotated[int, Option(min=0, max=2**20, help="The random seed.")] = 0,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Create a version from the active one and the final labels. It is not promoted."""
    service, owner = _load_job_service(workspace_directory)
    version, message = service.retrain(owner, task, seed)
    print(message)
    print(f"Next: `memedesk models compare {version.id}`, then `memedesk models promote {version.id}`.")


@models_app.callback(invoke_without_command=True)
def run_default_command(context: typer.Context, workspace_directory: WorkspaceOption = None) -> None:
    """List, compare, promote, roll back, export and import versions."""
    set_default_workspace(workspace_directory)
    if context.invoked_subcommand is None:
        list_versions()


@models_app.command("list")
def list_versions(workspace_directory: WorkspaceOption = None) -> None:
    """List the versions, newest first. A bare `memedesk models` does the same."""
    service, owner = _load_model_service(workspace_directory)
    active_version = service.register_active_version(owner)
    for version in service.list_versions(owner):
        origin = version.origin + (f" from {version.parent}" if version.parent else "")
        metrics = ", ".join(f"{name} {value}" for name, value in version.figures.items())
        state = "in use" if version.id == active_version.id else ""
        print(
            f"{version.id}  {state:6}  {format_local_time(version.created_at)}  {origin}  {metrics}".rstrip()
        )


@models_app.command("show")
def show_version(name: VersionArgument, workspace_directory: WorkspaceOption = None) -> None:
    """Print a version's record as JSON: its config, parent, losses, metrics, and labels at that time."""
    service, owner = _load_model_service(workspace_directory)
    record = service.get_version(owner, name).model_dump()
    print(json.dumps(record | {"labels": service.list_version_labels(owner, name)}, indent=2))


@models_app.command("compare")
def compare_versions(
    names: Annotated[
        list[str],
        Argument(metavar="[BEFORE] AFTER", help="Version ids. BEFORE defaults to the active version."),
    ],
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Compare two versions on the hold-out, and list what was fixed and broken."""
    if len(names) > 2:
        raise typer.BadParameter("Name one version or two.")
    service, owner = _load_model_service(workspace_directory)
    before, after = [service.register_active_version(owner).id, *names][-2:]
    if (comparison := service.compare_versions(owner, before, after)) is None:
        job_service, _ = _load_job_service(workspace_directory)
        print(job_service.score_versions(owner, [before, after]))
        if (comparison := service.compare_versions(owner, before, after)) is None:
            raise MemeDeskError("The hold-out changed while it was being scored. Run the command again.")
    print(
        f"From {before} to {after}, on {comparison.meme_count:,} held-out memes.",
        *comparison.warnings,
        sep="\n",
    )
    for table in (comparison.figures, comparison.changes):
        if len(table):
            print("", table.to_string(index=False), sep="\n")


@models_app.command("promote")
def promote_version(name: VersionArgument, workspace_directory: WorkspaceOption = None) -> None:
    """Make a version the active one."""
    service, owner = _load_model_service(workspace_directory)
    print(f"Version {service.promote_version(owner, name).id} is in use. {RESCORING_NOTICE}")


@models_app.command("rollback")
def roll_back_promotion(workspace_directory: WorkspaceOption = None) -> None:
    """Undo the last promotion."""
    service, owner = _load_model_service(workspace_directory)
    print(f"Version {service.roll_back_promotion(owner).id} is in use again. {RESCORING_NOTICE}")


@models_app.command("export")
def export_version(
    name: VersionArgument,
    output_path: Annotated[Path, Option("--out", help="A new directory or .zip.")],
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Write a version for another machine."""
    service, owner = _load_model_service(workspace_directory)
    print(f"Wrote version {service.export_version(owner, name, output_path).id} to {output_path}.")


@models_app.command("import")
def import_version(
    source: Annotated[
        Path, Argument(exists=True, help="The output of `memedesk models export` or `memedesk train`.")
    ],
    may_download: Annotated[
        bool, Option("--download", help="Allow downloading pretrained models that this machine lacks.")
    ] = False,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Validate a version and add it to the list. It is not promoted."""
    service, owner = _load_job_service(workspace_directory, may_create=True)
    print(service.import_version(owner, source, may_download))
