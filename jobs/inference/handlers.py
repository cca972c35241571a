"""Computes the response to each inference request, in the worker."""

import threading
import time
from concurrent.futures import Future, ThreadPoolExecutor
from dataclasses import dataclass, field
from functools import lru_cache

from memedesk.core.analyzer import Analysis
from memedesk.core.domain.explanation import Explanation
from memedesk.core.domain.meme import Meme
from memedesk.explain import Attributor, explain, what_if
from memedesk.explain.methods import DEFAULT_METHOD
from memedesk.jobs.inference.errors import ModelMismatchError
from memedesk.jobs.inference.messages import (
    EmbedQueryRequest,
    EmbedQueryResponse,
    ExplanationProgress,
    ExplanationRequest,
    PollExplanationRequest,
    PollExplanationResponse,
    PredictionContext,
    PredictRolesRequest,
    PredictRolesResponse,
    Request,
    Response,
    WhatIfRequest,
    WhatIfResponse,
)
from memedesk.jobs.worker.priority_scheduler import Priority, PriorityScheduler
from memedesk.store.media import MediaStore

MAX_CACHED_RESULTS = 64
MAX_CACHED_ANALYSES = 4
ABANDON_TIMEOUT_SECONDS = 3


class _AbandonedError(Exception):
    """No client has polled the explanation for `ABANDON_TIMEOUT_SECONDS`."""


@dataclass
class _ExplanationTask:
    future: Future[Explanation] = field(init=False)
    progress: ExplanationProgress = field(default_factory=ExplanationProgress)
    polled_at: float = field(default_factory=time.monotonic)

    def record_progress(self, message: str, done: int, total: int) -> None:
        """A `ProgressCallback` that keeps `done` and `total` for polling, and discards `message`."""
        self.progress = ExplanationProgress(done, total)

    def raise_if_abandoned(self) -> None:
        """Raise `_AbandonedError` if the last poll is more than `ABANDON_TIMEOUT_SECONDS` old."""
        if time.monotonic() - self.polled_at > ABANDON_TIMEOUT_SECONDS:
            raise _AbandonedError


class InferenceHandlers:
    """One thread-safe handler per request type.

    An explanation takes seconds, so it runs in a background thread and the client polls it.
    """

    def __init__(self, attributor: Attributor, media: MediaStore, scheduler: PriorityScheduler) -> None:
        self._attributor, self._analyzer = attributor, attributor.analyzer
        self._media, self._scheduler = media, scheduler
        self._executors = {
            priority: ThreadPoolExecutor(1) for priority in (Priority.EXPLANATION, Priority.SLOW_EXPLANATION)
        }
        self._tasks: dict[ExplanationRequest, _ExplanationTask] = {}  # least recently polled first
        self._tasks_lock = threading.Lock()
        self._get_analysis = lru_cache(MAX_CACHED_ANALYSES)(self._compute_analysis)

    def handle_request(self, request: Request) -> Response:
        """Return the response to `request`, computed at the highest priority.

        Raises:
            ModelMismatchError: The prediction to explain came from other weights or another graph.
        """
        with self._scheduler.run_at_priority(Priority.REQUEST):
            match request:
                case PredictRolesRequest():
                    return PredictRolesResponse(
                        entities=self._analyzer.predict_roles(self._build_meme(request))
                    )
                case EmbedQueryRequest():
                    return self._embed_query(request.text)
                case WhatIfRequest():
                    return self._run_what_if(request)
                case PollExplanationRequest():
                    return self._poll_explanation(request.explanation)

    def _build_meme(self, inputs: PredictionContext | PredictRolesRequest) -> Meme:
        return Meme(self._media.get_path(inputs.image_file), inputs.text, inputs.caption, inputs.entities)

    def _compute_analysis(self, context: PredictionContext, graph_name: str) -> Analysis:
        """`graph_name` is only a cache key: the analyzer's graph changes when ConceptNet is installed."""
        return self._analyzer.analyze([self._build_meme(context)])[0]

    def _is_current(self, context: PredictionContext) -> bool:
        return (context.model, context.graph) == (self._analyzer.version, self._analyzer.graph.name)

    def _embed_query(self, text: str) -> EmbedQueryResponse:
        encoder, embedding = self._analyzer.embed_query(text)
        return EmbedQueryResponse(encoder=encoder, embedding=embedding.tolist())

    def _run_what_if(self, request: WhatIfRequest) -> WhatIfResponse:
        before = None
        if not self._is_current(request.context):
            before = self._get_analysis(request.context, self._analyzer.graph.name).prediction
        after = what_if(self._analyzer, self._build_meme(request.context), request.change)
        return WhatIfResponse(before=before, after=after)

    def _poll_explanation(self, request: ExplanationRequest) -> PollExplanationResponse:
        if not self._is_current(request.context):
            raise ModelMismatchError(
                "Other weights or another graph made this prediction, so it cannot be explained further."
            )
        with self._tasks_lock:
            task = self._tasks.pop(request, None) or self._start_explanation(request)
            task.polled_at = time.monotonic()
            if task.future.done() and (error := task.future.exception()):
                if not isinstance(error, _AbandonedError):
                    raise error
                task = self._start_explanation(request)
            self._tasks[request] = task
            if len(self._tasks) > MAX_CACHED_RESULTS:
                del self._tasks[next(iter(self._tasks))]
        explanation = task.future.result() if task.future.done() else None
        return PollExplanationResponse(explanation=explanation, progress=task.progress)

    def _start_explanation(self, request: ExplanationRequest) -> _ExplanationTask:
        task = _ExplanationTask()
        priority = Priority.EXPLANATION if request.method == DEFAULT_METHOD else Priority.SLOW_EXPLANATION

        def compute_explanation() -> Explanation:
            with self._scheduler.run_at_priority(priority, task.raise_if_abandoned):
                analysis = self._get_analysis(request.context, request.context.graph)
                return explain(
                    self._attributor, analysis, request.entity, request.method, task.record_progress
                )

        task.future = self._executors[priority].submit(compute_explanation)
        return task
