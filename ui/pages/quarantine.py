"""The tab in which a lead releases or purges quarantined images. It never displays one."""

from typing import Any

import gradio as gr
from memedesk.core.errors import MemeDeskError
from memedesk.jobs.services.team.quarantine import QuarantineService
from memedesk.store.review.quarantine import QuarantineCase
from memedesk.ui.pages.events import display_errors, format_failure, get_principal
from memedesk.ui.presenters.timestamps import format_local_time

NO_CASE_MESSAGE = "Choose a case first."
PanelState = tuple[Any, bool, str]  # the case list, the confirmation checkbox and the result


def _format_case(case: QuarantineCase) -> str:
    others = f" and {len(case.names) - 1} more" if case.names[1:] else ""
    note = f": {case.note}" if case.note else ""
    return f"{case.names[0]}{others}, by {case.reviewer}, {format_local_time(case.created_at)}{note}"


def add_quarantine_panel(service: QuarantineService, tab: gr.Tab) -> None:
    """The open cases are reloaded when `tab` is selected. Their images are never displayed."""

    def reset_panel(request: gr.Request, message: str) -> PanelState:
        choices = [(_format_case(case), case.id) for case in service.list_cases(get_principal(request))]
        return gr.update(choices=choices, value=None), False, message or f"Cases waiting: {len(choices)}."

    @display_errors()
    def list_cases(request: gr.Request) -> PanelState:
        return reset_panel(request, "")

    @display_errors()
    def list_case_paths(case_id: int, request: gr.Request) -> str:
        return "\n".join(
            ["On the server:", *map(str, service.list_case_paths(get_principal(request), case_id))]
        )

    @display_errors()
    def release_case(case_id: int | None, request: gr.Request) -> PanelState:
        if case_id is None:
            return reset_panel(request, NO_CASE_MESSAGE)
        try:
            service.release_case(get_principal(request), case_id)
        except (MemeDeskError, OSError) as error:
            return reset_panel(request, format_failure(error))
        return reset_panel(request, "Released. Its memes are back where they were.")

    @display_errors()
    def purge_case(case_id: int | None, is_confirmed: bool, request: gr.Request) -> PanelState:
        if case_id is None:
            return reset_panel(request, NO_CASE_MESSAGE)
        if not is_confirmed:
            return gr.skip(), False, "Tick the box first: a purge cannot be undone."
        try:
            image_count = service.purge_case(get_principal(request), case_id)
        except (MemeDeskError, OSError) as error:
            return reset_panel(request, format_failure(error))
        return reset_panel(request, f"Pictures purged: {image_count}. Earlier backups still hold them.")

    gr.Markdown(
        "### Quarantine\nThese pictures are hidden from every screen, export and analysis. "
        "Follow your legal advice before you open, release or purge one: you may have to report and keep it."
    )
    cases = gr.Radio(label="Cases", elem_id="cases")
    with gr.Row(equal_height=True):
        release_button, purge_button = gr.Button("Release", variant="primary"), gr.Button("Purge")
        confirmation = gr.Checkbox(label="I mean to delete it for good")
    report = gr.Textbox(label="Result", interactive=False, elem_id="quarantine-report")
    panel = [cases, confirmation, report]
    tab.select(list_cases, outputs=panel, api_visibility="private")
    cases.input(list_case_paths, cases, report, api_visibility="private")
    release_button.click(release_case, cases, panel, api_visibility="private")
    purge_button.click(purge_case, [cases, confirmation], panel, api_visibility="private")
