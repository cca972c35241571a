"""The cookie that holds a session token or the launch token."""

from starlette.requests import HTTPConnection
from starlette.responses import RedirectResponse, Response


def get_cookie_name(request: HTTPConnection) -> str:
    """Include the server's port, because browsers share cookies among the ports of a host."""
    # Browsers share cookies between the ports of a host.
    return f"memedesk-{request.scope['server'][1]}"


def get_token(request: HTTPConnection) -> str:
    """Return the session cookie's value without validating it, or "" if there is none."""
    return request.cookies.get(get_cookie_name(request), "")


def set_token_cookie(response: Response, request: HTTPConnection, token: str, max_age: int) -> None:
    """A `max_age` of 0 deletes the cookie."""
    path, is_secure = request.scope["root_path"] or "/", request.url.scheme == "https"
    response.set_cookie(get_cookie_name(request), token, max_age, path=path, httponly=True, secure=is_secure)


def redirect_to(request: HTTPConnection, path: str) -> RedirectResponse:
    """Keeps the query, such as `meme`, except `token`. Names no host, since a proxy may hide its port."""
    query = request.url.remove_query_params("token").query
    location = request.scope["root_path"] + path + (f"?{query}" if query else "")
    return RedirectResponse(location, 303, {"Cache-Control": "no-store"})
