"""Reads labelled datasets: HarMeme, Hateful Memes, HVVMemes, Dynahate, exports, or any manifest."""

import logging
import re
from collections.abc import Sequence
from pathlib import Path

from memedesk.core.domain.enums import Split
from memedesk.core.errors import MemeDeskError
from memedesk.core.runtime.cache import compute_cache_key
from memedesk.core.text.words import normalize_word
from memedesk.store.formats.layouts import LAYOUTS
from memedesk.store.formats.manifests import READERS
from memedesk.store.formats.rows import ManifestRow, RejectedRow
from memedesk.store.formats.sources import SourceReader

SPLIT_NAMES = {Split.TRAIN: ("train",), Split.VALIDATION: ("val", "valid", "validation", "dev")}
HOLDOUT_PERCENT = 10

logger = logging.getLogger(__name__)


def list_split_manifests(directory: Path, split: Split) -> list[Path]:
    """Return a split's manifests, such as `train.jsonl`, or `dev_seen.jsonl` and `dev_unseen.jsonl`."""
    named_paths = {
        path
        for path in directory.iterdir()
        if path.suffix.lower() in READERS and re.split(r"[_.-]", path.name.lower())[0] in SPLIT_NAMES[split]
    }
    export_paths = {directory / layout.manifest_path for layout in LAYOUTS.values() if split == Split.TRAIN}
    return sorted(path for path in named_paths | export_paths if path.is_file())


def find_manifests(data_paths: Sequence[Path], split: Split) -> list[Path]:
    """Expand each directory into its manifests for `split`. A path with none raises `MemeDeskError`."""
    manifests = []
    for path in data_paths:
        paths = list_split_manifests(path, split) if path.is_dir() else [path]
        if not paths or paths[0].suffix.lower() not in READERS:
            raise MemeDeskError(
                f"{path} is neither a manifest nor a directory with {SPLIT_NAMES[split][0]}.jsonl."
            )
        manifests += paths
    return manifests


def read_split(data_paths: Sequence[Path], split: Split, image_directory: Path | None) -> list[ManifestRow]:
    """Return the rows of `find_manifests`. An invalid row raises `MemeDeskError`."""
    rows = []
    with SourceReader(image_directory) as source_reader:
        for row in source_reader.read_paths(find_manifests(data_paths, split)):
            if isinstance(row, RejectedRow):
                raise MemeDeskError(f"{row.location}: {row.cause}")
            rows.append(row)
    if missing_count := sum(bool(row.image and not row.path) for row in rows):
        logger.warning(
            "%d of %d images were not found (see --images); those rows are treated as text.",
            missing_count,
            len(rows),
        )
    return rows


def get_group_key(row: ManifestRow) -> str:
    """Return the text's first words, which duplicates share, or else the image's name."""
    return " ".join(map(normalize_word, (row.text or "").split()[:8])) or row.image or ""


def is_holdout_row(row: ManifestRow) -> bool:
    """Assign the row by a hash, so that duplicates share a split and all components agree on it."""
    return int(compute_cache_key(get_group_key(row)), 16) % 100 < HOLDOUT_PERCENT


def split_train_holdout(
    rows: Sequence[ManifestRow], min_row_count: int = 10
) -> tuple[list[ManifestRow], list[ManifestRow]]:
    """Return the training rows and the hold-out rows.

    The hold-out selects the epoch and the calibration, so the validation split stays unseen.

    Raises:
        MemeDeskError: Either has fewer than `min_row_count` rows.
    """
    train_rows, holdout_rows = (
        [row for row in rows if not is_holdout_row(row)],
        [*filter(is_holdout_row, rows)],
    )
    if min(len(train_rows), len(holdout_rows)) < min_row_count:
        raise MemeDeskError(
            f"{len(rows)} labelled rows are too few to train on: {len(holdout_rows)} of them are "
            f"held out, and each split needs at least {min_row_count}. Use several hundred rows."
        )
    return train_rows, holdout_rows
