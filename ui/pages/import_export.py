"""The Import/Export tab, in Gradio's stock components."""

from functools import partial
from pathlib import Path
from typing import Any

import gradio as gr
from memedesk.core.domain.enums import Verdict
from memedesk.core.errors import MemeDeskError
from memedesk.jobs.services.import_export import ImportExportService, get_export_file_name
from memedesk.store.reporting.export import ExportScope, Selection
from memedesk.ui.api.downloads import DownloadStore
from memedesk.ui.pages.events import display_errors, format_failure, get_principal
from memedesk.ui.presenters.timestamps import format_local_time

FORMATS_BY_LABEL = {
    "JSON Lines": "jsonl",
    "CSV": "csv",
    "Parquet": "parquet",
    "HarMeme": "harmeme",
    "HVVMemes": "hvvmemes",
    "Hateful Memes": "hateful-memes",
    "Imagefolder": "imagefolder",
    "Label Studio": "label-studio",
}
SELECTIONS_BY_LABEL = {
    "Final labels": "final",
    "Corrected only": "corrected",
    "All memes": "all",
    "Decision history": "history",
}
OWN_SOURCE, DEMO_SOURCE = "own", "demo"
START_DOWNLOAD_SCRIPT = (
    "(href) => { if (href) Object.assign(document.createElement('a'), { href, download: '' }).click(); }"
)


def _add_import_column(service: ImportExportService) -> gr.Textbox:
    @display_errors()
    def import_upload(paths: list[str], request: gr.Request) -> tuple[None, str]:
        try:
            return None, str(service.import_upload(get_principal(request), [*map(Path, paths)]))
        except (MemeDeskError, OSError) as error:
            cause = format_failure(error)
            return None, f"The import stopped: {cause} Importing again adds only what is missing."

    gr.Markdown(
        "### Import\nDrop or paste pictures, a zipped folder, or a manifest (CSV, Excel, JSON Lines, a Label "
        "Studio export…) together with its pictures. They go to the front of **My memes**."
    )
    files = gr.File(label="Memes", file_count="multiple", height=240, elem_id="upload")
    report = gr.Textbox(
        label="Import report", interactive=False, lines=3, max_lines=10, elem_id="import-report"
    )
    upload_event = files.upload(import_upload, files, [files, report], api_visibility="private")
    upload_event.then(None, js="() => { window.dispatchEvent(new Event('memedesk-imported')); }")
    return report


def _add_export_column(service: ImportExportService, downloads: DownloadStore) -> gr.Dropdown:
    @display_errors()
    def export_memes(
        export_format: str, selection: Selection, source: str, label: str, entity: str, request: gr.Request
    ) -> tuple[str, str]:
        principal, batch = get_principal(request), int(source) if source.isdecimal() else None
        verdict = Verdict(label) if label else None
        scope = ExportScope(selection, source == DEMO_SOURCE, batch, verdict, entity or None)
        try:
            url, report = downloads.create_download(
                principal,
                get_export_file_name(f"memedesk-{selection}", export_format),
                partial(service.export_memes, principal, export_format, scope),
            )
        except (MemeDeskError, OSError) as error:
            return f"Nothing was written: {format_failure(error)}", ""
        return report.summary, url

    gr.Markdown("### Export\nA final label is what people decided or, where nobody did, what was imported.")
    export_format = gr.Radio(
        [*FORMATS_BY_LABEL.items()],
        value="jsonl",
        label="Format",
        info="The last five come zipped with their pictures.",
    )
    selection = gr.Radio([*SELECTIONS_BY_LABEL.items()], value="final", label="Rows")
    with gr.Row():
        source = gr.Dropdown([("My memes", OWN_SOURCE)], value=OWN_SOURCE, label="From", filterable=False)
        label = gr.Dropdown([("Any", ""), *Verdict], value="", label="Final label", filterable=False)
        entity = gr.Textbox(label="Entity", placeholder="Any")
    button = gr.Button("Download", variant="primary")
    summary = gr.Textbox(label="Export report", interactive=False, elem_id="export-report")
    url = gr.Textbox(visible="hidden")
    inputs = [export_format, selection, source, label, entity]
    export_event = button.click(export_memes, inputs, [summary, url], api_visibility="private")
    export_event.then(None, url, js=START_DOWNLOAD_SCRIPT)
    return source


def add_import_export_panel(service: ImportExportService, downloads: DownloadStore, tab: gr.Tab) -> None:
    """The export sources are reloaded when `tab` is selected and when the import report changes."""

    @display_errors()
    def list_sources(request: gr.Request) -> dict[str, Any]:
        batches = [
            (f"Batch {batch_id}: {name}, {format_local_time(created_at)}", str(batch_id))
            for batch_id, name, created_at in service.list_batches(get_principal(request))
        ]
        return gr.update(choices=[("My memes", OWN_SOURCE), ("Demo", DEMO_SOURCE), *batches])

    with gr.Row():
        with gr.Column():
            report = _add_import_column(service)
        with gr.Column():
            source = _add_export_column(service, downloads)
    triggers = [tab.select, report.change]
    gr.on(triggers, list_sources, outputs=source, show_progress="hidden", api_visibility="private")
