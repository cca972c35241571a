"""Predictions for an edited meme. Nothing is stored."""

import re
from dataclasses import replace

from memedesk.core.analyzer import Analyzer, load_meme_image
from memedesk.core.domain.meme import Meme, Prediction, normalize_entity_name
from memedesk.core.roles.names import ALIASES, canonicalize_name
from memedesk.explain.change import Change
from PIL import Image, ImageDraw


def what_if(analyzer: Analyzer, meme: Meme, change: Change) -> Prediction:
    """Return the prediction for `meme` after `change`.

    A text, caption or entity list that `meme` leaves as None is inferred from the masked image.
    """
    image = load_meme_image(meme)
    edits = {"text": change.text, "caption": change.caption}
    meme = replace(meme, **{name: new for name, new in edits.items() if new is not None})
    if change.swap:
        meme = _swap_name(meme, *change.swap)
    image = image and _apply_masks(image, change)
    (analysis,) = analyzer.analyze_images([meme], [image], analyzer.graph.exclude_concepts(change.dropped))
    return analysis.prediction


def _apply_masks(image: Image.Image, change: Change) -> Image.Image:
    for mask in change.masks:
        x_range, y_range = sorted(mask[::2]), sorted(mask[1::2])
        box = [(x * image.width, y * image.height) for x, y in zip(x_range, y_range, strict=True)]
        ImageDraw.Draw(image).rectangle(box, "grey")
    return image


def _swap_name(meme: Meme, old: str, new: str) -> Meme:
    """Replace the name `old`, and each of its aliases, with `new`."""
    spellings = {
        normalize_entity_name(old),
        *(alias for alias, name in ALIASES.items() if name == canonicalize_name(old)),
    }
    longest_first = sorted(filter(None, spellings), key=len, reverse=True)
    alternatives = "|".join(r"\s+".join(map(re.escape, spelling.split())) for spelling in longest_first)
    pattern = re.compile(rf"(?<!\w)(?:{alternatives or '(?!)'})(?!\w)", re.IGNORECASE)

    def replace_name(text: str) -> str:
        return pattern.sub(lambda _: new, text)

    return replace(
        meme,
        text=meme.text and replace_name(meme.text),
        caption=meme.caption and replace_name(meme.caption),
        entities=meme.entities and [*map(replace_name, meme.entities)],
    )
