"""Similarity search. In-memory sketches of 64 bytes select a shortlist, which the embeddings rank."""

import threading

import numpy as np
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.core.media.fingerprints import compute_hamming_distances
from memedesk.store.analysis.embeddings import SKETCH_BITS, compute_sketch, find_embeddings
from memedesk.store.database.schema import decisions, meme_embeddings, memes
from memedesk.store.review.conditions import VERDICT_KINDS
from sqlalchemy import Connection, func, select

SHORTLIST_SIZE = 100


class SimilarityIndex:
    """The index for one encoder. Each search first loads the new embeddings and decisions."""

    def __init__(self, encoder: str) -> None:
        self.encoder = encoder
        # The last axis is the meme id. Contiguous rows of 64-bit words compare several times faster.
        self.sketches = np.zeros((SKETCH_BITS // 64, 0), np.uint64)
        self.has_sketch, self.is_decided = np.zeros(0, bool), np.zeros(0, bool)
        self.last_embedding_id = self.last_decision_id = 0
        self.lock = threading.Lock()

    def _grow_arrays(self, min_size: int) -> None:
        if min_size > len(self.has_sketch):
            padding = min_size + min_size // 4 - len(self.has_sketch)
            self.sketches = np.pad(self.sketches, ((0, 0), (0, padding)))
            self.has_sketch, self.is_decided = (
                np.pad(self.has_sketch, (0, padding)),
                np.pad(self.is_decided, (0, padding)),
            )

    def _load_new_rows(self, connection: Connection) -> None:
        self._grow_arrays(1 + (connection.scalar(select(func.max(memes.c.id))) or 0))
        embedding_query = select(
            meme_embeddings.c.id, meme_embeddings.c.meme_id, meme_embeddings.c.sketch
        ).order_by(meme_embeddings.c.id)
        embedding_query = embedding_query.where(
            meme_embeddings.c.encoder == self.encoder, meme_embeddings.c.id > self.last_embedding_id
        )
        for page in connection.execute(embedding_query).partitions(10_000):
            embedding_ids, meme_ids, sketches = map(list, zip(*page, strict=True))
            self.sketches[:, meme_ids] = (
                np.frombuffer(b"".join(sketches), np.uint64).reshape(len(meme_ids), -1).T
            )
            self.has_sketch[meme_ids], self.last_embedding_id = True, embedding_ids[-1]
        # Covered duplicates would fill the shortlist, and add nothing to the meme that was displayed.
        decision_query = select(decisions.c.id, decisions.c.meme_id, decisions.c.kind, decisions.c.leader_id)
        for row in connection.execute(
            decision_query.where(decisions.c.id > self.last_decision_id).order_by(decisions.c.id)
        ):
            self.is_decided[row.meme_id] |= row.leader_id is None and row.kind in VERDICT_KINDS
            self.last_decision_id = row.id

    def find_nearest(
        self, connection: Connection, query_embeddings: Embeddings, only_decided: bool = False
    ) -> dict[int, float]:
        """Return the similarity, by id, of up to `SHORTLIST_SIZE` memes, most similar first.

        Args:
            only_decided: Consider only the memes that have had a verdict of their own, even an undone one.
        """
        with self.lock:
            self._load_new_rows(connection)
            meme_ids = np.flatnonzero(self.has_sketch & self.is_decided if only_decided else self.has_sketch)
            if len(meme_ids) > SHORTLIST_SIZE:
                distances = compute_hamming_distances(compute_sketch(query_embeddings), self.sketches)
                meme_ids = meme_ids[np.argpartition(distances[meme_ids], SHORTLIST_SIZE)[:SHORTLIST_SIZE]]
        candidates = find_embeddings(connection, meme_ids.tolist())
        scores = {
            meme_id: query_embeddings.compute_similarity(embeddings)
            for meme_id, embeddings in candidates.items()
            if embeddings.encoder == self.encoder
        }
        return dict(sorted(scores.items(), key=lambda pair: -pair[1]))
