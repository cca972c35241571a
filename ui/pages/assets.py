"""Serves the page's ES modules under a content hash, so that browsers can cache them indefinitely."""

from functools import cache
from hashlib import sha256

from fastapi import APIRouter, HTTPException, Response
from memedesk.ui.presenters.web_assets import list_module_graph, read_web_files

REVIEW_MODULE, RESEARCH_MODULE = "review/main.js", "research/main.js"
CACHE_HEADERS = {"Cache-Control": "private, max-age=31536000, immutable"}


@cache
def _load_modules() -> dict[str, str]:
    paths = [*list_module_graph(REVIEW_MODULE), *list_module_graph(RESEARCH_MODULE)]
    return {path: read_web_files(path) for path in paths}


@cache
def _get_base_url() -> str:
    """Relative to the page, which a reverse proxy may serve under a subpath."""
    return f"desk/modules/{sha256(repr(_load_modules()).encode()).hexdigest()[:16]}"


def build_import_expression(path: str) -> str:
    """Returns JavaScript that imports a module. A bare import() would resolve against Gradio's script."""
    return f'import(new URL("{_get_base_url()}/{path}", document.baseURI))'


def build_preload_links(entry_path: str) -> str:
    """Returns link elements that fetch a module and all of its imports in parallel."""
    return "".join(
        f'<link rel="modulepreload" href="{_get_base_url()}/{path}">'
        for path in list_module_graph(entry_path)
    )


def create_module_router() -> APIRouter:
    """Returns the route that serves the modules from memory. Any other path or hash is a 404."""
    router = APIRouter()

    @router.get(f"/{_get_base_url()}/{{path:path}}")
    async def get_module(path: str) -> Response:
        if (source := _load_modules().get(path)) is None:
            raise HTTPException(404)
        return Response(source, media_type="text/javascript", headers=CACHE_HEADERS)

    return router
