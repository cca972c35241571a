"""The keys under which training caches what it derives from a meme."""

import json
from collections import defaultdict
from itertools import product
from pathlib import Path

from memedesk.core.runtime.cache import find_generated_texts, hash_key
from memedesk.core.text.words import collapse_whitespace
from memedesk.store.database.schema import corrections, memes, predictions
from memedesk.store.media import get_image_hash
from sqlalchemy import Connection, select


def build_pair_key(first: str | None, second: str | None) -> str:
    """Return the key of a text and a caption, or of an image's name and a text."""
    return json.dumps([first, second])


def _find_field_values(connection: Connection, image_name: str, field: str) -> dict[int, set[str]]:
    """Return every value that `field`, "text" or "caption", has had in each of the image's memes."""
    queries = [
        select(memes.c.id, memes.c[field]),
        select(memes.c.id, predictions.c.result[field].as_string()).join_from(memes, predictions),
        *(
            select(memes.c.id, column).join_from(memes, corrections).where(corrections.c.field == field)
            for column in corrections.c["old", "new"]
        ),
    ]
    values = defaultdict(set)
    for query in queries:
        for meme_id, value in connection.execute(query.where(memes.c.picture == image_name)):
            values[meme_id].add(value or "")
    return values


def list_cache_keys(connection: Connection, image_name: str, cache_directory: Path) -> list[str]:
    """Return the hashed keys of the entries that may derive from the image or from its memes' text."""
    image_hash = get_image_hash(image_name)
    texts, captions = (_find_field_values(connection, image_name, field) for field in ("text", "caption"))
    all_texts = find_generated_texts(cache_directory, image_hash).union(*texts.values(), *captions.values())
    keys = {image_hash, *all_texts, *map(collapse_whitespace, all_texts), build_pair_key(image_name, None)}
    for meme_id, meme_texts in texts.items():
        pairs = (*product(meme_texts, captions[meme_id]), *product([image_name], meme_texts))
        keys.update(build_pair_key(*pair) for pair in pairs)
    return sorted(map(hash_key, keys))
