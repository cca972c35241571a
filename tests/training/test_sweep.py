from dataclasses import replace

import pytest
from memedesk.core.roles.config import VectorConfig
from memedesk.core.scorers.kidvlm.config import KidVlmConfig
from memedesk.training.engine.overrides import ConfigOverrides
from memedesk.training.engine.run import TrainingRun
from memedesk.training.sweep import run_sweep

pytestmark = pytest.mark.models


@pytest.fixture(scope="module")
def harm_sweep(tiny_settings, data_directory, tmp_path_factory):
    """The run and the result of a one-trial sweep."""
    output_directory = tmp_path_factory.mktemp("sweep") / "a sweep? #1 %41 é+@"
    overrides = ConfigOverrides({"epochs": 1, "width": 16, "reader": False})
    run = TrainingRun(tiny_settings, output_directory, overrides=overrides)
    return run, run_sweep("harm", [data_directory], None, run, trial_count=1)


def test_study_is_stored_in_a_directory_with_url_metacharacters(harm_sweep):
    run, _ = harm_sweep
    assert (run.output_directory / "trials.sqlite").stat().st_size > 0
    assert list(run.output_directory.parent.iterdir()) == [run.output_directory]


def test_sweep_resumes_and_writes_the_best_overrides(harm_sweep, data_directory):
    (run, first_result), completed_counts = harm_sweep, []

    def record_progress(message, done, total):
        if message == "Sweeping":
            completed_counts.append(done)

    run = replace(run, report_progress=record_progress)
    result = run_sweep("harm", [data_directory], None, run, trial_count=2)
    assert completed_counts == [1]
    assert result["held_out_score"] >= first_result["held_out_score"]
    best = ConfigOverrides.load("harm", str(run.output_directory / "best.json"))
    assert best.values == result["recipe"]
    assert best.apply_to_config(KidVlmConfig()).width == 16


def test_roles_sweep_writes_nested_overrides(tiny_settings, data_directory, tmp_path):
    run = TrainingRun(tiny_settings, tmp_path, overrides=ConfigOverrides({"epochs": 1}))
    result = run_sweep("roles", [data_directory], None, run, trial_count=1)
    config = ConfigOverrides.load("roles", str(tmp_path / "best.json")).apply_to_config(VectorConfig())
    assert config.backbone.rank == result["recipe"]["backbone.rank"]
