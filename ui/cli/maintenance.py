"""The commands that maintain a workspace and an installation."""

import sys
from pathlib import Path
from typing import Annotated

import typer
from memedesk.jobs.terminal import create_terminal_callback
from memedesk.ui.cli.options import WorkspaceOption, exit_with_counts, load_context
from typer import Argument, Option

app = typer.Typer(rich_markup_mode=None)
conceptnet_app = typer.Typer(help="Manage the ConceptNet index.", no_args_is_help=True, rich_markup_mode=None)
app.add_typer(conceptnet_app, name="conceptnet")


@app.command("backup")
def create_backup(
    output_path: Annotated[Path, Option("--out", help="A new directory or .zip.")],
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Copy the workspace, even while the app runs. The copy opens with --workspace."""
    from memedesk.jobs.services.maintenance import MaintenanceService

    settings, owner = load_context(workspace_directory)
    missing_names = MaintenanceService(settings).create_backup(owner, output_path)
    print(f"Wrote {output_path}.")
    for name in missing_names:
        print(f"Missing from the workspace, and so from the backup: {name}", file=sys.stderr)
    exit_with_counts(1, len(missing_names))


@app.command("purge")
def purge_meme(
    meme: Annotated[str, Argument(help="The id or file name that the review screen shows.")],
    is_confirmed: Annotated[bool, Option("--yes", help="Do not ask for confirmation.")] = False,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Delete an image and its derived data permanently. The history keeps a stub."""
    from memedesk.jobs.services.maintenance import MaintenanceService

    settings, owner = load_context(workspace_directory)
    service = MaintenanceService(settings)
    image_name, meme_count = service.find_image_to_purge(owner, meme)
    if not is_confirmed:
        typer.confirm(f"Memes with this image: {meme_count}. Purge them for good?", abort=True)
    service.purge_image(owner, image_name)
    print(f"Memes purged: {meme_count}. Earlier backups and exports still hold them.")


@app.command("doctor")
def run_diagnostics(workspace_directory: WorkspaceOption = None) -> None:
    """Report on the device, the models, ConceptNet, the database and the stored images."""
    from memedesk.jobs.services.maintenance import MaintenanceService

    settings, owner = load_context(workspace_directory)
    results = MaintenanceService(settings).run_diagnostics(owner)
    for subject, state, is_error in results:
        print(f"{'FAULT' if is_error else 'ok':6}{subject:11}{state}")
    exit_with_counts(len(results), sum(is_error for *_, is_error in results))


@conceptnet_app.command("install")
def install_conceptnet(workspace_directory: WorkspaceOption = None) -> None:
    """Download and index the dump that MEMEDESK_CONCEPTNET names. An interrupted download resumes."""
    from memedesk.jobs.services.analysis import AnalysisService

    settings, owner = load_context(workspace_directory)
    name, concept_count = AnalysisService(settings, create_terminal_callback()).install_conceptnet(owner)
    print(f"{name} is installed, with {concept_count:,} concepts.")
