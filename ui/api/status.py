"""The session, preferences, queue sizes and background tasks."""

from typing import Annotated

from fastapi import Depends
from memedesk.core.domain.enums import QueueOrder, Verdict
from memedesk.jobs.services.review.status import QueueFilterOptions, Session, Status
from memedesk.store.accounts.preferences import Preferences
from memedesk.store.review.queue import ReviewQueue
from memedesk.ui.api.routing import PrincipalDep, RowId, ServicesDep, create_router

router = create_router()


async def parse_queue(
    demo: bool = False,
    escalated: bool = False,
    order: QueueOrder = QueueOrder.OLDEST,
    batch: RowId | None = None,
    flag: str | None = None,
    verdict: Verdict | None = None,
    entity: str | None = None,
) -> ReviewQueue:
    """Read the queue's order and filters from the query string."""
    return ReviewQueue(demo, escalated, order, batch, flag, verdict, entity)


QueueDep = Annotated[ReviewQueue, Depends(parse_queue)]


@router.get("/status")
def get_status(
    principal: PrincipalDep, services: ServicesDep, queue: QueueDep, meme_id: RowId | None = None
) -> Status:
    """Polled by a page that displays `queue` and the meme `meme_id`. Requires the moderator role."""
    return services.status.get_status(principal, queue, meme_id)


@router.get("/session")
def get_session(principal: PrincipalDep, services: ServicesDep) -> Session:
    """Return the principal, their preferences and the current policy. Requires the moderator role."""
    return services.status.get_session(principal)


@router.put("/preferences", status_code=204)
def save_preferences(principal: PrincipalDep, services: ServicesDep, body: Preferences) -> None:
    """Replace all of the principal's own preferences. Requires the moderator role."""
    services.status.save_preferences(principal, body)


@router.get("/queue/filter-options")
def get_filter_options(principal: PrincipalDep, services: ServicesDep, queue: QueueDep) -> QueueFilterOptions:
    """Ignore the filters that `queue` already has. Requires the moderator role."""
    return services.status.get_filter_options(principal, queue)


@router.post("/tasks/retry", status_code=204)
def retry_failed_tasks(principal: PrincipalDep, services: ServicesDep) -> None:
    """Requeue failed analyses, and restart a failed ConceptNet installation. Requires the researcher role."""
    services.status.retry_failed_tasks(principal)


@router.post("/conceptnet/install", status_code=204)
def install_conceptnet(principal: PrincipalDep, services: ServicesDep) -> None:
    """Start the installer without waiting for it. Requires the researcher role."""
    services.status.start_conceptnet_installation(principal)
