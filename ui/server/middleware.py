"""Every request passes here first. It rejects other sites, anonymous users and most of Gradio's routes."""

import json
import re
from collections.abc import Collection
from ipaddress import IPv4Address, IPv6Address, ip_address
from typing import Any

from memedesk.assets import ASSETS
from memedesk.core.domain.enums import AccountRole
from memedesk.jobs.services.team.accounts import Authenticator
from memedesk.ui.server.authentication import get_token, redirect_to, set_token_cookie
from starlette.datastructures import Headers, MutableHeaders
from starlette.requests import Request
from starlette.responses import HTMLResponse, JSONResponse, PlainTextResponse, Response
from starlette.types import ASGIApp, Message, Receive, Scope, Send

UPLOAD_PATH, EVENT_PATHS = "/gradio_api/upload", ("/gradio_api/queue/join", "/gradio_api/run/predict")
# None needs no login. Any other path is closed, including Gradio's file routes. The services check each
# action's role; an upload needs one here too, since Gradio stores the file before any service runs.
ROLES_BY_PATH_PATTERN: dict[str, AccountRole | None] = {
    r"/desk/(login|logout|graph)|/favicon\.ico|/manifest\.json": None,
    r"/|/desk/.+|/config|/theme\.css|/(assets|static|svelte)/.+": AccountRole.MODERATOR,
    r"/gradio_api/(info|app_id|queue/data|heartbeat/\w+|cancel|reset)|"
    + "|".join(EVENT_PATHS): AccountRole.MODERATOR,
    UPLOAD_PATH + "(_progress)?": AccountRole.RESEARCHER,
}
MAX_BODY_BYTES = 2**20  # except for an upload
SECURITY_HEADERS = {
    "Content-Security-Policy": "default-src 'self' 'unsafe-inline' 'unsafe-eval' data: blob:; "
    "frame-ancestors 'self'; form-action 'self'",
    "X-Content-Type-Options": "nosniff",
    "Cross-Origin-Resource-Policy": "same-origin",
    # Else nginx delays Gradio's event stream, and copies exports to its own disk.
    "X-Accel-Buffering": "no",
}
LAUNCH_COOKIE_SECONDS = 30 * 24 * 3600
LOGIN_REQUIRED_MESSAGE = "Your login has ended. Log in again; your answer stays here."
TOKEN_REQUIRED_MESSAGE = (
    "MemeDesk has a new token. Open the address from its terminal in a new tab; your answer stays here."
)


def find_required_roles(route_path: str) -> list[AccountRole | None]:
    """Return the role of each matching pattern. The first applies; a closed path has none."""
    return [role for pattern, role in ROLES_BY_PATH_PATTERN.items() if re.fullmatch(pattern, route_path)]


def _get_route_path(scope: Scope) -> str:
    return scope["path"].removeprefix(scope["root_path"])


def _has_own_origin(scope: Scope) -> bool:
    headers = Headers(scope=scope)
    origin, host = headers.get("origin"), headers.get("host", "")
    if origin is None:
        return True
    # A proxy that terminates TLS may omit X-Forwarded-Proto, so https is accepted for either scheme.
    own_origins = (f"https://{host}", f"{scope['scheme']}://{host}")
    if origin in own_origins:
        return True
    # nginx's `Host $host` omits the port. Scripts cannot set Sec-Fetch-Site, which compares ports too.
    return headers.get("sec-fetch-site") == "same-origin" and re.sub(r":\d+$", "", origin) in own_origins


def _parse_ip_address(host: str) -> IPv4Address | IPv6Address | None:
    try:
        return ip_address(host.strip("[]"))
    except ValueError:
        return None


def is_loopback(host: str) -> bool:
    """Return whether `host` is "localhost" or a loopback IP address. Names are not resolved."""
    return host == "localhost" or bool((address := _parse_ip_address(host)) and address.is_loopback)


def _has_url_input(body: bytes) -> bool:
    """Gradio downloads any input whose `path` is a URL, before the event's own code runs."""
    paths: list[Any] = []
    json.loads(body, object_hook=lambda item: paths.append(item.get("path")))
    return any("://" in path for path in paths if isinstance(path, str))


class _RejectedRequestError(Exception):
    def __init__(self, response: Response | None = None) -> None:
        self.response = response or PlainTextResponse("Forbidden", 403)


class SecurityMiddleware:
    """Checks the host, origin, token and body size, and stores the `Principal` in `scope["user"]`."""

    def __init__(self, app: ASGIApp, authenticator: Authenticator, host_names: Collection[str]) -> None:
        self.app, self.authenticator = app, authenticator
        self.host_names = {name.lower() for name in host_names}

    def _is_allowed_host(self, host: str) -> bool:
        """Prevent DNS rebinding: another site can point its host name here, but not an IP address."""
        name = (host if host.endswith("]") else host.rsplit(":", 1)[0]).lower()
        return (
            is_loopback(name)
            or name in self.host_names
            or bool(self.authenticator.is_shared and _parse_ip_address(name))
        )

    def _check_same_site(self, scope: Scope) -> None:
        headers = Headers(scope=scope)
        host = headers.get("host", "")
        is_page = _get_route_path(scope) in ("/", "/desk/login")
        is_navigation = is_page and headers.get("sec-fetch-dest") == "document"
        if not (
            scope["type"] == "http"
            and self._is_allowed_host(host)
            and _has_own_origin(scope)
            and (is_navigation or headers.get("sec-fetch-site", "none") in ("none", "same-origin"))
        ):
            message = "Forbidden: the request is for or from another site. Behind a proxy, set public_url."
            raise _RejectedRequestError(PlainTextResponse(message, 403))

    def _exchange_launch_token(self, request: Request) -> None:
        """Move a valid token from the URL to a cookie, and remove any token from the address bar."""
        if _get_route_path(request.scope) == "/" and (token := request.query_params.get("token")) is not None:
            response = redirect_to(request, "/")
            if self.authenticator.accepts_launch_token(token):
                set_token_cookie(response, request, token, LAUNCH_COOKIE_SECONDS)
            raise _RejectedRequestError(response)

    def _build_unauthenticated_response(self, request: Request) -> Response:
        needs_login = not self.authenticator.uses_launch_token
        if _get_route_path(request.scope) != "/":
            message = LOGIN_REQUIRED_MESSAGE if needs_login else TOKEN_REQUIRED_MESSAGE
            return JSONResponse({"detail": message, "needs_login": needs_login}, 401)
        if needs_login:
            return redirect_to(request, "/desk/login")
        return HTMLResponse((ASSETS / "web" / "token-required.html").read_text("utf-8"), 401)

    def _authenticate(self, request: Request) -> None:
        path = _get_route_path(request.scope)
        if not (roles := find_required_roles(path)):
            raise _RejectedRequestError
        if path in ("/desk/login", "/desk/logout") and self.authenticator.uses_launch_token:
            raise _RejectedRequestError(redirect_to(request, "/"))
        if role := roles[0]:
            # A read never waits for a lock, and this one is faster than a switch to a worker thread.
            principal = self.authenticator.find_principal(get_token(request))
            if principal is None:
                raise _RejectedRequestError(self._build_unauthenticated_response(request))
            if not principal.has_role(role):
                raise _RejectedRequestError
            request.scope["user"] = principal

    async def _read_and_validate_body(self, request: Request) -> Receive:
        if request.method in ("GET", "HEAD") or _get_route_path(request.scope) == UPLOAD_PATH:
            return request.receive
        body = b""
        async for chunk in request.stream():
            if len(body := body + chunk) > MAX_BODY_BYTES:
                raise _RejectedRequestError(PlainTextResponse("Too large", 413))
        try:
            if _get_route_path(request.scope) in EVENT_PATHS and _has_url_input(body):
                raise _RejectedRequestError
        except (ValueError, RecursionError) as error:
            raise _RejectedRequestError(PlainTextResponse("Not JSON", 400)) from error
        pending_messages = [{"type": "http.request", "body": body}]

        async def replay_body() -> Message:
            return pending_messages.pop() if pending_messages else await request.receive()

        return replay_body

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                MutableHeaders(scope=message).update(SECURITY_HEADERS)
            await send(message)

        try:
            if scope["type"] != "lifespan":
                self._check_same_site(scope)
                self._exchange_launch_token(request := Request(scope, receive))
                self._authenticate(request)
                receive = await self._read_and_validate_body(request)
        except _RejectedRequestError as rejection:
            await rejection.response(scope, receive, send_with_headers)
        else:
            await self.app(scope, receive, send_with_headers)
