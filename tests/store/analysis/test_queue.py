import sys

import pytest
from helpers import complete_pending_analyses
from memedesk.core.domain.enums import AnalysisState
from memedesk.store.analysis.queue import AnalysisQueue


def test_clean_shutdown_counts_no_attempt(three_memes):
    analysis_queue = AnalysisQueue(three_memes)
    for _ in range(5):
        with pytest.raises(SystemExit), analysis_queue.claim_batch(8):
            sys.exit()
    assert analysis_queue.count_memes(AnalysisState.PENDING) == 3


def test_reanalysis_reuses_the_text_and_caption(three_memes):
    complete_pending_analyses(three_memes)
    analysis_queue = AnalysisQueue(three_memes)
    assert analysis_queue.requeue_by_graph("starter graph") == 3
    with analysis_queue.claim_batch(1) as batch:
        assert (batch[1].text, batch[1].caption, batch[1].captioner) == (
            "snails ate it",
            "a snail",
            "a captioner",
        )
    complete_pending_analyses(three_memes, graph="ConceptNet")
    complete_pending_analyses(three_memes, graph="ConceptNet")
    assert (
        analysis_queue.requeue_by_graph("starter graph"),
        analysis_queue.count_memes(AnalysisState.DONE),
    ) == (0, 3)
