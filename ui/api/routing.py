"""What every router shares: dependencies, response serialization and the exception handler."""

from collections.abc import Callable
from functools import wraps
from typing import Annotated, Any

from fastapi import APIRouter, Depends, Request, Response
from fastapi.exceptions import RequestValidationError
from fastapi.responses import JSONResponse
from fastapi.routing import APIRoute
from memedesk.core.domain.principal import ForbiddenError, Principal
from memedesk.core.errors import NotFoundError, format_validation_errors
from memedesk.jobs.services.container import Services
from memedesk.ui.api.downloads import DownloadStore
from pydantic import Field
from pydantic_core import to_json

# Otherwise a meme would outlive its quarantine, and a login, in each browser's cache.
NO_STORE_HEADERS = {"Cache-Control": "no-store"}

RowId = Annotated[int, Field(ge=0, lt=2**63)]
GraphSize = Annotated[int, Field(ge=1, description="The number of concepts in the subgraph.")]


# The dependencies are async because FastAPI would switch to a worker thread for each synchronous one.
async def get_principal(request: Request) -> Principal:
    return request.user  # Set by SecurityMiddleware.


async def get_services(request: Request) -> Services:
    return request.app.state.services


async def get_downloads(request: Request) -> DownloadStore:
    return request.app.state.downloads


PrincipalDep = Annotated[Principal, Depends(get_principal)]
ServicesDep = Annotated[Services, Depends(get_services)]
DownloadsDep = Annotated[DownloadStore, Depends(get_downloads)]


class JsonRoute(APIRoute):
    """Serializes a synchronous endpoint's result in the endpoint's own thread. None becomes status 204.

    FastAPI would switch threads again to validate the result against the return annotation, which pyright
    has already checked.
    """

    def __init__(self, path: str, endpoint: Callable[..., Any], **options: Any) -> None:
        @wraps(endpoint)
        def run_endpoint(**arguments: Any) -> Response:
            result = endpoint(**arguments)
            if isinstance(result, Response):
                return result
            if result is None:
                return Response(status_code=204)
            content = to_json(result, inf_nan_mode="null")
            return Response(content, headers=NO_STORE_HEADERS, media_type="application/json")

        super().__init__(path, run_endpoint, **options)


def create_router() -> APIRouter:
    """Return a router under /desk, for whose routes `SecurityMiddleware` requires a login."""
    return APIRouter(prefix="/desk", route_class=JsonRoute)


async def handle_error(_: Request, error: Exception) -> JSONResponse:
    """Respond with `{"detail": message}`, which the page displays."""
    match error:
        case RequestValidationError():
            # The first part of each location is "body", "query" or "path".
            errors = (item | {"loc": item["loc"][1:] or item["loc"]} for item in error.errors())
            status_code, message = 422, f"The request is invalid. {format_validation_errors(errors)}."
        case ForbiddenError():
            status_code, message = 403, str(error)
        case NotFoundError():
            status_code, message = 404, str(error)
        case _:
            status_code, message = 400, str(error)
    return JSONResponse({"detail": message}, status_code, NO_STORE_HEADERS)
