"""Assembles the routers into a FastAPI application."""

from fastapi import FastAPI
from fastapi.exceptions import RequestValidationError
from memedesk.core.errors import MemeDeskError
from memedesk.jobs.services.container import Services
from memedesk.ui.api import explanations, failures, files, history, memes, models, review, status
from memedesk.ui.api.downloads import DownloadStore
from memedesk.ui.api.routing import handle_error
from starlette.types import Lifespan

# Routes are matched in this order, so the review loop's come first.
ROUTERS = tuple(
    module.router for module in (review, files, history, status, explanations, memes, failures, models)
)


def create_api(
    services: Services, downloads: DownloadStore, lifespan: Lifespan[FastAPI] | None = None
) -> FastAPI:
    """Return the application. It must be wrapped in `SecurityMiddleware`, which supplies the principal."""
    app = FastAPI(lifespan=lifespan, openapi_url=None)
    app.state.services, app.state.downloads = services, downloads
    for router in ROUTERS:
        app.include_router(router)
    for error_type in (MemeDeskError, OSError, RequestValidationError):
        app.add_exception_handler(error_type, handle_error)
    return app
