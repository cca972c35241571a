"""Search, saved filters, bulk actions and annotations. A query is a POST if it may hold thousands of ids."""

from dataclasses import dataclass
from functools import partial
from typing import Annotated

from fastapi import Query
from memedesk.jobs.services.import_export import get_export_file_name
from memedesk.jobs.services.memes import AnnotatedMeme, RequeueResult, SearchOptions
from memedesk.store.filters import Filter
from memedesk.store.search.engine import MemeSummary, SearchPage
from memedesk.ui.api.routing import DownloadsDep, PrincipalDep, RowId, ServicesDep, create_router
from pydantic import BaseModel, NonNegativeInt

MAX_SUMMARIES = 100

router = create_router()


class FilterRequest(BaseModel):
    filter: Filter


class SearchRequest(FilterRequest):
    page_index: NonNegativeInt = 0


class SaveFilterRequest(FilterRequest):
    name: str


class RequeueRequest(FilterRequest):
    include_decided: bool = False


class ExportRequest(FilterRequest):
    format: str


class TagRequest(FilterRequest):
    tag: str


class MemeIdsRequest(BaseModel):
    meme_ids: list[RowId]


class AnnotationRequest(BaseModel):
    tag: str = ""
    note: str = ""


@dataclass(frozen=True)
class SummariesResponse:
    memes: list[MemeSummary]


@dataclass(frozen=True)
class HiddenIdsResponse:
    hidden_ids: list[int]


@dataclass(frozen=True)
class ExportResponse:
    download_url: str
    summary: str


@dataclass(frozen=True)
class TagResponse:
    tagged_count: int


@router.get("/memes")
def list_summaries(
    principal: PrincipalDep,
    services: ServicesDep,
    meme_ids: Annotated[list[RowId], Query(alias="id", max_length=MAX_SUMMARIES, default_factory=list)],
) -> SummariesResponse:
    """Keep the order of the `id` parameters, omitting hidden memes. Requires the researcher role."""
    return SummariesResponse(services.memes.list_summaries(principal, meme_ids))


@router.post("/memes/search")
def search_memes(principal: PrincipalDep, services: ServicesDep, body: SearchRequest) -> SearchPage:
    """Return the page at the zero-based `body.page_index`. Requires the researcher role."""
    return services.memes.search(principal, body.filter, body.page_index)


@router.post("/memes/find-hidden")
def find_hidden_ids(
    principal: PrincipalDep, services: ServicesDep, body: MemeIdsRequest
) -> HiddenIdsResponse:
    """Return those of `body.meme_ids` that are quarantined or purged. Requires the researcher role."""
    return HiddenIdsResponse(services.memes.find_hidden_ids(principal, body.meme_ids))


@router.post("/memes/requeue")
def requeue_memes(principal: PrincipalDep, services: ServicesDep, body: RequeueRequest) -> RequeueResult:
    """Move the undecided matches to the front of the queue. Requires the researcher role."""
    return services.memes.requeue_matches(principal, body.filter, body.include_decided)


@router.post("/memes/tag")
def tag_memes(principal: PrincipalDep, services: ServicesDep, body: TagRequest) -> TagResponse:
    """Return the number of matches that did not have the tag before. Requires the researcher role."""
    return TagResponse(services.memes.tag_matches(principal, body.filter, body.tag))


@router.post("/memes/export")
def export_memes(
    principal: PrincipalDep, services: ServicesDep, downloads: DownloadsDep, body: ExportRequest
) -> ExportResponse:
    """Export the matches, and return a single-use download URL. Requires the researcher role."""
    scope = services.memes.build_export_scope(principal, body.filter)
    url, report = downloads.create_download(
        principal,
        get_export_file_name("memedesk-filter", body.format),
        partial(services.import_export.export_memes, principal, body.format, scope),
    )
    return ExportResponse(url, report.summary)


@router.get("/memes/{meme_id}/annotations")
def get_annotations(principal: PrincipalDep, services: ServicesDep, meme_id: RowId) -> AnnotatedMeme:
    """The summary is null for an unknown or hidden meme. Requires the researcher role."""
    return services.memes.get_annotations(principal, meme_id)


@router.post("/memes/{meme_id}/annotations")
def add_annotation(
    principal: PrincipalDep, services: ServicesDep, meme_id: RowId, body: AnnotationRequest
) -> AnnotatedMeme:
    """Respond with 400 if the tag and the note are both empty. Requires the researcher role."""
    return services.memes.add_annotation(principal, meme_id, body.tag, body.note)


@router.delete("/memes/{meme_id}/annotations/{annotation_id}")
def remove_annotation(
    principal: PrincipalDep, services: ServicesDep, meme_id: RowId, annotation_id: RowId
) -> AnnotatedMeme:
    """Return the meme with its remaining annotations. Requires the researcher role."""
    return services.memes.remove_annotation(principal, meme_id, annotation_id)


@router.get("/search-options")
def get_search_options(principal: PrincipalDep, services: ServicesDep) -> SearchOptions:
    """Return the batches, reviewers, tags and saved filter names. Requires the researcher role."""
    return services.memes.get_search_options(principal)


@router.post("/filters", status_code=204)
def save_filter(principal: PrincipalDep, services: ServicesDep, body: SaveFilterRequest) -> None:
    """Respond with 400 if `body.name` is empty, too long or in use. Requires the researcher role."""
    services.memes.save_filter(principal, body.name, body.filter)


# `name` is a query parameter because it may contain "/" or "..".
@router.get("/filters")
def get_filter(principal: PrincipalDep, services: ServicesDep, name: str) -> Filter:
    """Respond with 404 if no filter is saved as `name`. Requires the researcher role."""
    return services.memes.get_filter(principal, name)


@router.delete("/filters", status_code=204)
def delete_filter(principal: PrincipalDep, services: ServicesDep, name: str) -> None:
    """An unknown `name` is ignored. Requires the researcher role."""
    services.memes.delete_filter(principal, name)
