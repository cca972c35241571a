"""The keys by which memes are duplicates: a similar PDQ hash of the image, and the same text."""

import hashlib
import unicodedata

import numpy as np

MAX_PDQ_DISTANCE = 31  # differing bits of 256; the limit that PDQ's authors recommend


def compute_text_key(text: str) -> bytes:
    """Return a hash that ignores only case, spacing and punctuation: one letter can invert a message."""
    folded = unicodedata.normalize("NFKC", text).casefold()
    characters = "".join(
        char for char in folded if not char.isspace() and unicodedata.category(char)[0] != "P"
    )
    return hashlib.sha256(characters.encode(errors="replace")).digest()[:16]


def compute_hamming_distances(query: bytes, hash_words: np.ndarray) -> np.ndarray:
    """Return the distance from `query` to each column of `hash_words`, [64-bit words, hashes]."""
    distances = np.zeros(hash_words.shape[1], np.uint16)
    for word, row in zip(np.frombuffer(query, np.uint64), hash_words, strict=True):
        distances += np.bitwise_count(row ^ word)
    return distances
