"""The research datasets `harmeme/`, `hvvmemes/` and `dynahate/`, in the directory DATA.

Importing this module configures the process, and installs ConceptNet.
"""

import json
import os
from pathlib import Path

from memedesk.core import Settings
from memedesk.core.domain.enums import ModelTask, Split
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.jobs.terminal import configure_process, create_terminal_callback
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import read_split
from memedesk.training.engine.run import TrainingRun
from memedesk.training.harm.trainer import HarmDataset

configure_process()
DATA_DIRECTORY = Path(os.environ.get("DATA", "../shared/data"))
SETTINGS, ON_PROGRESS = Settings.load(), create_terminal_callback()
RENDERED_DIRECTORY = SETTINGS.cache / "drawn"
ConceptNet(SETTINGS).install(ON_PROGRESS)


def load_split(dataset_name: str, split: Split) -> list[ManifestRow]:
    image_directory = DATA_DIRECTORY / "harmeme" / "images" if dataset_name == "hvvmemes" else None
    return read_split([DATA_DIRECTORY / dataset_name], split, image_directory)


def create_training_run(task: ModelTask) -> TrainingRun:
    """Return a run with the caption limit that the active weights of `task` were trained with."""
    provenance = json.loads((SETTINGS.weights / task / "config.json").read_bytes())["training"]
    return TrainingRun(SETTINGS, SETTINGS.weights, provenance["captioned"], report_progress=ON_PROGRESS)


def prepare_harm_dataset() -> tuple[TrainingRun, HarmDataset]:
    """Prepare HarMeme's and Dynahate's train splits, as for the active weights."""
    run = create_training_run(ModelTask.HARM)
    rows = load_split("harmeme", Split.TRAIN) + load_split("dynahate", Split.TRAIN)
    return run, HarmDataset.prepare(run, rows)
