"""`memedesk sweep`: an Optuna search for the overrides with the best hold-out score."""

import json
from collections.abc import Callable, Sequence
from dataclasses import replace
from pathlib import Path
from typing import Any
from urllib.parse import quote

import optuna
from memedesk.core.domain.enums import ModelTask, Split
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.runtime.files import write_file_atomically
from memedesk.core.scorers.kidvlm.fusions import FUSIONS
from memedesk.core.scorers.kidvlm.hostility import HostilityClassifier
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import read_split
from memedesk.training.engine.run import TrainingRun, fingerprint_rows
from memedesk.training.harm.trainer import HarmDataset, fit_kidvlm
from memedesk.training.roles.trainer import RolesDataset, fit_vector
from optuna.distributions import BaseDistribution, CategoricalDistribution, FloatDistribution, IntDistribution
from optuna.trial import TrialState

TrialTrainer = Callable[[TrainingRun], dict[str, Any]]  # returns the training record
SEARCH_SPACES: dict[ModelTask, dict[str, BaseDistribution]] = {
    ModelTask.HARM: {
        "learning_rate": FloatDistribution(1e-5, 1e-2, log=True),
        "weight_decay": FloatDistribution(1e-4, 0.3, log=True),
        "dropout": FloatDistribution(0, 0.8),
        "width": IntDistribution(32, 512, step=32),
        "graph_width": IntDistribution(16, 128, step=16),
        "graph_layers": IntDistribution(1, 3),
        "fusion": CategoricalDistribution(list(FUSIONS)),
        "distillation_weight": FloatDistribution(0, 1),
    },
    ModelTask.ROLES: {
        "learning_rate": FloatDistribution(5e-5, 2e-3, log=True),
        "weight_decay": FloatDistribution(1e-4, 0.3, log=True),
        "dropout": FloatDistribution(0, 0.5),
        "width": IntDistribution(32, 128, step=32),
        "supports": IntDistribution(2, 8),
        "backbone.rank": CategoricalDistribution([8, 16, 32]),
    },
}


def _create_harm_trainer(run: TrainingRun, rows: Sequence[ManifestRow]) -> TrialTrainer:
    dataset = HarmDataset.prepare(run, rows)
    examples = dataset.build_examples(run, HostilityClassifier.load(run.settings.weights), dataset.config)
    return lambda trial: fit_kidvlm(trial, examples, trial.overrides.apply_to_config(dataset.config))[1]


def _create_roles_trainer(run: TrainingRun, rows: Sequence[ManifestRow]) -> TrialTrainer:
    dataset = RolesDataset.prepare(run, rows)
    examples = dataset.build_examples()
    return lambda trial: fit_vector(trial, examples, trial.overrides.apply_to_config(dataset.config))[1]


TRAINER_FACTORIES = {ModelTask.HARM: _create_harm_trainer, ModelTask.ROLES: _create_roles_trainer}


def _open_study(task: ModelTask, run: TrainingRun, rows: Sequence[ManifestRow]) -> optuna.Study:
    run.output_directory.mkdir(parents=True, exist_ok=True)
    optuna.logging.set_verbosity(optuna.logging.WARNING)
    # Trials on other data or with other overrides are not comparable, so they belong to another study.
    overrides_key = f"Recipe(values={run.overrides.values!r})"  # Stored study names hash this exact text.
    study_key = compute_cache_key(fingerprint_rows(rows), overrides_key, str(run.caption_limit))
    database_path = quote(str(run.output_directory / "trials.sqlite"))  # SQLAlchemy percent-decodes it.
    return optuna.create_study(
        storage=f"sqlite:///{database_path}",
        study_name=f"{task}-{study_key}",
        direction="maximize",
        load_if_exists=True,
    )


def run_sweep(
    task: str, data_paths: Sequence[Path], image_directory: Path | None, run: TrainingRun, trial_count: int
) -> dict[str, Any]:
    """Search until the study has `trial_count` completed trials, and write the best to `best.json`.

    Keys that `run.overrides` sets are not searched. The other arguments are those of `train_weights`.

    Returns:
        `trials`, the best `held_out_score`, and that trial's overrides as `recipe`.
    """
    task, overrides = ModelTask(task), run.overrides
    rows = read_split(data_paths, Split.TRAIN, image_directory)
    space = {key: choices for key, choices in SEARCH_SPACES[task].items() if key not in overrides.values}
    train_trial = TRAINER_FACTORIES[task](run, rows)
    study = _open_study(task, run, rows)
    while (completed_count := len(study.get_trials(states=[TrialState.COMPLETE]))) < trial_count:
        run.report_progress("Sweeping", completed_count, trial_count)
        # With this seed an interrupted trial gets the same parameters again, and resumes from its checkpoint.
        study.sampler = optuna.samplers.TPESampler(seed=(overrides.seed + completed_count) % 2**32)
        trial = study.ask(space)
        record = train_trial(replace(run, overrides=overrides.merge_values(**trial.params)))
        study.tell(trial, record["held_out_score"])
    best_values = overrides.values | study.best_params
    with write_file_atomically(run.output_directory / "best.json") as temporary_path:
        temporary_path.write_text(json.dumps(best_values, indent=2) + "\n", "utf-8")
    return {"trials": completed_count, "held_out_score": study.best_value, "recipe": best_values}
