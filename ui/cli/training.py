"""The commands that train and evaluate models on data sets in files."""

import json
import sys
from pathlib import Path
from typing import Annotated

import typer
from memedesk.core.domain.enums import ModelTask
from memedesk.jobs.terminal import create_terminal_callback
from memedesk.ui.cli.options import ImagesOption, WorkspaceOption, load_context
from typer import Argument, Option

app = typer.Typer(rich_markup_mode=None)

TaskArgument = Annotated[ModelTask, Argument(help="The harm model or the role model.")]
DataArgument = Annotated[
    list[Path], Argument(exists=True, help="Manifests, or directories with train and val manifests.")
]
CaptionsOption = Annotated[
    int | None, Option("--captions", min=0, help="Caption only this many images, to save time.")
]
ConfigOption = Annotated[
    str | None, Option(metavar="NAME|FILE", help="A preset, such as `paper`, or a JSON file of settings.")
]
AssignmentsOption = Annotated[
    list[str] | None, Option("--set", metavar="NAME=VALUE", help="One setting, such as hops=2. Repeatable.")
]
EpochsOption = Annotated[int | None, Option(min=1, help="The number of epochs, instead of each part's own.")]
SeedOption = Annotated[int | None, Option(min=0, help="The random seed; by default 0.")]


@app.command("train")
def train_model(
    task: TaskArgument,
    data: DataArgument,
    image_directory: ImagesOption = None,
    output_directory: Annotated[
        Path | None, Option("--out", help="A new directory; by default under the workspace's models/.")
    ] = None,
    config: ConfigOption = None,
    assignments: AssignmentsOption = None,
    caption_limit: CaptionsOption = None,
    epochs: EpochsOption = None,
    seed: SeedOption = None,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Train a model. The same command resumes an interrupted run."""
    from memedesk.jobs.services.training import DatasetSource, TrainingOptions, TrainingService

    settings, owner = load_context(workspace_directory)
    dataset = DatasetSource(data, image_directory, caption_limit)
    options = TrainingOptions(output_directory, config, assignments or [], epochs, seed)
    if path := TrainingService(settings, create_terminal_callback()).train(owner, task, dataset, options):
        print(f"Wrote {path}. To use these weights, `memedesk models import` that directory and promote it.")


@app.command("evaluate")
def evaluate_model(
    task: TaskArgument,
    data: DataArgument,
    image_directory: ImagesOption = None,
    caption_limit: CaptionsOption = None,
    include_baselines: Annotated[
        bool,
        Option(
            "--baselines/--no-baselines",
            help="Read the train manifest beside the data, for baselines or unseen entities.",
        ),
    ] = True,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Evaluate the active weights, and print the metrics as JSON."""
    from memedesk.jobs.services.training import DatasetSource, TrainingService

    settings, owner = load_context(workspace_directory)
    dataset = DatasetSource(data, image_directory, caption_limit)
    service = TrainingService(settings, create_terminal_callback())
    print(json.dumps(service.evaluate(owner, task, dataset, include_baselines)))


@app.command("sweep")
def run_sweep(
    task: TaskArgument,
    data: DataArgument,
    image_directory: ImagesOption = None,
    output_directory: Annotated[
        Path | None,
        Option("--out", file_okay=False, help="A directory; by default under the workspace's sweeps/."),
    ] = None,
    trial_count: Annotated[
        int, Option("--trials", min=1, help="The total number of trials, including those of earlier runs.")
    ] = 20,
    config: ConfigOption = None,
    assignments: AssignmentsOption = None,
    caption_limit: CaptionsOption = None,
    epochs: EpochsOption = None,
    seed: SeedOption = None,
    workspace_directory: WorkspaceOption = None,
) -> None:
    """Search for the best settings, and print them as JSON. The same command resumes the search."""
    from memedesk.jobs.services.training import DatasetSource, TrainingOptions, TrainingService

    settings, owner = load_context(workspace_directory)
    dataset = DatasetSource(data, image_directory, caption_limit)
    options = TrainingOptions(output_directory, config, assignments or [], epochs, seed)
    service = TrainingService(settings, create_terminal_callback())
    config_path, report = service.run_sweep(owner, task, dataset, options, trial_count)
    print(f"Wrote {config_path}. To train with it, give that file to --config.", file=sys.stderr)
    print(json.dumps(report))
