"""The form in which a lead edits the team's policy."""

from typing import Any

import gradio as gr
from memedesk.core.errors import MemeDeskError
from memedesk.jobs.services.team.policy import PolicyService
from memedesk.ui.pages.events import display_errors, format_failure, get_principal
from memedesk.ui.presenters.timestamps import format_local_time


def _split_lines(text: str | None) -> list[str]:
    return [line for line in (text or "").splitlines() if line.strip()]


def _add_form() -> tuple[list[Any], gr.Dropdown]:
    """Return the inputs, in the order of `save_policy`'s parameters, and the version selector."""
    with gr.Row():
        guidelines = gr.Textbox(
            label="Guidelines", info="Shown beside each meme.", lines=14, max_lines=14, scale=2
        )
        reasons = gr.Textbox(label="Reason codes", info="One on each line.", lines=14, max_lines=14)
        actions = gr.Textbox(label="Actions", info="One on each line.", lines=14, max_lines=14)
        public_figures = gr.Textbox(
            label="Public figures", info="Only these are named from a picture.", lines=14, max_lines=14
        )
    with gr.Row():
        percent = gr.Number(label="Second review (%)", info="The share that a second person decides, blind.")
        minutes = gr.Number(label="Lease (minutes)", info="After this, an abandoned meme comes back.")
        blind = gr.Checkbox(
            label="Blind mode for everyone", info="Hides the model's answer until one is given."
        )
        version = gr.Dropdown(label="Version", info="Choose one to read or reuse it.", filterable=False)
    return [guidelines, reasons, actions, public_figures, percent, minutes, blind], version


def add_policy_panel(service: PolicyService, tab: gr.Tab) -> None:
    """The form is filled with the newest policy version each time `tab` is selected."""

    @display_errors()
    def list_policy_versions(request: gr.Request) -> dict[str, Any]:
        choices = [
            (f"{version}: {author}, {format_local_time(created_at)}", version)
            for version, author, created_at in service.list_versions(get_principal(request))
        ] or [("The defaults", 0)]
        return gr.update(choices=choices, value=choices[0][1])

    @display_errors()
    def show_policy(version: int, request: gr.Request) -> tuple[Any, ...]:
        policy = service.get_policy(get_principal(request), version)
        lists = map("\n".join, (policy.reasons, policy.actions, policy.figures))
        return policy.guidelines, *lists, policy.second_review_percent, policy.lease_minutes, policy.blind

    @display_errors()
    def save_policy(
        guidelines: str,
        reasons: str,
        actions: str,
        public_figures: str,
        second_review_percent: float,
        lease_minutes: float,
        is_blind: bool,
        request: gr.Request,
    ) -> tuple[Any, str]:
        fields = {
            "guidelines": guidelines,
            "reasons": _split_lines(reasons),
            "actions": _split_lines(actions),
            "figures": _split_lines(public_figures),
            "second_review_percent": second_review_percent,
            "lease_minutes": lease_minutes,
            "blind": is_blind,
        }
        try:
            version = service.save_policy(get_principal(request), fields)
        except MemeDeskError as error:
            return gr.skip(), format_failure(error)
        message = f"Saved as version {version}. Open screens pick it up by themselves."
        return list_policy_versions(request), message

    form, version = _add_form()
    button = gr.Button("Save as a new version", variant="primary")
    report = gr.Textbox(label="Result", interactive=False, elem_id="policy-report")
    list_event = tab.select(list_policy_versions, outputs=version, api_visibility="private")
    list_event.success(show_policy, version, form, api_visibility="private")
    version.input(show_policy, version, form, api_visibility="private")
    button.click(save_policy, form, [version, report], api_visibility="private")
