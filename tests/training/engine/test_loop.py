import pytest
import torch
from memedesk.core.progress import ignore_progress
from memedesk.core.roles.entity_extractor import EntityExtractor, EntityExtractorConfig
from memedesk.training.engine.loop import Hyperparameters, TrainingTask, fit

pytestmark = pytest.mark.models
INPUT_WIDTH = 792


def fit_regression(checkpoint_path, on_progress=ignore_progress):
    """Train for 3 epochs of 4 steps, and return the model's state."""
    examples = list(torch.randn(20, INPUT_WIDTH, generator=torch.manual_seed(0)))
    model = EntityExtractor(EntityExtractorConfig(width=4))

    def compute_loss(wrapped_model, batch):
        return (wrapped_model(torch.stack(batch)) - 1).square().mean()

    task = TrainingTask(model, examples, compute_loss, lambda: -compute_loss(model, examples).item())
    fit(task, Hyperparameters(3, 5, 1e-3), checkpoint_path, on_progress)
    return model.get_trained_state()


def test_resumed_run_matches_an_uninterrupted_run(tmp_path):
    def interrupt_at_step_6(message, done, total):
        if done == 6:
            raise KeyboardInterrupt

    with pytest.raises(KeyboardInterrupt):
        fit_regression(tmp_path / "interrupted", interrupt_at_step_6)
    steps = []
    resumed_state = fit_regression(tmp_path / "interrupted", lambda message, done, total: steps.append(done))
    assert steps[0] == 5
    torch.testing.assert_close(resumed_state, fit_regression(tmp_path / "uninterrupted"))


def test_early_stopping_restores_the_best_epoch(tmp_path):
    model = EntityExtractor(EntityExtractorConfig(width=4))
    scores, states = iter([0.5, 0.9, 0.8, 0.7, 1.0]), []

    def compute_loss(wrapped_model, batch):
        return wrapped_model(batch[0]).sum()

    def compute_holdout_score():
        states.append(model.get_trained_state())
        return next(scores)

    task = TrainingTask(model, [torch.ones(1, INPUT_WIDTH)], compute_loss, compute_holdout_score)
    assert fit(task, Hyperparameters(9, 1, 0.1, patience=2), tmp_path / "checkpoint", ignore_progress) == 0.9
    assert len(states) == 4
    torch.testing.assert_close(model.get_trained_state(), states[1])
