"""Timing and reporting for the speed benchmarks. SCALE=0.1 shrinks any of them, for a trial."""

import os
import statistics
import sys
import time
from collections.abc import Callable, Sequence
from pathlib import Path
from typing import Any

from memedesk.core import Settings

Metrics = dict[str, Any]

MEMEDESK_EXECUTABLE = str(Path(sys.executable).with_name("memedesk"))
SCALE = float(os.environ.get("SCALE", 1))
# Synthetic inputs and Label Studio's environment are slow to create, so runs share them.
CACHE_DIRECTORY = Settings().cache / "benchmarks"


def scale_count(count: int, minimum: int = 1) -> int:
    return max(minimum, round(count * SCALE))


def time_call[Result](function: Callable[..., Result], *arguments: Any) -> tuple[float, Result]:
    """Return the call's duration in seconds, and its result."""
    start = time.perf_counter()
    result = function(*arguments)
    return time.perf_counter() - start, result


def measure_median_ms(function: Callable[[Any], object], arguments: Sequence[Any]) -> float:
    """Call `function` once with each of `arguments`, and return the median duration."""
    return 1000 * statistics.median(time_call(function, argument)[0] for argument in arguments)


def compute_p95(values: Sequence[float]) -> float:
    return statistics.quantiles(values, n=20, method="inclusive")[-1]


def round_metrics(metrics: Metrics) -> Metrics:
    return {name: round(value, 2) if isinstance(value, float) else value for name, value in metrics.items()}


def log_metrics(stage: str, metrics: Metrics) -> Metrics:
    """Print `metrics` to stderr and return them, so that an interrupted run leaves partial results."""
    print(stage, round_metrics(metrics), file=sys.stderr, flush=True)
    return metrics
