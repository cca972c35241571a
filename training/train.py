"""`memedesk train`: trains one task, and writes a complete weights directory."""

import shutil
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path
from tempfile import TemporaryDirectory

from memedesk.core.domain.enums import ModelTask, Split
from memedesk.core.runtime.files import write_directory_atomically
from memedesk.training.data.datasets import read_split
from memedesk.training.engine.loop import create_accelerator
from memedesk.training.engine.run import TrainingRun
from memedesk.training.harm.trainer import train_harm
from memedesk.training.roles.trainer import train_roles

TRAINERS = {ModelTask.HARM: train_harm, ModelTask.ROLES: train_roles}


def train_weights(
    task: str, data_paths: Sequence[Path], image_directory: Path | None, run: TrainingRun
) -> bool:
    """Train a task's components. The active weights supply the configs and the other components.

    Args:
        task: A `ModelTask` value.
        data_paths: Manifests, or directories that contain a train manifest.
        image_directory: Where to look for images that are not beside their manifest.

    Returns:
        Whether this process wrote `run.output_directory`. In a distributed run only the main process does.

    Raises:
        MemeDeskError: The output directory exists, or the data is invalid or too small.
    """
    is_main_process = create_accelerator().is_main_process
    output = write_directory_atomically(run.output_directory) if is_main_process else TemporaryDirectory()
    with output as staging_directory:
        shutil.copytree(run.settings.weights, staging_directory, dirs_exist_ok=True)
        TRAINERS[ModelTask(task)](
            replace(run, output_directory=Path(staging_directory)),
            read_split(data_paths, Split.TRAIN, image_directory),
        )
    return is_main_process
