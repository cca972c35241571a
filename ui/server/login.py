"""The login page, and its rate limit."""

import math
import threading
import time
from html import escape
from string import Template
from typing import Annotated

from fastapi import APIRouter, Form, Request
from fastapi.responses import HTMLResponse, Response
from memedesk.assets import ASSETS
from memedesk.jobs.services.team.accounts import Authenticator
from memedesk.store.accounts.users import SESSION_TTL_SECONDS
from memedesk.ui.server.authentication import get_token, redirect_to, set_token_cookie

# An IP address is allowed more failures than a name, since a whole office may share one.
MAX_UNDELAYED_FAILURES = {"name": 3, "address": 20}
MAX_DELAY_SECONDS, FAILURE_TTL_SECONDS = 60, 900
RateLimitKey = tuple[str, str]  # a key of MAX_UNDELAYED_FAILURES, and the name or address


class LoginRateLimiter:
    """Beyond `MAX_UNDELAYED_FAILURES`, each failure doubles the delay before the next attempt."""

    def __init__(self) -> None:
        self._failures: dict[RateLimitKey, tuple[int, float]] = {}  # the count, and the last one's time

    def get_delay_seconds(self, keys: list[RateLimitKey]) -> float:
        """Return the longest remaining delay of `keys`, or 0."""
        now, delays = time.monotonic(), [0.0]
        self._failures = {
            key: entry for key, entry in self._failures.items() if now - entry[1] < FAILURE_TTL_SECONDS
        }
        for key in keys:
            count, failed_at = self._failures.get(key, (0, 0))
            if (excess_count := count - MAX_UNDELAYED_FAILURES[key[0]]) >= 0:
                delays.append(failed_at + min(2 << excess_count, MAX_DELAY_SECONDS) - now)
        return max(delays)

    def record_failure(self, keys: list[RateLimitKey]) -> None:
        """Increment the failure count of each of `keys`, and restart its delay."""
        for key in keys:
            self._failures[key] = (self._failures.get(key, (0, 0))[0] + 1, time.monotonic())

    def reset_failures(self, key: RateLimitKey) -> None:
        self._failures.pop(key, None)


def _render_form(error_message: str = "", name: str = "", status_code: int = 200) -> HTMLResponse:
    template = Template((ASSETS / "web" / "login.html").read_text("utf-8"))
    return HTMLResponse(template.substitute(problem=escape(error_message), name=escape(name)), status_code)


def create_login_router(authenticator: Authenticator) -> APIRouter:
    """Return /desk/login and /desk/logout. Attempts are rate-limited by name and by client address."""
    router, rate_limiter = APIRouter(prefix="/desk"), LoginRateLimiter()
    # Parallel attempts would all pass the rate limit, and each password hash takes 64 MB.
    attempt_lock = threading.Lock()

    @router.get("/login")
    def get_login_form() -> HTMLResponse:
        return _render_form()

    @router.post("/login")
    def log_in(
        request: Request, name: Annotated[str, Form()] = "", password: Annotated[str, Form()] = ""
    ) -> Response:
        name = name.strip()
        keys = [("name", name), ("address", request.client.host if request.client else "")]
        with attempt_lock:
            if delay_seconds := math.ceil(rate_limiter.get_delay_seconds(keys)):
                return _render_form(f"Too many failed tries. Wait {delay_seconds} s.", name, 429)
            if (token := authenticator.log_in(name, password)) is None:
                rate_limiter.record_failure(keys)
                return _render_form("The name or the password is wrong.", name, 401)
            rate_limiter.reset_failures(keys[0])
        response = redirect_to(request, "/")
        set_token_cookie(response, request, token, SESSION_TTL_SECONDS)
        return response

    @router.post("/logout")
    def log_out(request: Request) -> Response:
        authenticator.log_out(get_token(request))
        response = redirect_to(request, "/desk/login")
        set_token_cookie(response, request, "", max_age=0)
        return response

    return router
