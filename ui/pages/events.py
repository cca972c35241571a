"""Connects Gradio's events and tabs to the request's principal."""

from collections.abc import Iterator
from contextlib import contextmanager
from typing import Any

import gradio as gr
from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.principal import ForbiddenError, Principal
from memedesk.core.errors import MemeDeskError


def get_principal(request: gr.Request) -> Principal:
    """Return the principal that `SecurityMiddleware` authenticated."""
    principal: Any = request.user
    return principal


@contextmanager
def display_errors() -> Iterator[None]:
    """Show a service's error as a toast. Decorate every event with it: a hidden tab's events are callable."""
    try:
        yield
    except MemeDeskError as error:
        raise gr.Error(str(error), print_exception=False) from error


def format_failure(error: MemeDeskError | OSError) -> str:
    """Return the message for a form's result field. A `ForbiddenError` is raised again, to fail the event."""
    if isinstance(error, ForbiddenError):
        raise error
    return str(error)


def add_role_tab(role: AccountRole, label: str, page: gr.Blocks) -> gr.Tab:
    """Add a tab that is displayed only to users with `role`. The services enforce the role."""

    def update_visibility(request: gr.Request) -> dict[str, Any]:
        return gr.update(visible=get_principal(request).has_role(role))

    tab = gr.Tab(label, visible=False)
    page.load(update_visibility, outputs=tab, queue=False, show_progress="hidden", api_visibility="private")
    return tab
