"""The decided memes that are most similar to a meme: a duplicate first, then by embedding."""

from dataclasses import dataclass
from functools import cache
from typing import Any

from memedesk.core.domain.enums import ReviewState
from memedesk.core.domain.labels import FinalLabel, resolve_final_label
from memedesk.store.analysis.embeddings import find_embeddings
from memedesk.store.database.dialect import match_boolean_unindexed
from memedesk.store.database.schema import IS_VISIBLE, memes
from memedesk.store.review.history import load_histories
from memedesk.store.review.visibility import awaits_second_review
from memedesk.store.search.similarity import SimilarityIndex
from memedesk.store.workspace import Workspace
from sqlalchemy import select


@dataclass(frozen=True)
class Precedent:
    meme: Any  # a row of `memes`
    similarity: float | None  # None for a duplicate
    final_label: FinalLabel


class PrecedentFinder:
    """Keeps a `SimilarityIndex` for each encoder, so reuse one instance."""

    def __init__(self, workspace: Workspace) -> None:
        self.workspace, self._get_similarity_index = workspace, cache(SimilarityIndex)

    def find_precedents(self, meme_id: int, limit: int) -> list[Precedent]:
        """Return up to `limit` precedents, one for each duplicate group. None reveals a first review."""
        with self.workspace.begin_read() as connection:
            meme = connection.execute(select(memes).where(memes.c.id == meme_id, IS_VISIBLE)).first()
            if meme is None:
                return []
            decided_query = select(memes).where(memes.c.review == ReviewState.DECIDED, memes.c.id != meme_id)
            decided_query = decided_query.where(
                match_boolean_unindexed(memes.c.demo, meme.demo), ~awaits_second_review()
            )
            rows, scores = [], {}
            if meme.copy_group:
                duplicates_query = decided_query.where(memes.c.copy_group == meme.copy_group)
                rows += connection.execute(duplicates_query.order_by(memes.c.id.desc()).limit(1))
            if embeddings := find_embeddings(connection, [meme_id]).get(meme_id):
                scores = self._get_similarity_index(embeddings.encoder).find_nearest(
                    connection, embeddings, only_decided=True
                )
                similar_rows = connection.execute(decided_query.where(memes.c.id.in_(scores)))
                rows += sorted(similar_rows, key=lambda row: -scores[row.id])
            rows_by_group: dict[int, Any] = {}
            for row in rows:
                rows_by_group.setdefault(row.copy_group or -row.id, row)
            selected = list(rows_by_group.items())[:limit]
            histories = load_histories(connection, [row.id for _, row in selected])
        return [
            Precedent(
                row,
                None if group_id == meme.copy_group else scores[row.id],
                resolve_final_label({}, histories[row.id]),
            )
            for group_id, row in selected
        ]
