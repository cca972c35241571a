"""Runs the training loop for retraining, and records the loss curve."""

from collections.abc import Callable, Sequence

import torch
from memedesk.core.domain.enums import ModelTask
from memedesk.core.weights.component import TrainedComponent
from memedesk.store.versions.jobs import ModelJob
from memedesk.store.versions.registry import EpochLoss
from memedesk.training.engine.loop import Hyperparameters, TrainingTask, fit
from torch import Tensor, nn


def fit_with_loss_history[Example](
    job: ModelJob,
    task: ModelTask,
    model: TrainedComponent,
    examples: Sequence[Example],
    compute_loss: Callable[[nn.Module, list[Example]], Tensor],
    measure_losses: Callable[[], tuple[float, float | None]],
    hyperparameters: Hyperparameters,
) -> None:
    """Train `model`, and append to `job.losses` before the first epoch and after each.

    Args:
        measure_losses: Returns the training loss and the hold-out loss. Neither selects the epoch.
    """

    def record_losses() -> float:
        training_loss, holdout_loss = measure_losses()
        epoch = sum(entry.task == task for entry in job.losses)
        job.losses.append(EpochLoss(task=task, epoch=epoch, training=training_loss, held_out=holdout_loss))
        # A rising score makes `fit` keep the last epoch: the one with the lowest loss may forget the most.
        return epoch

    with torch.no_grad():
        model.eval()
        record_losses()
    torch.manual_seed(hyperparameters.seed)
    fit(
        TrainingTask(model, examples, compute_loss, record_losses), hyperparameters, None, job.report_progress
    )
