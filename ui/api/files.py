"""Images, downloads, the subgraph's frame and plotly."""

from importlib.resources import files

from fastapi.responses import FileResponse, HTMLResponse, Response
from memedesk.core.errors import NotFoundError
from memedesk.jobs.services.review.decisions import ImageContent
from memedesk.ui.api.routing import NO_STORE_HEADERS, DownloadsDep, PrincipalDep, ServicesDep, create_router
from memedesk.ui.presenters.subgraph import render_frame_page
from starlette.background import BackgroundTask

router = create_router()


def _build_image_response(image: ImageContent) -> Response:
    media_type = f"image/{image.suffix[1:].replace('jpg', 'jpeg')}"
    return Response(image.data, headers=NO_STORE_HEADERS, media_type=media_type)


@router.get("/images/{image_name}")
def get_image(principal: PrincipalDep, services: ServicesDep, image_name: str) -> Response:
    """Respond with 404 unless a visible meme has the image. Requires the moderator role."""
    return _build_image_response(services.review.read_image(principal, image_name))


@router.get("/thumbnails/{image_name}")
def get_thumbnail(principal: PrincipalDep, services: ServicesDep, image_name: str) -> Response:
    """Respond with 404 unless a visible meme has the image. Requires the moderator role."""
    return _build_image_response(services.review.read_thumbnail(principal, image_name))


@router.get("/graph")
def get_graph_frame() -> HTMLResponse:
    """Return the subgraph's iframe document, which contains no meme data."""
    return HTMLResponse(render_frame_page())


@router.get("/plotly.js")
def get_plotly_script() -> FileResponse:
    """Serve the installed plotly package's bundle, which browsers may cache for one day."""
    path = str(files("plotly") / "package_data" / "plotly.min.js")
    return FileResponse(path, media_type="text/javascript", headers={"Cache-Control": "max-age=86400"})


@router.get("/downloads/{token}")
def get_download(principal: PrincipalDep, downloads: DownloadsDep, token: str) -> FileResponse:
    """Serve the file once, and then delete it. Respond with 404 if `token` is invalid for `principal`."""
    if (path := downloads.pop_download(principal, token)) is None:
        raise NotFoundError("That download has expired or was already fetched. Export it again.")
    cleanup = BackgroundTask(downloads.delete_download, principal, token)
    return FileResponse(path, filename=path.name, headers=NO_STORE_HEADERS, background=cleanup)
