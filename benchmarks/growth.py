"""Times the operations on duplicates at two sizes ten times apart. Linear growth gives a ratio of 10."""

import json
from collections.abc import Callable
from pathlib import Path
from tempfile import TemporaryDirectory
from typing import Any

import numpy as np
from memedesk.core.domain.enums import DecisionKind, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.duplicate_grouping import group_duplicates
from memedesk.store.review.decisions import DecisionRequest, record_decision
from memedesk.store.workspace import Workspace
from PIL import Image
from support.timing import log_metrics, round_metrics, scale_count, time_call


def write_noise_image(directory: Path, seed: int) -> str:
    pixels = np.random.default_rng(seed).integers(256, size=(32, 32, 3), dtype=np.uint8)
    Image.fromarray(pixels).save(path := directory / f"{seed}.png")
    return path.name


def import_rows(workspace: Workspace, directory: Path, rows: list[dict[str, Any]]) -> None:
    manifest = directory / "memes.jsonl"
    manifest.write_text("".join(json.dumps(row | {"text": "one text"}) + "\n" for row in rows))
    report = import_paths(workspace, [manifest])
    if report.added_count + report.matched_count != len(rows):
        raise RuntimeError(str(report))


def import_one_image(workspace: Workspace, directory: Path, id_count: int) -> None:
    image_name = write_noise_image(directory, 0)
    import_rows(workspace, directory, [{"id": f"m{index}", "image": image_name} for index in range(id_count)])


def time_reimport(workspace: Workspace, directory: Path, size: int) -> float:
    import_one_image(workspace, directory, size)
    return time_call(import_one_image, workspace, directory, size)[0]


def time_grouping(workspace: Workspace, directory: Path, size: int) -> float:
    import_rows(workspace, directory, [{"image": write_noise_image(directory, seed)} for seed in range(size)])
    return time_call(group_duplicates, workspace)[0]


def time_decision(workspace: Workspace, directory: Path, size: int) -> float:
    import_one_image(workspace, directory, size + 1)
    group_duplicates(workspace)
    request = DecisionRequest(
        "token", 1, DecisionKind.DECIDE, Labels(Verdict.HARMFUL), duplicate_ids=tuple(range(2, size + 2))
    )
    seconds, covered_count = time_call(record_decision, workspace, "reviewer", request)
    if covered_count != size:
        raise RuntimeError(f"The decision covered {covered_count} of {size} duplicates.")
    return seconds


def measure_growth(time_case: Callable[[Workspace, Path, int], float], small_size: int) -> dict[str, Any]:
    sizes, seconds = [small_size, 10 * small_size], []
    for size in sizes:
        with TemporaryDirectory() as directory:
            seconds.append(time_case(Workspace(Path(directory, "workspace")), Path(directory), size))
    small, large = seconds
    metrics = {"sizes": sizes, "small_seconds": small, "large_seconds": large, "ratio": large / small}
    return round_metrics(log_metrics(time_case.__name__, metrics))


if __name__ == "__main__":
    cases = {
        "reimport": (time_reimport, 500),
        "grouping": (time_grouping, 300),
        "decision": (time_decision, 500),
    }
    print(json.dumps({name: measure_growth(case, scale_count(size)) for name, (case, size) in cases.items()}))
