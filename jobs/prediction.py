"""Scores rows without storing anything."""

from collections.abc import Iterator, Sequence
from dataclasses import asdict
from itertools import batched
from typing import Any

from memedesk.core.analyzer import BATCH_SIZE, Analyzer
from memedesk.core.domain.meme import Prediction
from memedesk.core.progress import ProgressCallback
from memedesk.jobs.error_isolation import run_with_error_isolation
from memedesk.store.formats.rows import ManifestRow, RejectedRow


def predict_rows(
    analyzer: Analyzer, rows: Sequence[ManifestRow | RejectedRow], on_progress: ProgressCallback
) -> Iterator[dict[str, Any]]:
    """Yield one record per row, in order: `id`, `image`, and the prediction's fields or `error`."""
    for batch_index, batch in enumerate(batched(rows, BATCH_SIZE, strict=False)):
        on_progress("Predicting", batch_index * BATCH_SIZE, len(rows))
        memes = [row.meme for row in batch if isinstance(row, ManifestRow)]
        results = iter(run_with_error_isolation(analyzer.predict, memes))
        for row in batch:
            record = {"id": row.id, "image": row.image}
            if isinstance(row, RejectedRow):
                yield record | {"error": f"{row.location}: {row.cause}"}
            else:
                yield record | _format_result(row, next(results))


def _format_result(row: ManifestRow, result: Prediction | str) -> dict[str, Any]:
    if isinstance(result, str):
        cause = result if row.path or row.text else f"{row.missing_image_message}, and there is no text"
        return {"error": f"{row.location}: {cause}"}
    if row.path:
        return asdict(result)
    return asdict(result) | {"warning": f"{row.missing_image_message}; scored from the text alone"}
