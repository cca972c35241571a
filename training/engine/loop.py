"""The training loop: AdamW, warm-up and linear decay, early stopping, and a checkpoint per epoch.

Under `accelerate launch`, each process takes a shard of every batch.
"""

import logging
import math
import random
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from datetime import timedelta
from itertools import batched
from pathlib import Path
from typing import Annotated, Any

import torch
from accelerate import Accelerator, DistributedDataParallelKwargs, InitProcessGroupKwargs
from accelerate.utils import broadcast_object_list
from memedesk.core.progress import ProgressCallback
from memedesk.core.runtime.hardware import get_device, get_inference_dtype
from memedesk.core.weights.component import TrainedComponent
from memedesk.training.engine.checkpoints import load_checkpoint, save_checkpoint
from pydantic import Field, NonNegativeFloat, PositiveFloat, PositiveInt
from torch import Tensor, nn
from torch.optim.lr_scheduler import LambdaLR
from transformers import get_linear_schedule_with_warmup

BATCHES_PER_BUCKET = 50

logger = logging.getLogger(__name__)


@dataclass(frozen=True)
class Hyperparameters:
    """The optimization settings. The field names are `--set` keys, and are stored with the weights."""

    epochs: PositiveInt
    batch_size: PositiveInt
    learning_rate: PositiveFloat
    weight_decay: NonNegativeFloat = 0.01
    patience: PositiveInt = 3  # early stopping: the number of epochs without a better hold-out score
    seed: Annotated[int, Field(ge=0, lt=2**32)] = 0


@dataclass(frozen=True)
class TrainingTask[Example]:
    """What `fit` trains.

    Attributes:
        compute_loss: Takes the wrapped model and a batch. It must run the forward pass through that
            wrapper, which synchronizes gradients between processes.
        compute_holdout_score: Called after each epoch. Higher is better.
        get_example_length: The key by which examples are bucketed into batches.
    """

    model: TrainedComponent
    examples: Sequence[Example]
    compute_loss: Callable[[nn.Module, list[Example]], Tensor]
    compute_holdout_score: Callable[[], float]
    get_example_length: Callable[[Example], int] = lambda example: 0


def create_accelerator() -> Accelerator:
    """Return an accelerator for the current device, with mixed precision where inference uses it."""
    mixed_precision = {torch.bfloat16: "bf16", torch.float16: "fp16"}.get(get_inference_dtype(), "no")
    handlers: list[Any] = [
        # A batch may have no caption, intensity or target, which leaves those heads without gradients.
        DistributedDataParallelKwargs(find_unused_parameters=True),
        # One process may generate captions for hours while the others block.
        InitProcessGroupKwargs(backend=None, timeout=timedelta(days=2)),
    ]
    return Accelerator(
        mixed_precision=mixed_precision, cpu=get_device().type == "cpu", kwargs_handlers=handlers
    )


def _sample_bucketed_batches[Example](task: TrainingTask[Example], batch_size: int) -> list[list[Example]]:
    """Return shuffled batches of examples of similar length, which minimizes padding."""
    shuffled = random.sample(task.examples, len(task.examples))
    batches = [
        list(batch)
        for bucket in batched(shuffled, BATCHES_PER_BUCKET * batch_size, strict=False)
        for batch in batched(sorted(bucket, key=task.get_example_length), batch_size, strict=False)
    ]
    return random.sample(batches, len(batches))


def _create_scheduler(
    optimizer: torch.optim.AdamW, learning_rate: float, step_count: int, completed_steps: int
) -> LambdaLR:
    """Return a warm-up and linear decay schedule, advanced to `completed_steps`."""
    for group in optimizer.param_groups:
        group["initial_lr"] = learning_rate
    return get_linear_schedule_with_warmup(optimizer, step_count // 15, step_count, completed_steps - 1)


def fit(
    task: TrainingTask,
    hyperparameters: Hyperparameters,
    checkpoint_path: Path | None,
    on_progress: ProgressCallback,
) -> float:
    """Train `task.model`, restore the state of its best epoch, and return that epoch's hold-out score.

    Args:
        checkpoint_path: Read first if it exists, and written after each epoch. None disables checkpoints.
    """
    accelerator, model = create_accelerator(), task.model
    rank, process_count = accelerator.process_index, accelerator.num_processes
    parameters = [parameter for parameter in model.parameters() if parameter.requires_grad]
    learning_rate, batch_size = hyperparameters.learning_rate, hyperparameters.batch_size
    optimizer = torch.optim.AdamW(parameters, learning_rate, weight_decay=hyperparameters.weight_decay)
    wrapped_model, wrapped_optimizer = accelerator.prepare(model, optimizer)
    scores, best_state = [], {}
    if checkpoint_path and checkpoint_path.exists():
        scores, best_state = load_checkpoint(checkpoint_path, model, optimizer)
    steps_per_epoch = math.ceil(len(task.examples) / batch_size)
    step_count = steps_per_epoch * hyperparameters.epochs
    scheduler = _create_scheduler(optimizer, learning_rate, step_count, len(scores) * steps_per_epoch)

    for epoch in range(len(scores), hyperparameters.epochs):
        if scores and max(scores) not in scores[-hyperparameters.patience :]:
            break
        random.seed(1000 * hyperparameters.seed + epoch)
        torch.manual_seed(1000 * hyperparameters.seed + epoch + 1_000_000 * rank)
        model.train()
        for step, batch in enumerate(_sample_bucketed_batches(task, batch_size), epoch * steps_per_epoch + 1):
            accelerator.backward(task.compute_loss(wrapped_model, batch[rank % len(batch) :: process_count]))
            accelerator.clip_grad_norm_(parameters, 1.0)
            wrapped_optimizer.step()
            wrapped_optimizer.zero_grad()
            scheduler.step()
            on_progress(f"Training {model.part}", step, step_count)
        model.eval()
        with torch.no_grad():
            # All processes use the main process's score, so that they stop at the same epoch.
            scores += broadcast_object_list([task.compute_holdout_score()])
        if not best_state or scores[-1] == max(scores):
            best_state = model.get_trained_state()
        if checkpoint_path and accelerator.is_main_process:
            logger.info("%s, epoch %d: held-out score %.4f", model.part, epoch + 1, scores[-1])
            save_checkpoint(checkpoint_path, model, optimizer, scores, best_state)

    accelerator.unwrap_model(wrapped_model, keep_fp32_wrapper=False)
    model.eval().load_trained_state(best_state)
    return max(scores)
