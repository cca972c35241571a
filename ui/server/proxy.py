"""Reverse proxies: which peers may send forwarded headers, and the app's public URL."""

from ipaddress import ip_address, ip_network
from urllib.parse import urlsplit

from memedesk.core.settings import Settings
from memedesk.ui.server.middleware import find_required_roles
from starlette.datastructures import MutableHeaders
from starlette.responses import PlainTextResponse, RedirectResponse
from starlette.types import ASGIApp, Receive, Scope, Send
from uvicorn.middleware.proxy_headers import ProxyHeadersMiddleware

LOOPBACK_NETWORKS = (ip_network("127.0.0.1"), ip_network("::1"))
FORWARDED_HEADER_PREFIXES = (b"forwarded", b"x-forwarded-")


class ProxyMiddleware:
    """Rewrites each request's scope to describe the browser's request instead of the proxy's."""

    def __init__(self, app: ASGIApp, settings: Settings) -> None:
        self.app, self.uses_tls = app, bool(settings.tls_certificate)
        self.public_url = urlsplit(str(settings.public_url or ""))
        self.root_path = self.public_url.path.rstrip("/")
        self.trusted_networks = settings.trusted_proxies or (LOOPBACK_NETWORKS if settings.is_public else ())
        # Uvicorn's annotations of ASGI are incompatible with Starlette's.
        self.forwarded_app: ASGIApp = ProxyHeadersMiddleware(app, [*map(str, self.trusted_networks)])  # type: ignore

    def _restore_public_origin(self, scope: Scope) -> None:
        """nginx's `Host $host` omits the port, which the comparison with `Origin` needs."""
        headers = MutableHeaders(scope=scope)
        netloc = self.public_url.netloc
        if netloc and headers.get("host", "").lower() in (
            netloc,
            netloc.removesuffix(f":{self.public_url.port}"),
        ):
            headers["host"], scope["scheme"] = netloc, self.public_url.scheme

    def _apply_root_path(self, scope: Scope) -> None:
        """A proxy may strip the subpath or keep it. ASGI requires it in both `path` and `root_path`."""
        route_path = scope["path"].removeprefix(self.root_path)
        # A subpath can equal the start of a route, as /desk does, so the prefix alone does not decide.
        if not find_required_roles(route_path):
            route_path = scope["path"]
        scope["path"], scope["root_path"] = self.root_path + route_path, self.root_path

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        if scope["type"] == "lifespan":
            return await self.app(scope, receive, send)
        peer = ip_address(scope["client"][0])
        if any(peer in network for network in self.trusted_networks):
            self._restore_public_origin(scope)
        elif peer.is_loopback or self.uses_tls:
            # Gradio reads these headers from any peer.
            scope["headers"] = [
                header for header in scope["headers"] if not header[0].startswith(FORWARDED_HEADER_PREFIXES)
            ]
        else:
            message = f"Forbidden: the connection is unencrypted, and {peer} is not in trusted_proxies."
            return await PlainTextResponse(message, 403)(scope, receive, send)
        if scope["path"] == self.root_path:
            # The page's URLs are relative, so its own must end in a slash.
            query = scope["query_string"].decode("latin-1")
            return await RedirectResponse(f"{self.root_path}/?{query}".rstrip("?"))(scope, receive, send)
        self._apply_root_path(scope)
        await self.forwarded_app(scope, receive, send)
