"""Latency from a key press until the next meme is painted, against Label Studio. The last line is JSON."""

import json
import shutil
import statistics
from collections.abc import Callable, Sequence
from pathlib import Path
from tempfile import TemporaryDirectory

from memedesk.core.domain.enums import AnalysisState
from memedesk.jobs.importing import import_paths
from memedesk.jobs.progress_reporter import ANALYSIS_TASK
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.scheduling import MAX_SMALL_IMPORT_SIZE, UNFINISHED_STATES
from memedesk.store.analysis.task_status import list_task_statuses
from memedesk.store.review.queue import ReviewQueue, count_queued_memes
from memedesk.store.workspace import Workspace
from playwright.sync_api import Page
from support.browser import DECISION_COUNT, THINK_TIME_MS, launch_chromium, run_memedesk, time_next_meme
from support.label_studio import get_cached_data_directory, run_label_studio
from support.synthetic_data import (
    IMAGE_DIRECTORY,
    ROW_COUNT,
    add_upcoming_analyses,
    generate_rows,
    get_cached_workspace,
    write_manifest,
)
from support.timing import Metrics, compute_p95, log_metrics, round_metrics

LARGE_IMPORT_SIZE = 2 * MAX_SMALL_IMPORT_SIZE
GET_LABEL_STUDIO_MEME_JS = """() => {
    const findElement = (selector) => document.querySelector(".lsf-main-view " + selector);
    const text = findElement(".htx-highlight")?.parentElement.textContent;
    return { key: findElement("input:checked") && text, image: findElement("img[alt=image]") };
}"""
OBSERVE_GRAPH_JS = """network.on("stabilizationIterationsDone", () => requestAnimationFrame(() =>
    setTimeout(() => (window.renderedAt = performance.timeOrigin + performance.now()))
)) && null"""


def summarize_latencies(name: str, latencies_ms: Sequence[float]) -> Metrics:
    metrics = {f"{name}_ms": statistics.median(latencies_ms), f"{name}_p95_ms": compute_p95(latencies_ms)}
    return log_metrics(name, metrics)


def wait_until(page: Page, condition: Callable[[], object]) -> None:
    while not condition():
        page.wait_for_timeout(500)


def is_worker_busy(workspace: Workspace) -> bool:
    return any(task.name == ANALYSIS_TASK and not task.failed for task in list_task_statuses(workspace))


def measure_label_studio(directory: Path) -> Metrics:
    shutil.copytree(get_cached_data_directory(ROW_COUNT), directory)
    with run_label_studio(directory) as server, launch_chromium() as page:
        cookies = server.client.cookies.items()
        page.context.add_cookies(
            [{"name": name, "value": value, "url": server.url} for name, value in cookies]
        )
        page.goto(f"{server.url}/projects/1/data?labeling=1")
        page.wait_for_function(f"({GET_LABEL_STUDIO_MEME_JS})().key")
        page.wait_for_timeout(3 * THINK_TIME_MS)
        latencies_ms = [
            time_next_meme(page, GET_LABEL_STUDIO_MEME_JS, "Control+Enter")[0]
            for _ in range(1 + DECISION_COUNT)
        ]
    return summarize_latencies("label_studio", latencies_ms[1:])


def measure_with_idle_worker(page: Page, workspace: Workspace) -> Metrics:
    """Time the next meme, and from there its subgraph, after one warm-up decision."""
    wait_until(page, lambda: not is_worker_busy(workspace))
    graph_frame = next(frame for frame in page.frames if frame.url.endswith("/desk/graph"))
    graph_frame.evaluate(OBSERVE_GRAPH_JS)
    time_next_meme(page)
    meme_latencies_ms, graph_latencies_ms = [], []
    for _ in range(DECISION_COUNT):
        latency_ms, painted_at = time_next_meme(page)
        meme_latencies_ms.append(latency_ms)
        rendered_at = graph_frame.wait_for_function(f"window.renderedAt > {painted_at} && renderedAt")
        graph_latencies_ms.append(rendered_at.json_value() - painted_at)
    return summarize_latencies("next", meme_latencies_ms) | summarize_latencies("graph", graph_latencies_ms)


def measure_with_busy_worker(page: Page, workspace: Workspace) -> Metrics:
    """Time the next meme while the worker analyses a large import."""
    queue = AnalysisQueue(workspace)
    rows = (row | {"id": f"new {row['id']}"} for row in generate_rows(LARGE_IMPORT_SIZE))
    import_paths(workspace, [write_manifest(workspace.directory / "new.jsonl", rows)], IMAGE_DIRECTORY)
    wait_until(page, lambda: queue.count_memes(AnalysisState.RUNNING))
    latencies_ms = [time_next_meme(page)[0] for _ in range(DECISION_COUNT)]
    assert is_worker_busy(workspace) and queue.count_memes(*UNFINISHED_STATES)
    assert not queue.count_memes(AnalysisState.FAILED)
    return summarize_latencies("busy", latencies_ms)


def measure_memedesk(directory: Path) -> Metrics:
    workspace = Workspace(shutil.copytree(get_cached_workspace(ROW_COUNT), directory))
    initial_queue_size = count_queued_memes(workspace, "", ReviewQueue())
    add_upcoming_analyses(workspace, 2 * DECISION_COUNT + 2)
    with run_memedesk(directory) as (url, _), launch_chromium() as page:
        page.goto(url)
        page.wait_for_selector("#card[aria-busy=false]")
        metrics = measure_with_idle_worker(page, workspace) | measure_with_busy_worker(page, workspace)
    expected_queue_size = initial_queue_size + LARGE_IMPORT_SIZE - (1 + 2 * DECISION_COUNT)
    assert count_queued_memes(workspace, "", ReviewQueue()) == expected_queue_size
    return metrics


def main() -> None:
    with TemporaryDirectory() as directory:
        metrics = measure_label_studio(Path(directory, "label-studio"))
        metrics |= measure_memedesk(Path(directory, "memedesk"))
    speedups = {
        "speedup": metrics["label_studio_ms"] / metrics["next_ms"],
        "speedup_p95": metrics["label_studio_p95_ms"] / metrics["next_p95_ms"],
        "speedup_busy": metrics["label_studio_ms"] / metrics["busy_ms"],
    }
    print(json.dumps(round_metrics({"rows": ROW_COUNT} | metrics | speedups)))


if __name__ == "__main__":
    main()
