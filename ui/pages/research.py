"""The Memes, Failures and Models tabs. Their modules are in assets/web/research."""

from pathlib import Path

import gradio as gr
from memedesk.core.domain.enums import AccountRole
from memedesk.jobs.services.model_jobs import BackgroundJobService
from memedesk.ui.pages.assets import RESEARCH_MODULE, build_import_expression
from memedesk.ui.pages.events import add_role_tab, display_errors, get_principal
from memedesk.ui.presenters.web_assets import read_web_files


def _add_panel(markup_path: str, controller_name: str) -> None:
    """`controller_name` is an export of RESEARCH_MODULE. The script runs when the tab is first opened."""
    script = (
        f"{build_import_expression(RESEARCH_MODULE)}"
        f".then(({{ mountPanel, {controller_name} }}) => mountPanel(element, {controller_name}));"
    )
    gr.HTML(html_template=read_web_files(markup_path), js_on_load=script, apply_default_css=False)


def add_research_tabs(page: gr.Blocks, job_service: BackgroundJobService) -> None:
    """Adds the three tabs to `page`, for researchers and leads."""

    @display_errors()
    def upload_version(path: str, request: gr.Request) -> None:
        job_service.start_version_import(get_principal(request), Path(path))

    with add_role_tab(AccountRole.RESEARCHER, "Memes", page):
        _add_panel("research/memes.html", "memesPanel")
    with add_role_tab(AccountRole.RESEARCHER, "Failures", page):
        _add_panel("research/failures/failures.html", "failuresPanel")
    with add_role_tab(AccountRole.RESEARCHER, "Models", page):
        _add_panel("research/models.html", "modelsPanel")
        # This component is hidden. The panel's import button clicks it to open the file dialog.
        upload = gr.UploadButton(file_types=[".zip"], elem_id="version-upload")
        upload.upload(upload_version, upload, api_visibility="private")
