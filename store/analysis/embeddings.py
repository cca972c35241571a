"""The image and text embeddings of each analysed meme, stored as float16."""

from collections.abc import Collection
from functools import cache

import numpy as np
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.store.database.dialect import insert_or_replace
from memedesk.store.database.schema import IS_VISIBLE, meme_embeddings, memes
from sqlalchemy import Connection, select

SKETCH_BITS = 512


def compute_sketch(embeddings: Embeddings) -> bytes:
    """Return a SimHash of `SKETCH_BITS` bits: similar memes have a small Hamming distance."""
    concatenated = np.r_[embeddings.image, embeddings.text].astype(np.float32)
    projections = np.einsum("ij,j", _generate_hyperplanes(len(concatenated)), concatenated)
    return np.packbits(projections > 0).tobytes()


@cache
def _generate_hyperplanes(dimension: int) -> np.ndarray:
    # Stored sketches depend on these numbers, and only the legacy generator's stream is frozen.
    return np.random.RandomState(0).standard_normal((SKETCH_BITS, dimension)).astype(np.float32)


def save_embeddings(connection: Connection, meme_id: int, embeddings: Embeddings) -> None:
    """Replace the meme's embeddings. The row gets a new id, by which `SimilarityIndex` finds it."""
    image, text = (vector.astype("<f2").tobytes() for vector in (embeddings.image, embeddings.text))
    values = {
        "meme_id": meme_id,
        "encoder": embeddings.encoder,
        "sketch": compute_sketch(embeddings),
        "image": image,
        "text": text,
    }
    connection.execute(insert_or_replace(meme_embeddings), values)


def find_embeddings(connection: Connection, meme_ids: Collection[int]) -> dict[int, Embeddings]:
    """Return the float32 embeddings of the visible memes that have any, for up to 30,000 `meme_ids`."""
    query = select(meme_embeddings).join(memes).where(meme_embeddings.c.meme_id.in_(meme_ids), IS_VISIBLE)
    return {
        row.meme_id: Embeddings(
            row.encoder,
            *(np.frombuffer(packed, "<f2").astype(np.float32) for packed in (row.image, row.text)),
        )
        for row in connection.execute(query)
    }
