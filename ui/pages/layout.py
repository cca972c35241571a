"""The Gradio page: its tabs, head and style sheet."""

import gradio as gr
from gradio.themes import Default
from memedesk.core.domain.enums import AccountRole
from memedesk.core.domain.meme import INTENSITIES, MAX_NAME_LENGTH, ROLES, TARGETS
from memedesk.explain.methods import METHODS
from memedesk.explain.summary import REGIONS
from memedesk.jobs.services.container import Services
from memedesk.store.review.decisions import MAX_NOTE_LENGTH
from memedesk.store.search.engine import PAGE_SIZE
from memedesk.ui.api.downloads import DownloadStore
from memedesk.ui.pages.assets import (
    RESEARCH_MODULE,
    REVIEW_MODULE,
    build_import_expression,
    build_preload_links,
)
from memedesk.ui.pages.events import add_role_tab
from memedesk.ui.pages.import_export import FORMATS_BY_LABEL, add_import_export_panel
from memedesk.ui.pages.policy import add_policy_panel
from memedesk.ui.pages.quarantine import add_quarantine_panel
from memedesk.ui.pages.research import add_research_tabs
from memedesk.ui.pages.team_metrics import add_team_metrics_panel
from memedesk.ui.presenters.web_assets import REVIEW_STYLE_SHEETS, encode_script_json, read_web_files

# Several of Gradio's default colours do not meet WCAG AA.
THEME = Default(primary_hue="indigo", font=["system-ui", "sans-serif"], font_mono=["monospace"]).set(
    block_info_text_color="*body_text_color",
    body_text_color_subdued="*neutral_600",
    input_placeholder_color="*neutral_500",
    input_placeholder_color_dark="*neutral_400",
    button_primary_background_fill="*primary_600",
)
REVIEW_MARKUP_FILES = (
    "research/inspector.html",
    "review/review.html",
    "review/dialogs/dialogs.html",
    "review/dialogs/what-if.html",
)


def build_style_sheet() -> str:
    """Returns the CSS of the review screen and the research tabs."""
    return read_web_files(*REVIEW_STYLE_SHEETS, "research/research.css")


def build_head(is_demo: bool) -> str:
    """Returns the HTML for the page's head: the icon, the constants of lib/options.js, and preload links."""
    options = {
        "defaultQueue": "demo" if is_demo else "own",
        "roles": ROLES,
        "intensities": INTENSITIES,
        "targets": TARGETS,
        "maxNameLength": MAX_NAME_LENGTH,
        "maxNoteLength": MAX_NOTE_LENGTH,
        "attributionMethods": METHODS,
        "regions": REGIONS,
        "exportFormats": FORMATS_BY_LABEL,
        "pageSize": PAGE_SIZE,
    }
    return (
        '<link rel="icon" href="favicon.ico">'  # The default URL ignores a subpath.
        f'<script type="application/json" id="memedesk-options">{encode_script_json(options)}</script>'
        f"{build_preload_links(REVIEW_MODULE)}"
    )


def _add_review_screen() -> None:
    # The research modules load after the first meme, so they delay neither it nor their own tabs.
    script = (
        f"{build_import_expression(REVIEW_MODULE)}.then((review) => review.startReviewScreen())"
        f".then(() => {build_import_expression(RESEARCH_MODULE)});"
    )
    markup = f'<div id="review-screen">{read_web_files(*REVIEW_MARKUP_FILES)}</div>'
    gr.HTML(html_template=markup, js_on_load=script, apply_default_css=False)


def build_page(services: Services, downloads: DownloadStore) -> gr.Blocks:
    """Returns the page with all of its tabs."""
    with gr.Blocks(title="MemeDesk", fill_width=True, analytics_enabled=False) as page, gr.Tabs():
        with gr.Tab("Review"):
            _add_review_screen()
        add_research_tabs(page, services.model_jobs)
        with add_role_tab(AccountRole.RESEARCHER, "Import/Export", page) as tab:
            add_import_export_panel(services.import_export, downloads, tab)
        with add_role_tab(AccountRole.RESEARCHER, "Team", page) as team, gr.Tabs():
            with gr.Tab("Figures") as tab:
                add_team_metrics_panel(services.team_metrics, [team, tab])
            with add_role_tab(AccountRole.LEAD, "Guidelines", page) as tab:
                add_policy_panel(services.policy, tab)
            with add_role_tab(AccountRole.LEAD, "Quarantine", page) as tab:
                add_quarantine_panel(services.quarantine, tab)
    return page
