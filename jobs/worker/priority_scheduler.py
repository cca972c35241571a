"""Cooperative CPU scheduling in the worker: inference that a user waits for preempts batch analysis."""

import threading
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from enum import IntEnum
from multiprocessing.sharedctypes import RawValue
from typing import Any


class Priority(IntEnum):
    """A thread blocks while any thread with a higher value runs."""

    BATCH = 0
    SLOW_EXPLANATION = 1
    EXPLANATION = 2
    REQUEST = 3


class WorkerThrottle:
    """Lets the web process pause the worker while it serves the next meme, through shared memory."""

    # Regardless of the number of reviewers, the worker is paused for at most an eighth of the time.
    PAUSE_SECONDS = 0.08
    MIN_INTERVAL_SECONDS = 0.6

    def __init__(self) -> None:
        self._resume_at = RawValue("d")

    def request_pause(self) -> None:
        """Start a pause, unless the previous one ended less than `MIN_INTERVAL_SECONDS` ago."""
        if (now := time.monotonic()) >= self._resume_at.value + self.MIN_INTERVAL_SECONDS:
            self._resume_at.value = now + self.PAUSE_SECONDS

    def wait_until_resumed(self) -> None:
        """Sleep for the remainder of the current pause, if there is one."""
        if (remaining_seconds := self._resume_at.value - time.monotonic()) > 0:
            time.sleep(min(remaining_seconds, self.PAUSE_SECONDS))


class _ThreadState(threading.local):
    priority = Priority.BATCH
    check_cancelled: Callable[[], None] | None = None


class PriorityScheduler:
    """Blocks lower-priority threads between model layers."""

    def __init__(self, throttle: WorkerThrottle) -> None:
        self._throttle = throttle
        self._active_priorities: list[Priority] = []
        self._condition = threading.Condition()
        self._thread_state = _ThreadState()

    @contextmanager
    def run_at_priority(
        self, priority: Priority, check_cancelled: Callable[[], None] | None = None
    ) -> Iterator[None]:
        """Run the calling thread at `priority`. `check_cancelled` runs before each layer and may raise."""
        state = self._thread_state
        state.priority, state.check_cancelled = priority, check_cancelled
        with self._condition:
            self._active_priorities.append(priority)
        try:
            yield
        finally:
            state.priority, state.check_cancelled = Priority.BATCH, None
            with self._condition:
                self._active_priorities.remove(priority)
                self._condition.notify_all()

    def wait_for_priority(self, *_: Any) -> None:
        """Block while the worker is paused or a higher priority is active. A global forward pre-hook."""
        self._throttle.wait_until_resumed()
        if self._active_priorities:
            state = self._thread_state
            with self._condition:
                self._condition.wait_for(
                    lambda: max(self._active_priorities, default=Priority.BATCH) <= state.priority
                )
            if state.check_cancelled:
                state.check_cancelled()
