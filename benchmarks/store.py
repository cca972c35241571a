"""Import, export and search against Label Studio, and at ten times the size. The last line is JSON."""

import json
import shutil
import statistics
import subprocess
from functools import partial
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import httpx
import psutil
from memedesk.store.search.engine import PAGE_SIZE
from memedesk.store.workspace import Workspace
from playwright.sync_api import Page
from support.browser import (
    DECISION_COUNT,
    MISSING_WEIGHTS_SELECTOR,
    RESEARCH_VIEW_SELECTORS,
    THINK_TIME_MS,
    launch_chromium,
    run_memedesk,
    time_next_meme,
    time_view_load,
)
from support.label_studio import get_cached_data_directory, run_label_studio, serialize_tasks
from support.synthetic_data import (
    IMAGE_COUNT,
    IMAGE_DIRECTORY,
    ROW_COUNT,
    add_upcoming_analyses,
    disable_models,
    generate_rows,
    get_cached_workspace,
    get_vocabulary,
    write_manifest,
)
from support.timing import (
    MEMEDESK_EXECUTABLE,
    Metrics,
    log_metrics,
    measure_median_ms,
    round_metrics,
    time_call,
)

# Their document frequencies range from 80% to 0.1%.
QUERY_WORDS = [get_vocabulary()[2**power - 1] for power in range(12)]
GRADIO_TAB_SELECTORS = {
    "Import/Export": "#export-report",
    "Team": "#throughput :text-is('Whole team')",
    "Guidelines": "#policy-report",
    "Quarantine": "#quarantine-report",
}


def time_command(*arguments: str | Path) -> float:
    """Return the seconds from the start of a `memedesk` command to its exit."""
    return time_call(
        partial(subprocess.run, [MEMEDESK_EXECUTABLE, *arguments], check=True, capture_output=True)
    )[0]


def measure_label_studio(directory: Path) -> Metrics:
    with run_label_studio(shutil.copytree(get_cached_data_directory(0), directory)) as server:
        import_seconds, imported_count = time_call(server.import_tasks, serialize_tasks(ROW_COUNT))
        search_ms = measure_median_ms(lambda word: server.count_matching_tasks(word, PAGE_SIZE), QUERY_WORDS)
        export_seconds, exported_json = time_call(server.export_tasks)
    assert imported_count == len(json.loads(exported_json)) == ROW_COUNT
    return log_metrics(
        "Label Studio", {"import_s": import_seconds, "export_s": export_seconds, "search_ms": search_ms}
    )


def time_import(temporary_directory: Path, row_count: int) -> float:
    manifest = write_manifest(temporary_directory / "memes.jsonl", generate_rows(row_count))
    with TemporaryDirectory(dir=temporary_directory) as workspace:
        return time_command("import", manifest, "--images", IMAGE_DIRECTORY, "--workspace", workspace)


def time_searches(url: str) -> Metrics:
    with httpx.Client(base_url=url.partition("?")[0], timeout=300, trust_env=False) as client:
        client.get(url)  # Exchanges the launch token for a cookie.

        def search_memes(meme_filter: dict[str, Any]) -> None:
            assert client.post("/desk/memes/search", json={"filter": meme_filter}).json()["memes"]

        return {
            "search_ms": measure_median_ms(search_memes, [{"query": word} for word in QUERY_WORDS]),
            "first_similar_ms": measure_median_ms(search_memes, [{"like": 1}]),
            "similar_ms": measure_median_ms(search_memes, [{"like": meme_id} for meme_id in range(2, 14)]),
        }


def time_pages(page: Page) -> Metrics:
    page.reload(wait_until="commit")
    rendered_at = page.wait_for_function("document.querySelector('#entities li') && performance.now()")
    load_times_ms = {"Review": round(rendered_at.json_value())}
    load_times_ms |= {
        name: time_view_load(page, name, selector)
        for name, selector in (RESEARCH_VIEW_SELECTORS | GRADIO_TAB_SELECTORS).items()
    }
    return {"slowest_page_ms": max(load_times_ms.values()), "page_ms": load_times_ms}


def measure_server(directory: Path, includes_pages: bool) -> Metrics:
    workspace, decision_count = Workspace(directory), DECISION_COUNT // 2
    add_upcoming_analyses(workspace, decision_count + 2)
    with run_memedesk(directory) as (url, server_pid), launch_chromium() as page:
        page.goto(url)
        page.wait_for_selector(MISSING_WEIGHTS_SELECTOR)
        page.wait_for_timeout(THINK_TIME_MS)
        metrics = time_searches(url)
        metrics["next_ms"] = statistics.median(time_next_meme(page)[0] for _ in range(decision_count))
        metrics |= time_pages(page) if includes_pages else {}
        return metrics | {"web_gb": psutil.Process(server_pid).memory_info().rss / 2**30}


def measure_memedesk(temporary_directory: Path, row_count: int) -> Metrics:
    directory = get_cached_workspace(row_count)
    metrics = {"rows": row_count, "import_s": time_import(temporary_directory, row_count)}
    for file_format in ("jsonl", "csv", "parquet") if row_count == ROW_COUNT else ("jsonl",):
        output_path = temporary_directory / f"labels.{file_format}"
        metrics[f"export_{file_format}_s"] = time_command(
            "export", "--workspace", directory, "--out", output_path
        )
    return round_metrics(
        log_metrics("MemeDesk", metrics | measure_server(directory, includes_pages=row_count == ROW_COUNT))
    )


def main() -> None:
    with TemporaryDirectory() as directory_name:
        disable_models(temporary_directory := Path(directory_name))
        baseline = measure_label_studio(temporary_directory / "label-studio")
        metrics = measure_memedesk(temporary_directory, ROW_COUNT)
        large_metrics = measure_memedesk(temporary_directory, 10 * ROW_COUNT)
        metrics["import_pictures_s"] = round(time_import(temporary_directory, IMAGE_COUNT), 2)
    speedups = {
        "speedup_import": baseline["import_s"] / metrics["import_s"],
        "speedup_export": baseline["export_s"] / metrics["export_jsonl_s"],
        "speedup_search": baseline["search_ms"] / metrics["search_ms"],
    }
    print(
        json.dumps(
            round_metrics(speedups)
            | metrics
            | {"large": large_metrics, "label_studio": round_metrics(baseline)}
        )
    )


if __name__ == "__main__":
    main()
