"""The commands that import, analyse, score and export memes."""

import sys
from functools import partial
from pathlib import Path
from typing import Annotated, Literal

import typer
from memedesk.core.domain.enums import Verdict
from memedesk.core.errors import MemeDeskError
from memedesk.core.settings import Settings
from memedesk.jobs.terminal import create_terminal_callback
from memedesk.ui.cli.options import (
    ImagesOption,
    WorkspaceOption,
    exit_with_counts,
    load_context,
    open_workspace,
)
from typer import Argument, Option

app = typer.Typer(rich_markup_mode=None)

PathsArgument = Annotated[
    list[Path], Argument(metavar="PATH...", help="Images, directories, zip files and manifests.")
]


def _check_output_path(output_path: Path, settings: Settings, input_paths: list[Path]) -> None:
    workspace_files = [settings.workspace / name for name in ("memedesk.sqlite", "settings.toml")]
    if output_path.resolve() in {path.resolve() for path in [*input_paths, *workspace_files]}:
        raise MemeDeskError(f"Writing to {output_path} would destroy a file that this command reads.")


@app.command("import")
def import_memes(
    paths: PathsArgument, image_directory: ImagesOption = None, workspace_directory: WorkspaceOption = None
) -> None:
    """Add memes to the workspace."""
    from memedesk.jobs.services.import_export import ImportExportService

    settings, owner = load_context(workspace_directory)
    service = ImportExportService(open_workspace(settings, may_create=True))
    report = service.import_paths(owner, paths, image_directory, create_terminal_callback())
    print(report)
    if not (report.added_count or report.matched_count or report.rejected):
        raise MemeDeskError("No image and no manifest row was found there.")
    exit_with_counts(report.added_count + report.matched_count, len(report.rejected))


@app.command("analyze")
def analyze_memes(workspace_directory: WorkspaceOption = None) -> None:
    """Analyse the pending memes without a browser, and retry the failed ones."""
    from memedesk.jobs.services.analysis import AnalysisService

    settings, owner = load_context(workspace_directory)
    counts = AnalysisService(settings, create_terminal_callback()).analyze_pending(owner)
    print(f"{counts.done_count} analysed, {counts.failed_count} failed.")
    exit_with_counts(counts.done_count, counts.failed_count)


@app.command("predict")
def predict_memes(
    paths: PathsArgument,
    output_path: Annotated[Path, Option("--out", dir_okay=False, help="The JSON Lines file to write.")],
    image_directory: ImagesOption = None,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Score memes to JSON Lines, storing nothing."""
    from memedesk.jobs.services.analysis import AnalysisService

    settings, owner = load_context(workspace_directory)
    _check_output_path(output_path, settings, paths)
    counts = AnalysisService(settings, create_terminal_callback()).predict_to_file(
        owner, paths, image_directory, output_path, on_row_error=partial(print, file=sys.stderr)
    )
    print(f"{counts.done_count} scored, {counts.failed_count} failed. Wrote {output_path}.")
    exit_with_counts(counts.done_count, counts.failed_count)


@app.command("export")
def export_memes(
    output_path: Annotated[
        Path, Option("--out", help="A file or, for a format with images, a new directory or .zip.")
    ],
    export_format: Annotated[
        str | None,
        Option(
            "--format",
            help="jsonl, csv or parquet (by default, the suffix of --out); or, with images, harmeme, "
            "hvvmemes, hateful-memes, imagefolder or label-studio.",
        ),
    ] = None,
    only_corrected: Annotated[
        bool, Option("--corrected", help="Only memes that a reviewer corrected.")
    ] = False,
    include_all: Annotated[bool, Option("--all", help="Also memes that have no final label.")] = False,
    is_history: Annotated[
        bool, Option("--history", help="One row for each decision, skip and undo.")
    ] = False,
    batch: Annotated[
        int | None, Option(help="Only the memes that the import with this number added.")
    ] = None,
    label: Annotated[
        Literal[Verdict.HARMFUL, Verdict.NOT_HARMFUL] | None, Option(help="Only memes with this final label.")
    ] = None,
    entity: Annotated[str | None, Option(help="Only memes whose final label has this entity.")] = None,
    is_demo: Annotated[bool, Option("--demo", help="The demo memes instead of yours.")] = False,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Write the final labels."""
    from memedesk.jobs.services.import_export import ImportExportService
    from memedesk.store.reporting.export import ExportScope

    settings, owner = load_context(workspace_directory)
    _check_output_path(output_path, settings, [])
    if only_corrected + include_all + is_history > 1:
        raise MemeDeskError("Choose one of --corrected, --all and --history.")
    selection = (
        "corrected" if only_corrected else "all" if include_all else "history" if is_history else "final"
    )
    report = ImportExportService(open_workspace(settings)).export_memes(
        owner,
        export_format or output_path.suffix.lower().removeprefix("."),
        ExportScope(selection, is_demo, batch, label, entity),
        output_path,
    )
    print(f"Wrote {output_path}. {report.summary}")
    for error in report.image_errors:
        print(f"Left out: {error}", file=sys.stderr)
    exit_with_counts(report.written_count, len(report.image_errors))
