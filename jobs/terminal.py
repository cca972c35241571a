"""Progress and log lines on standard error."""

import gc
import logging
import os
import sys
import time
import warnings

from memedesk.core.progress import ProgressCallback
from tqdm import tqdm

LOG_INTERVAL_SECONDS = 3


def configure_process() -> None:
    """Configure logging, garbage collection and the model libraries. Call it before importing them."""
    for name, value in {
        # Idle OpenMP threads spin 300,000 times by default, which starves a second analysing process.
        "GOMP_SPINCOUNT": "1000",
        "HF_HUB_DISABLE_PROGRESS_BARS": "1",
        "HF_DEACTIVATE_ASYNC_LOAD": "1",  # Loader threads leave 1.4 GB of freed memory unused.
        "TRANSFORMERS_VERBOSITY": "error",
    }.items():
        os.environ.setdefault(name, value)
    # At the default threshold, the collector repeatedly scans the rows of an export or a large table.
    gc.set_threshold(50_000)
    warnings.filterwarnings("ignore", "`torch.jit.script` is not supported")  # torch_geometric's use of it
    logging.basicConfig(format="%(message)s")
    logging.getLogger("memedesk").setLevel(logging.INFO)


class ThrottledCallback:
    """Forwards a new message or a final count immediately, and other counts once per `interval_seconds`."""

    def __init__(self, on_progress: ProgressCallback, interval_seconds: float) -> None:
        self._on_progress, self._interval_seconds = on_progress, interval_seconds
        self._last_progress, self._next_update_at = ("", 0, 0), 0.0

    def __call__(self, message: str, done: int, total: int) -> None:
        if (progress := (message, done, total)) == self._last_progress:
            return
        if message != self._last_progress[0] or done == total or time.monotonic() >= self._next_update_at:
            self._last_progress, self._next_update_at = progress, time.monotonic() + self._interval_seconds
            self._on_progress(*progress)


def _print_progress(message: str, done: int, total: int) -> None:
    count = f": {done:,}/{total:,} ({done / total:.0%})" if total else f": {done:,}" if done else "…"
    print(message + count, file=sys.stderr, flush=True)


class _ProgressBarCallback:
    def __init__(self) -> None:
        self.bar: tqdm | None = None

    def __call__(self, message: str, done: int, total: int) -> None:
        if self.bar is not None and (self.bar.desc, self.bar.total) != (message, total):
            self.bar = self.bar.close()
        if not total:
            return _print_progress(message, done, total)
        if self.bar is None:
            self.bar = tqdm(desc=message, total=total, initial=done, unit="")
        self.bar.update(done - self.bar.n)
        if done == total:
            self.bar = self.bar.close()


def create_terminal_callback() -> ProgressCallback:
    """Return a callback that draws progress bars on a terminal, and prints periodic lines otherwise."""
    return (
        ThrottledCallback(_ProgressBarCallback(), 0.1)
        if sys.stderr.isatty()
        else ThrottledCallback(_print_progress, LOG_INTERVAL_SECONDS)
    )
