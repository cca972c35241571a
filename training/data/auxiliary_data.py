"""Auxiliary training data, from which the harm model learns hate speech, and that a name is not harm."""

import random
from collections.abc import Sequence
from dataclasses import replace
from pathlib import Path

from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import Labels
from memedesk.store.formats.rows import ManifestRow
from memedesk.training.data.datasets import is_holdout_row
from memedesk.training.data.rendering import render_rows
from memedesk.training.data.synthetic import generate_harm_rows

MAX_TEXT_WORDS = 32  # Longer texts are atypical of memes, and would dominate the training time.


def _shuffle_short_rows(rows: Sequence[ManifestRow]) -> list[ManifestRow]:
    short_rows = [row for row in rows if len((row.text or "").split()) <= MAX_TEXT_WORDS]
    return random.Random(0).sample(short_rows, len(short_rows))


def _count_texts_to_render(meme_rows: Sequence[ManifestRow], text_rows: Sequence[ManifestRow]) -> int:
    return min(len(meme_rows) // 10, len(text_rows) // 5)


def select_hostility_memes(meme_rows: Sequence[ManifestRow]) -> list[ManifestRow]:
    """Return the memes on which the hostility classifier trains.

    They are at most half, so that KID-VLM also trains on the classifier's logits for unseen memes.
    """
    return [row for row in _shuffle_short_rows(meme_rows)[: len(meme_rows) // 2] if not is_holdout_row(row)]


def build_hostility_rows(
    meme_rows: Sequence[ManifestRow], text_rows: Sequence[ManifestRow]
) -> list[ManifestRow]:
    """Return the hostility classifier's training rows. The texts reserved for rendering are excluded."""
    text_rows = _shuffle_short_rows(text_rows)
    # An empty text must score as harmless, which leaves the verdict to the image.
    empty_text_rows = [
        replace(row, text="", labels=Labels(Verdict.NOT_HARMFUL))
        for row in meme_rows[: len(meme_rows) // 100]
    ]
    synthetic_rows = generate_harm_rows(len(text_rows) // 4, seed=0)
    return [
        *text_rows[_count_texts_to_render(meme_rows, text_rows) :],
        *synthetic_rows,
        *select_hostility_memes(meme_rows),
        *empty_text_rows,
    ]


def build_rendered_rows(
    meme_rows: Sequence[ManifestRow], text_rows: Sequence[ManifestRow], output_directory: Path
) -> list[ManifestRow]:
    """Render texts that the hostility classifier has not seen onto images from memes of both classes."""
    text_rows = _shuffle_short_rows(text_rows)
    rows = [
        *text_rows[: _count_texts_to_render(meme_rows, text_rows)],
        *generate_harm_rows(len(meme_rows) // 7, seed=1),
    ]
    return render_rows(rows, [row.path for row in meme_rows if row.path], output_directory)
