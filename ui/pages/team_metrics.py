"""The Team tab's metrics."""

from typing import Any

import gradio as gr
from memedesk.jobs.services.team.metrics import TeamMetricsService
from memedesk.store.reporting.team_metrics import Agreement, Throughput
from memedesk.ui.pages.events import display_errors, get_principal

DAY_COUNTS_BY_LABEL = {"Last 24 hours": 1, "Last 7 days": 7, "Last 30 days": 30, "All time": 0}
AGREEMENT_HEADERS = ["Field", "Judged twice", "Same answer", "Krippendorff's alpha"]
THROUGHPUT_HEADERS = [
    "Reviewer",
    "Decisions",
    "Copies covered",
    "Median seconds",
    "With the model on screen",
    "Verdict overruled",
    "Anything overruled",
]
UNDEFINED = "–"


def _format_percent(count: int, total: int) -> str:
    return f"{count / total:.0%}" if total else UNDEFINED


def _format_agreement(row: Agreement) -> list[Any]:
    alpha = UNDEFINED if row.alpha is None else f"{row.alpha:.2f}"
    return [row.field, row.units, _format_percent(row.alike, row.units), alpha]


def _format_throughput(row: Throughput) -> list[Any]:
    return [
        row.reviewer or "Whole team",
        row.decisions,
        row.copies,
        UNDEFINED if row.median_seconds is None else f"{row.median_seconds:.1f}",
        row.model_seen,
        _format_percent(row.verdict_overruled, row.model_seen),
        _format_percent(row.anything_overruled, row.model_seen),
    ]


def add_team_metrics_panel(service: TeamMetricsService, tabs: list[gr.Tab]) -> None:
    """The metrics are recomputed when any of `tabs` is selected, or the period or queue changes."""

    @display_errors()
    def compute_metrics(day_count: int, is_demo: bool, request: gr.Request) -> tuple[list[Any], list[Any]]:
        metrics = service.compute_metrics(get_principal(request), day_count, is_demo)
        return (
            [*map(_format_throughput, metrics.throughput)],
            [*map(_format_agreement, metrics.agreement)],
        )

    with gr.Row():
        period = gr.Radio([*DAY_COUNTS_BY_LABEL.items()], value=7, label="Period", scale=3)
        queue = gr.Radio([("My memes", False), ("Demo", True)], value=False, label="Queue")
    gr.Markdown("### Throughput, and how often people overrule the model")
    throughput = gr.Dataframe(
        headers=THROUGHPUT_HEADERS, interactive=False, max_height=300, elem_id="throughput"
    )
    gr.Markdown(
        "### Agreement\nBetween people who had not seen each other's answers. "
        "It fills once a lead sends a share of the memes to a second reviewer."
    )
    agreement = gr.Dataframe(headers=AGREEMENT_HEADERS, interactive=False, elem_id="agreement")
    triggers = [*(tab.select for tab in tabs), period.input, queue.input]
    gr.on(triggers, compute_metrics, [period, queue], [throughput, agreement], api_visibility="private")
