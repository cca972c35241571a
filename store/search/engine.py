"""Finds the memes that match a filter, by full-text, semantic or similarity search."""

from collections.abc import Callable, Generator, Sequence
from contextlib import closing
from dataclasses import dataclass
from functools import cache
from itertools import batched, islice
from typing import Any

import numpy as np
from memedesk.core.errors import MemeDeskError
from memedesk.store.analysis.embeddings import find_embeddings
from memedesk.store.analysis.predictions import is_provisional, select_meme_text
from memedesk.store.database.dialect import bypass_index
from memedesk.store.database.full_text import filter_by_text
from memedesk.store.database.schema import IS_VISIBLE, match_ids, meme_embeddings, memes
from memedesk.store.filters import Filter
from memedesk.store.memes.annotations import find_tags
from memedesk.store.review.history import load_final_labels
from memedesk.store.review.items import get_display_name
from memedesk.store.review.visibility import UNRESTRICTED, VisibilityPolicy
from memedesk.store.search.similarity import SimilarityIndex
from memedesk.store.workspace import Workspace
from sqlalchemy import Connection, Select, select

PAGE_SIZE = 24
MAX_COUNTED_RESULTS = 1000  # Counting all matches would take as long as reading them.
SEMANTIC_RESULT_COUNT = 120
# Maps a query to the encoder's name and the query's embedding, of shape (dimension,).
TextEncoder = Callable[[str], tuple[str, np.ndarray]]


@dataclass(frozen=True)
class MemeSummary:
    """One search result, with None for hidden values. `picture` is the stored image's name."""

    id: int
    name: str
    picture: str
    text: str
    verdict: str | None
    probability: float | None
    provisional: bool | None
    label: str | None
    label_source: str | None
    tags: list[str]


@dataclass(frozen=True)
class SearchPage:
    """Page `number`, from 0, of `count` results. `more` means that counting stopped before the end."""

    memes: list[MemeSummary]
    number: int  # from 0
    count: int
    more: bool  # than were counted


def _filter_by_keywords(
    connection: Connection, id_query: Select[Any], query: str, visibility: VisibilityPolicy
) -> Select[Any]:
    if connection.scalar(select(memes.c.id).where(memes.c.external_id == query, IS_VISIBLE).limit(1)):
        return id_query.where(memes.c.external_id == query)
    return filter_by_text(id_query, query, can_match_notes=visibility.can_see_all)


def _rank_by_embedding(
    connection: Connection, id_query: Select[Any], encoder: str, query_embedding: np.ndarray
) -> list[int]:
    """Read every embedding: image-text cosines are too small for the sketches to rank them."""
    query = id_query.add_columns(meme_embeddings.c.image, meme_embeddings.c.text).join_from(
        memes, meme_embeddings
    )
    meme_ids, cosines = [], []
    for page in connection.execute(
        query.where(bypass_index(meme_embeddings.c.encoder) == encoder)
    ).partitions(2000):
        meme_ids += [row[0] for row in page]
        vectors = np.frombuffer(b"".join(part for row in page for part in row[1:]), "<f2")
        cosines.append(vectors.astype(np.float32).reshape(len(page), 2, -1) @ query_embedding)
    if not meme_ids:
        return []
    # Text cosines vary far more than image cosines, so each column is standardized.
    cosine_matrix = np.concatenate(cosines)
    scores = (cosine_matrix / (cosine_matrix.std(axis=0) + 1e-9)) @ [1, 0.5]
    return [meme_ids[index] for index in np.argsort(-scores, kind="stable")[:SEMANTIC_RESULT_COUNT]]


class Search:
    """Searches one workspace. Semantic search needs `encode_text`. Reuse an instance: it caches an index."""

    def __init__(self, workspace: Workspace, encode_text: TextEncoder | None = None) -> None:
        self.workspace, self.encode_text, self._get_similarity_index = (
            workspace,
            encode_text,
            cache(SimilarityIndex),
        )

    def _iterate_ranked_ids(
        self, connection: Connection, meme_filter: Filter, visibility: VisibilityPolicy
    ) -> Generator[int]:
        id_query = select(memes.c.id).where(*meme_filter.build_conditions(connection, visibility))
        ordered_ids = meme_filter.only
        if meme_filter.like:
            if (embeddings := find_embeddings(connection, [meme_filter.like]).get(meme_filter.like)) is None:
                raise MemeDeskError("Like memes can be found once this one has been analysed.")
            ordered_ids = [
                *self._get_similarity_index(embeddings.encoder).find_nearest(connection, embeddings)
            ]
            id_query = id_query.where(match_ids(ordered_ids))
        if meme_filter.query and meme_filter.by == "meaning":
            if self.encode_text is None:
                raise MemeDeskError("A search by meaning needs the app's worker.")
            yield from _rank_by_embedding(connection, id_query, *self.encode_text(meme_filter.query))
            return
        if meme_filter.query:
            id_query = _filter_by_keywords(connection, id_query, meme_filter.query, visibility)
        else:
            id_query = id_query.order_by(memes.c.id.desc())
        with connection.execute(id_query) as rows:
            if ordered_ids is None:
                yield from rows.scalars()
            else:
                yield from filter(set(rows.scalars()).__contains__, dict.fromkeys(ordered_ids))

    def _find_matching_ids(
        self, connection: Connection, meme_filter: Filter, visibility: VisibilityPolicy, limit: int | None
    ) -> list[int]:
        with closing(self._iterate_ranked_ids(connection, meme_filter, visibility)) as ranked_ids:
            labelled_ids = (
                meme_id
                for id_batch in batched(ranked_ids, 500, strict=False)
                for meme_id, final in load_final_labels(connection, id_batch).items()
                if final.labels.harm == meme_filter.label
            )
            return [*islice(labelled_ids if meme_filter.label else ranked_ids, limit)]

    def find_ids(self, meme_filter: Filter, visibility: VisibilityPolicy = UNRESTRICTED) -> list[int]:
        """Return the ids of all matches: the most similar first, in the order of `only`, or newest first.

        Raises:
            MemeDeskError: The meme `like` has no embeddings, or a semantic search lacks `encode_text`.
        """
        with self.workspace.begin_read() as connection:
            return self._find_matching_ids(connection, meme_filter, visibility, None)

    def page(
        self, meme_filter: Filter, number: int = 0, visibility: VisibilityPolicy = UNRESTRICTED
    ) -> SearchPage:
        """Return page `number`, from 0, of `find_ids`. A number past the end gives the last page."""
        limit = max(0, number) * PAGE_SIZE + MAX_COUNTED_RESULTS
        with self.workspace.begin_read() as connection:
            meme_ids = self._find_matching_ids(connection, meme_filter, visibility, limit + 1)
            number = max(0, min(number, (len(meme_ids) - 1) // PAGE_SIZE))
            summaries = load_meme_summaries(
                connection, meme_ids[number * PAGE_SIZE :][:PAGE_SIZE], visibility
            )
        return SearchPage(summaries, number, min(len(meme_ids), limit), len(meme_ids) > limit)


def load_meme_summaries(
    connection: Connection, meme_ids: Sequence[int], visibility: VisibilityPolicy
) -> list[MemeSummary]:
    """Return a summary of each visible meme, in the order of `meme_ids`."""
    name_columns = memes.c.id, memes.c.external_id, memes.c.image_name, memes.c.picture
    query = select(*name_columns, select_meme_text(), memes.c.verdict, memes.c.probability).add_columns(
        is_provisional().label("provisional"),
        visibility.can_see_prediction.label("can_see_prediction"),
        visibility.can_see_decisions.label("can_see_decisions"),
    )
    rows = {row.id: row for row in connection.execute(query.where(memes.c.id.in_(meme_ids), IS_VISIBLE))}
    final_labels, tags = load_final_labels(connection, rows), find_tags(connection, rows)
    return [
        MemeSummary(
            row.id,
            get_display_name(row),
            row.picture,
            row.text,
            *(
                (row.verdict, row.probability, row.provisional)
                if row.can_see_prediction
                else (None, None, None)
            ),
            *(
                (final_labels[meme_id].labels.harm, final_labels[meme_id].sources.get("harm"))
                if row.can_see_decisions
                else (None, None)
            ),
            tags[meme_id] if row.can_see_prediction and row.can_see_decisions else [],
        )
        for meme_id in meme_ids
        if (row := rows.get(meme_id))
    ]


def find_hidden_memes(workspace: Workspace, meme_ids: Sequence[int]) -> list[int]:
    """Return those of `meme_ids` that are quarantined or purged."""
    with workspace.begin_read() as connection:
        return list(connection.scalars(select(memes.c.id).where(match_ids(meme_ids), ~IS_VISIBLE)))
