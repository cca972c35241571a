"""Drains a workspace's analysis queue: analyses, explains and stores each meme."""

import logging
from collections.abc import Sequence
from dataclasses import replace

from memedesk.core.analyzer import BATCH_SIZE, Analyzer
from memedesk.core.domain.enums import AnalysisState
from memedesk.core.domain.explanation import EMPTY_EXPLANATION, Explanation
from memedesk.core.domain.meme import Meme, Prediction
from memedesk.core.encoders.embeddings import Embeddings
from memedesk.core.knowledge.conceptnet import STARTER_GRAPH_NAME
from memedesk.core.progress import ProgressCallback
from memedesk.explain import Attributor, explain
from memedesk.jobs.error_isolation import run_with_error_isolation
from memedesk.store.analysis.known_names import load_known_names
from memedesk.store.analysis.queue import AnalysisBatch, AnalysisQueue, SchedulingPolicy
from memedesk.store.analysis.scheduling import UNFINISHED_STATES, schedule_in_order
from memedesk.store.review.policies import load_policy

type _MemeResult = tuple[Prediction, Explanation, Embeddings]


class BatchProcessor:
    """Processes `queue` with `analyzer`. Once ConceptNet is installed, starter-graph results are redone."""

    def __init__(self, analyzer: Analyzer, queue: AnalysisQueue) -> None:
        self.analyzer, self.queue = analyzer, queue
        self.attributor = Attributor(analyzer)
        if analyzer.graph.name != STARTER_GRAPH_NAME:
            queue.requeue_by_graph(STARTER_GRAPH_NAME)

    def _analyze_fully(self, memes: Sequence[Meme]) -> list[_MemeResult]:
        return [
            (analysis.prediction, explain(self.attributor, analysis), analysis.embeddings)
            for analysis in self.analyzer.analyze(memes)
        ]

    def _analyze_provisionally(self, memes: Sequence[Meme]) -> list[_MemeResult]:
        return [
            (analysis.prediction, EMPTY_EXPLANATION, analysis.embeddings)
            for analysis in self.analyzer.analyze_provisionally(memes)
        ]

    def _refresh_analyzer(self) -> None:
        """Load a newly installed ConceptNet and the policy's public figures, which requests use too."""
        analyzer = self.analyzer
        if analyzer.graph.name == STARTER_GRAPH_NAME and analyzer.conceptnet.is_installed():
            analyzer.graph = analyzer.conceptnet.load_graph()
            self.queue.requeue_by_graph(STARTER_GRAPH_NAME)
        analyzer.known = replace(analyzer.known, figures=load_policy(self.queue.workspace).figures)

    def process_batch(self, batch: AnalysisBatch) -> tuple[int, int]:
        """Store each meme's result or error. Returns the counts of full analyses and of failures."""
        analyze = self._analyze_provisionally if batch.is_provisional else self._analyze_fully
        failed_count = 0
        for meme_id, result in zip(batch, run_with_error_isolation(analyze, [*batch.values()]), strict=True):
            if isinstance(result, str):
                logging.getLogger(__name__).warning("Meme %d failed: %s", meme_id, result)
                self.queue.fail_meme(meme_id, result)
                failed_count += 1
            else:
                self.queue.complete_meme(meme_id, *result)
        return 0 if batch.is_provisional else len(batch) - failed_count, failed_count

    def drain_queue(
        self, on_progress: ProgressCallback, schedule: SchedulingPolicy = schedule_in_order
    ) -> tuple[int, int]:
        """Process batches until no meme is unfinished, and return the totals of `process_batch`.

        Memes that another process has leased are waited for, and taken over if their lease expires.
        `on_progress` is called before each batch, and may raise to stop.
        """
        analyzed_total = failed_total = 0
        batch_size = 1  # Doubles up to `BATCH_SIZE`, to minimize the latency of the first verdict.
        while True:
            self._refresh_analyzer()
            if not (unfinished_count := self.queue.count_memes(*UNFINISHED_STATES)):
                return analyzed_total, failed_total
            with self.queue.claim_batch(batch_size, schedule) as batch:
                if batch.is_provisional:
                    provisional_count = self.queue.count_memes(AnalysisState.PROVISIONAL)
                    on_progress("First verdicts", provisional_count, unfinished_count)
                else:
                    processed_count = analyzed_total + failed_total
                    on_progress("Analysing", processed_count, processed_count + unfinished_count)
                    if batch:
                        self.analyzer.known = load_known_names(self.queue.workspace)
                analyzed_count, failed_count = self.process_batch(batch)
            analyzed_total, failed_total = analyzed_total + analyzed_count, failed_total + failed_count
            if batch:  # `claim_batch` sleeps before an empty batch, so this is no busy loop.
                batch_size = min(2 * batch_size, BATCH_SIZE)
