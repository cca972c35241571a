"""Checks that there are enough labels to retrain. It imports no torch, so that the error is immediate."""

from collections import Counter
from collections.abc import Sequence

from memedesk.core.domain.enums import ModelTask
from memedesk.core.errors import MemeDeskError
from memedesk.store.versions.holdout import LabelledMeme

MIN_TRAINING_MEMES, MIN_LABELS_PER_CLASS = 20, 5


def get_task_labels(meme: LabelledMeme, task: ModelTask) -> list[str]:
    """Return the meme's verdict or its roles; an empty list if it has no label for `task`."""
    return [*filter(None, [meme.labels.harm])] if task == ModelTask.HARM else [*meme.labels.roles.values()]


def find_unmet_precondition(memes: Sequence[LabelledMeme], task: ModelTask) -> str | None:
    """Return a message that says why `task` cannot be retrained, or None if it can."""
    label_lists = [labels for meme in memes if not meme.held_out and (labels := get_task_labels(meme, task))]
    counts = Counter(label for labels in label_lists for label in labels)
    class_description = "both verdicts" if task == ModelTask.HARM else "two roles"
    if len(label_lists) < MIN_TRAINING_MEMES:
        return (
            f"{task.capitalize()} needs {MIN_TRAINING_MEMES} labelled memes outside the hold-out, and there "
            f"{'is 1' if len(label_lists) == 1 else f'are {len(label_lists)}'}."
        )
    if sum(count >= MIN_LABELS_PER_CLASS for count in counts.values()) < 2:
        count_summary = ", ".join(f"{count} {label}" for label, count in counts.most_common())
        return (
            f"{task.capitalize()} needs {MIN_LABELS_PER_CLASS} labels each of {class_description}, "
            f"and has only {count_summary}."
        )
    return None


def select_trainable_tasks(
    memes: Sequence[LabelledMeme], requested_tasks: Sequence[str]
) -> tuple[list[ModelTask], str]:
    """Return the tasks that have enough labels, and a message that says why the others do not.

    Raises:
        MemeDeskError: None of `requested_tasks` has enough labels.
    """
    messages = {task: find_unmet_precondition(memes, task) for task in map(ModelTask, requested_tasks)}
    reasons = " ".join(filter(None, messages.values()))
    trainable_tasks = [task for task, message in messages.items() if not message]
    if not trainable_tasks:
        raise MemeDeskError(
            f"Too few labels to retrain. {reasons} Review more memes, or import labelled ones. "
            "Demo memes, and those whose text has yet to be read, do not count."
        )
    return trainable_tasks, reasons
