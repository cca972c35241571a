"""The state that the components of one training run share."""

from collections.abc import Sequence
from dataclasses import asdict, dataclass, field
from pathlib import Path
from typing import Any

from memedesk.core.progress import ProgressCallback, ignore_progress
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.settings import Settings
from memedesk.core.weights.migrations import WEIGHTS_FORMAT
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.engine.loop import Hyperparameters, TrainingTask, fit
from memedesk.training.engine.overrides import ConfigOverrides


def fingerprint_rows(rows: Sequence[ManifestRow]) -> str:
    """Return a hash of the rows' paths, texts, captions and labels. Stored study names depend on it."""
    return compute_cache_key(*(repr((row.path, row.text, row.caption, row.labels)) for row in rows))


@dataclass(frozen=True)
class TrainingRun:
    """The options of one `memedesk train` or `memedesk sweep` command."""

    settings: Settings
    output_directory: Path
    caption_limit: int | None = None  # the number of images to caption; None for all
    overrides: ConfigOverrides = field(default_factory=ConfigOverrides)
    report_progress: ProgressCallback = ignore_progress

    def fit(
        self, task: TrainingTask, defaults: Hyperparameters, rows: Sequence[ManifestRow], **provenance: Any
    ) -> dict[str, Any]:
        """Train `task`, resuming from the checkpoint of an identical run if there is one.

        Args:
            defaults: The hyperparameters before the overrides.
            rows: The training rows, which are part of the checkpoint's key.
            provenance: Further entries for the record, and for that key.

        Returns:
            The training record, which is saved with the weights.
        """
        hyperparameters = self.overrides.apply_to_hyperparameters(defaults)
        record = {"rows": len(rows), **provenance, **asdict(hyperparameters)}
        key = compute_cache_key(
            repr(task.model.dump_config()), repr(record), str(WEIGHTS_FORMAT), fingerprint_rows(rows)
        )
        checkpoint_path = self.settings.cache / "checkpoints" / f"{task.model.part}-{key}.safetensors"
        score = fit(task, hyperparameters, checkpoint_path, self.report_progress)
        return record | {"held_out_score": round(score, 4)}
