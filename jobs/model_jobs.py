"""Retraining, hold-out scoring and version import. Each imports torch only once its input is validated."""

from collections.abc import Sequence
from dataclasses import dataclass
from pathlib import Path

from memedesk.core.domain.enums import ModelTask
from memedesk.core.settings import Settings
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.versions.holdout import load_labelled_memes
from memedesk.store.versions.jobs import ModelJob
from memedesk.store.versions.promotion import get_active_version
from memedesk.store.versions.registry import Version, load_version
from memedesk.training.retraining.comparison import load_unseen_holdout
from memedesk.training.retraining.preconditions import select_trainable_tasks


@dataclass(frozen=True)
class RetrainRequest:
    """The arguments of `retrain_models`."""

    tasks: Sequence[ModelTask] = tuple(ModelTask)


@dataclass(frozen=True)
class ScoreRequest:
    """The arguments of `score_versions`."""

    version_names: Sequence[str]


@dataclass(frozen=True)
class ImportVersionRequest:
    """The arguments of `import_version`."""

    source: Path
    is_upload: bool = False


type ModelJobRequest = RetrainRequest | ScoreRequest | ImportVersionRequest


def execute_request(job: ModelJob, settings: Settings, request: ModelJobRequest) -> None:
    """Run the function of this module that `request` holds the arguments of."""
    match request:
        case RetrainRequest(tasks):
            retrain_models(job, settings, tasks)
        case ScoreRequest(version_names):
            score_versions(job, settings, version_names)
        case ImportVersionRequest(source, is_upload):
            import_version(job, settings, source, is_upload=is_upload)


def retrain_models(
    job: ModelJob, settings: Settings, tasks: Sequence[ModelTask] = tuple(ModelTask), seed: int = 0
) -> Version:
    """Retrain those of `tasks` that have enough labels, and return the new, inactive version.

    Raises:
        MemeDeskError: No task has enough labels, or the job was cancelled.
    """
    job.report_progress("Reading the labels", 0, 0)
    group_duplicates(job.workspace)  # Duplicates share a split, so grouping precedes the split assignment.
    memes = load_labelled_memes(job.workspace)
    trainable_tasks, unmet_preconditions = select_trainable_tasks(memes, tasks)
    job.report_progress("Loading the models", 0, 0)
    from memedesk.training.retraining.retrainer import Retrainer

    version = Retrainer(settings, job).retrain(memes, trainable_tasks, seed)
    summary = " and ".join(f"{task} from {count:,} memes" for task, count in version.learnt.items())
    job.result_message = (
        f"Version {version.id} has learnt {summary}. It is not in use until promoted. {unmet_preconditions}"
    ).strip()
    return version


def score_versions(job: ModelJob, settings: Settings, version_names: Sequence[str]) -> None:
    """Store each version's predictions for the hold-out memes that none of the versions trained on.

    Raises:
        MemeDeskError: A name identifies no version, or the job was cancelled.
    """
    version_ids = [load_version(job.workspace, name).id for name in version_names]
    group_duplicates(job.workspace)
    job.report_progress("Loading the models", 0, 0)
    from memedesk.training.retraining.retrainer import Retrainer

    retrainer, holdout = Retrainer(settings, job), load_unseen_holdout(job.workspace, *version_ids)
    for version_id in version_ids:
        retrainer.score_holdout(version_id, holdout)
    job.result_message = f"{' and '.join(version_ids)} have scored the hold-out."


def import_version(
    job: ModelJob, settings: Settings, source: Path, allow_download: bool = False, is_upload: bool = False
) -> Version:
    """Register the weights at `source` as an inactive version, and return it.

    Args:
        source: A weights directory or an exported version.
        allow_download: Whether the weights may name pretrained models that must be downloaded.
        is_upload: Whether `source` is a temporary file, which is deleted even if the import fails.

    Raises:
        MemeDeskError: `source` holds no valid weights.
    """
    try:
        get_active_version(job.workspace, settings)
        job.report_progress("Loading the models", 0, 0)
        from memedesk.training.retraining.version_import import import_version_weights

        version, is_new = import_version_weights(
            job, source, settings.resolve_active_weights().weights, allow_download
        )
    finally:
        if is_upload:
            source.unlink(missing_ok=True)
    outcome = "is imported, and not in use until promoted." if is_new else "was here already."
    job.result_message = f"Version {version.id} {outcome}"
    return version
