"""Training, sweeps and evaluation in the caller's process. The methods load torch."""

from collections.abc import Sequence
from dataclasses import dataclass
from datetime import datetime
from pathlib import Path
from typing import TYPE_CHECKING, Any

from memedesk.core.domain.enums import AccountRole, ModelTask
from memedesk.core.domain.principal import Principal
from memedesk.core.knowledge.conceptnet import ConceptNet
from memedesk.core.progress import ProgressCallback
from memedesk.core.settings import Settings

if TYPE_CHECKING:
    from memedesk.training.engine.run import TrainingRun


@dataclass(frozen=True)
class DatasetSource:
    paths: Sequence[Path]  # manifests, or directories that hold them
    image_directory: Path | None
    caption_limit: int | None  # the number of images to caption; None is all


@dataclass(frozen=True)
class TrainingOptions:
    output_directory: Path | None  # by default under the workspace
    config: str | None  # a preset's name, or a JSON file
    assignments: Sequence[str]  # such as `hops=2`
    epochs: int | None
    seed: int | None


class TrainingService:
    """Trains on, and evaluates with, data sets in files."""

    def __init__(self, settings: Settings, on_progress: ProgressCallback) -> None:
        self._settings, self._on_progress = settings, on_progress

    def train(
        self, principal: Principal, task: ModelTask, dataset: DatasetSource, options: TrainingOptions
    ) -> Path | None:
        """Return the weights' directory, or None in a process of a distributed run that did not write it."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.training.train import train_weights

        run = self._create_run(task, dataset, options, f"models/{task}-{datetime.now():%Y%m%d-%H%M%S}")
        is_written = train_weights(task, dataset.paths, dataset.image_directory, run)
        return run.output_directory if is_written else None

    def run_sweep(
        self,
        principal: Principal,
        task: ModelTask,
        dataset: DatasetSource,
        options: TrainingOptions,
        trial_count: int,
    ) -> tuple[Path, dict[str, Any]]:
        """Search until `trial_count` trials have finished. Returns the best config's path, and a report."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.training.sweep import run_sweep

        run = self._create_run(task, dataset, options, f"sweeps/{task}")
        report = run_sweep(task, dataset.paths, dataset.image_directory, run, trial_count)
        return run.output_directory / "best.json", report

    def evaluate(
        self, principal: Principal, task: ModelTask, dataset: DatasetSource, include_baselines: bool
    ) -> dict[str, Any]:
        """Return the metrics of the active weights."""
        principal.require_role(AccountRole.RESEARCHER)
        from memedesk.training.evaluation.evaluate import evaluate_weights

        ConceptNet(self._settings).install_or_warn(self._on_progress)
        return evaluate_weights(
            task,
            dataset.paths,
            dataset.image_directory,
            dataset.caption_limit,
            self._settings,
            self._on_progress,
            include_baselines,
        )

    def _create_run(
        self, task: ModelTask, dataset: DatasetSource, options: TrainingOptions, default_directory: str
    ) -> TrainingRun:
        from memedesk.training.engine.overrides import ConfigOverrides
        from memedesk.training.engine.run import TrainingRun

        overrides = ConfigOverrides.load(task, options.config, options.assignments)
        overrides = overrides.merge_values(epochs=options.epochs, seed=options.seed)
        ConceptNet(self._settings).install_or_warn(self._on_progress)
        directory = options.output_directory or self._settings.workspace / default_directory
        return TrainingRun(self._settings, directory, dataset.caption_limit, overrides, self._on_progress)
