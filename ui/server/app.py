"""Starts the web server and the background processes, and stops them together."""

import gc
import os
import socket
from collections.abc import AsyncIterator
from contextlib import ExitStack, asynccontextmanager
from ssl import SSLError

import gradio as gr
import uvicorn
from fastapi import FastAPI
from memedesk.core.errors import MemeDeskError
from memedesk.core.settings import Settings
from memedesk.jobs.services.container import Services
from memedesk.jobs.services.principals import LocalOwner, get_local_user_name
from memedesk.jobs.services.team.accounts import Authenticator
from memedesk.jobs.supervisor import ProcessSupervisor
from memedesk.store.workspace import Workspace
from memedesk.ui.api.app import create_api
from memedesk.ui.api.downloads import DownloadStore
from memedesk.ui.pages.assets import create_module_router
from memedesk.ui.pages.layout import THEME, build_head, build_page, build_style_sheet
from memedesk.ui.server.browser import has_display, open_browser
from memedesk.ui.server.login import create_login_router
from memedesk.ui.server.middleware import SecurityMiddleware, is_loopback
from memedesk.ui.server.proxy import ProxyMiddleware
from memedesk.ui.server.temporary_files import create_temporary_directory
from starlette.types import ASGIApp

MAX_UPLOAD_SIZE = "2gb"


def _create_authenticator(workspace: Workspace, settings: Settings, host: str) -> Authenticator:
    """Raise `MemeDeskError` unless it is safe to serve on `host` with these settings and accounts."""
    is_shared = settings.is_public or not is_loopback(host)
    authenticator = Authenticator(workspace, None if is_shared else get_local_user_name(settings))
    if is_shared and not authenticator.has_accounts:
        raise MemeDeskError(
            "Without accounts MemeDesk serves this machine only. "
            "Add one with `memedesk users add NAME --role lead`."
        )
    if not (is_loopback(host) or settings.tls_certificate or settings.trusted_proxies):
        raise MemeDeskError(
            f"With --host {host}, passwords and images would cross the network unencrypted. Set "
            "tls_certificate and tls_key, or set trusted_proxies to the address of a reverse proxy with TLS."
        )
    return authenticator


def _list_host_names(settings: Settings, host: str) -> list[str]:
    public_host = settings.public_url.host if settings.public_url else None
    public_names = filter(None, [settings.public_name, public_host])
    return [host, socket.gethostname(), *public_names]


def _create_listener(host: str, port: int) -> socket.socket:
    try:
        listener = socket.create_server(
            (host, port), family=socket.AF_INET6 if ":" in host else socket.AF_INET
        )
    except OSError as error:
        raise MemeDeskError(
            f"Port {port} cannot be used ({error.strerror}). Choose another with --port."
        ) from error
    # Otherwise Nagle's algorithm delays each small response by 40 ms.
    listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
    return listener


def _build_url(settings: Settings, host: str, port: int, authenticator: Authenticator) -> str:
    scheme = "https" if settings.tls_certificate else "http"
    origin = f"{scheme}://{f'[{host}]' if ':' in host else host}:{port}"
    return f"{origin}/?token={authenticator.launch_token}" if authenticator.uses_launch_token else origin


def _mount_page(app: FastAPI, services: Services, downloads: DownloadStore, is_demo: bool) -> None:
    app.include_router(create_module_router())
    gr.mount_gradio_app(
        app,
        build_page(services, downloads),
        "/",
        footer_links=[],
        run_history=False,
        ssr_mode=False,
        enable_monitoring=False,
        max_file_size=MAX_UPLOAD_SIZE,
        theme=THEME,
        head=build_head(is_demo),
        css=build_style_sheet(),
    )


def _load_uvicorn_config(app: ASGIApp, settings: Settings) -> uvicorn.Config:
    config = uvicorn.Config(
        app,
        log_level="warning",
        proxy_headers=False,  # ProxyMiddleware applies them, and needs the real peer.
        server_header=False,
        timeout_graceful_shutdown=2,
        ssl_certfile=settings.tls_certificate,
        ssl_keyfile=settings.tls_certificate and settings.tls_key,
    )
    try:
        config.load()
    except SSLError as error:
        raise MemeDeskError(
            f"tls_certificate and tls_key are not a matching pair of PEM files: {error}"
        ) from error
    return config


def run_server(settings: Settings, host: str, port: int, is_demo: bool) -> None:
    """Serve until SIGINT or SIGTERM.

    Raises:
        MemeDeskError: `port` is unavailable, or `host` needs accounts or TLS that are not configured.
    """
    workspace = Workspace(settings.workspace)
    authenticator = _create_authenticator(workspace, settings, host)
    listener = _create_listener(host, port)
    url = _build_url(settings, host, listener.getsockname()[1], authenticator)
    supervisor = ProcessSupervisor(settings, workspace)
    services = Services(workspace, supervisor)
    if is_demo:
        services.import_export.import_demo(LocalOwner.from_settings(settings))
    # Gradio's default upload directory is readable by every user of the machine.
    cleanup = ExitStack()
    private_directory = cleanup.enter_context(create_temporary_directory())
    os.environ["GRADIO_TEMP_DIR"] = str(private_directory / "uploads")
    # Any event may name a file in the upload directory, so exports are stored outside it.
    downloads = DownloadStore(private_directory / "downloads")

    @asynccontextmanager
    async def lifespan(_: FastAPI) -> AsyncIterator[None]:
        print(f"MemeDesk is at {url} (workspace {workspace.directory}). Ctrl+C stops it.", flush=True)
        if settings.public_url:
            print(f"Its public URL is {settings.public_url}", flush=True)
        supervisor.start()
        gc.freeze()  # A full collection of the libraries' objects would delay a response.
        if has_display():
            open_browser(str(settings.public_url or url), private_directory)
        yield
        supervisor.stop()
        cleanup.close()  # Uvicorn raises SIGTERM again after this, so no later code runs.

    app = create_api(services, downloads, lifespan)
    app.include_router(create_login_router(authenticator))
    _mount_page(app, services, downloads, is_demo)
    host_names = _list_host_names(settings, host) if authenticator.is_shared else []
    secured_app = ProxyMiddleware(SecurityMiddleware(app, authenticator, host_names), settings)
    with cleanup:
        uvicorn.Server(_load_uvicorn_config(secured_app, settings)).run([listener])
