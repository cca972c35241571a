"""Searching memes, saved filters, annotations, and actions on all memes that match a filter."""

from collections.abc import Sequence
from dataclasses import dataclass
from typing import Any

import numpy as np
from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import Principal
from memedesk.core.errors import NotFoundError, UnavailableError
from memedesk.jobs.inference.errors import WorkerUnavailableError
from memedesk.jobs.services.visibility import load_visibility
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store import filters
from memedesk.store.filters import Filter
from memedesk.store.memes import annotations
from memedesk.store.reporting.export import ExportScope, list_batches
from memedesk.store.review.requeue import send_to_review
from memedesk.store.search.engine import (
    MemeSummary,
    Search,
    SearchPage,
    find_hidden_memes,
    load_meme_summaries,
)
from memedesk.store.workspace import Workspace


@dataclass(frozen=True)
class SearchOptions:
    batches: list[tuple[int, str, str]]  # id, name and time
    reviewers: list[str]
    tags: list[str]
    filter_names: list[str]


@dataclass(frozen=True)
class RequeueResult:
    queued_count: int
    escalated_count: int
    skipped_count: int


@dataclass(frozen=True)
class AnnotatedMeme:
    meme: MemeSummary | None  # None if it has been quarantined or purged
    annotations: list[dict[str, Any]]


class MemeService:
    """Every result is restricted by the principal's `VisibilityPolicy`."""

    def __init__(self, workspace: Workspace, supervisor: ProcessSupervisor) -> None:
        self._workspace, self._supervisor = workspace, supervisor
        self._search = Search(workspace, self._embed_query)

    def search(self, principal: Principal, meme_filter: Filter, page_index: int) -> SearchPage:
        """`page_index` is zero-based; past the end it gives the last page. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        return self._search.page(meme_filter, page_index, load_visibility(self._workspace, principal))

    def get_search_options(self, principal: Principal) -> SearchOptions:
        """Return the batches, reviewers, tags and saved filter names. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        return SearchOptions(
            batches=list_batches(self._workspace),
            reviewers=filters.list_reviewers(self._workspace),
            tags=annotations.list_tags(self._workspace),
            filter_names=filters.list_filters(self._workspace),
        )

    def list_summaries(self, principal: Principal, meme_ids: Sequence[int]) -> list[MemeSummary]:
        """Keep the order of `meme_ids`, omitting unknown and hidden memes. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        return self._load_summaries(principal, meme_ids)

    def find_hidden_ids(self, principal: Principal, meme_ids: Sequence[int]) -> list[int]:
        """Return those of `meme_ids` that have been quarantined or purged."""
        principal.require_role(AccountRole.RESEARCHER)
        return find_hidden_memes(self._workspace, meme_ids)

    def save_filter(self, principal: Principal, name: str, meme_filter: Filter) -> None:
        """Requires the researcher role. Raises `MemeDeskError` if `name` is empty, too long or in use."""
        principal.require_role(AccountRole.RESEARCHER)
        filters.save_filter(self._workspace, name, meme_filter)

    def get_filter(self, principal: Principal, name: str) -> Filter:
        """Requires the researcher role. Raises `NotFoundError` if no filter is saved as `name`."""
        principal.require_role(AccountRole.RESEARCHER)
        if name not in filters.list_filters(self._workspace):
            raise NotFoundError(f"There is no saved filter named {name!r}.")
        return filters.load_filter(self._workspace, name)

    def delete_filter(self, principal: Principal, name: str) -> None:
        """An unknown `name` is ignored. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        filters.delete_filter(self._workspace, name)

    def requeue_matches(
        self, principal: Principal, meme_filter: Filter, include_decided: bool
    ) -> RequeueResult:
        """Move the undecided matches to the front of the queue, and optionally escalate the decided."""
        principal.require_role(AccountRole.RESEARCHER)
        meme_ids = self._find_ids(principal, meme_filter)
        queued_count, escalated_count = send_to_review(
            self._workspace, principal.name, meme_ids, include_decided
        )
        return RequeueResult(queued_count, escalated_count, len(meme_ids) - queued_count - escalated_count)

    def tag_matches(self, principal: Principal, meme_filter: Filter, tag: str) -> int:
        """Return the number of memes that did not have `tag` before."""
        principal.require_role(AccountRole.RESEARCHER)
        meme_ids = self._find_ids(principal, meme_filter)
        return annotations.add_annotations(self._workspace, principal.name, meme_ids, tag)

    def build_export_scope(self, principal: Principal, meme_filter: Filter) -> ExportScope:
        """Return the scope that exports exactly the memes that match."""
        principal.require_role(AccountRole.RESEARCHER)
        return ExportScope("all", meme_filter.demo, meme_ids=tuple(self._find_ids(principal, meme_filter)))

    def get_annotations(self, principal: Principal, meme_id: int) -> AnnotatedMeme:
        """The result's summary is None for an unknown or hidden meme. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        return self._load_annotated_meme(principal, meme_id)

    def add_annotation(self, principal: Principal, meme_id: int, tag: str, note: str) -> AnnotatedMeme:
        """Return the meme with its updated annotations. Requires the researcher role.

        Raises:
            MemeDeskError: `tag` and `note` are both empty, or one is too long.
        """
        principal.require_role(AccountRole.RESEARCHER)
        annotations.add_annotations(self._workspace, principal.name, [meme_id], tag, note)
        return self._load_annotated_meme(principal, meme_id)

    def remove_annotation(self, principal: Principal, meme_id: int, annotation_id: int) -> AnnotatedMeme:
        """Return the meme with its remaining annotations. Requires the researcher role."""
        principal.require_role(AccountRole.RESEARCHER)
        annotations.remove_annotation(self._workspace, meme_id, annotation_id)
        return self._load_annotated_meme(principal, meme_id)

    def _embed_query(self, query: str) -> tuple[str, np.ndarray]:
        try:
            return self._supervisor.inference.embed_query(query)
        except WorkerUnavailableError as error:
            raise UnavailableError(
                "A search by meaning needs the models, which have not loaded yet. Try again soon."
            ) from error

    def _find_ids(self, principal: Principal, meme_filter: Filter) -> list[int]:
        return self._search.find_ids(meme_filter, load_visibility(self._workspace, principal))

    def _load_summaries(self, principal: Principal, meme_ids: Sequence[int]) -> list[MemeSummary]:
        visibility = load_visibility(self._workspace, principal)
        with self._workspace.begin_read() as connection:
            return load_meme_summaries(connection, meme_ids, visibility)

    def _load_annotated_meme(self, principal: Principal, meme_id: int) -> AnnotatedMeme:
        visibility = load_visibility(self._workspace, principal)
        return AnnotatedMeme(
            next(iter(self._load_summaries(principal, [meme_id])), None),
            annotations.list_annotations(self._workspace, visibility, meme_id),
        )
