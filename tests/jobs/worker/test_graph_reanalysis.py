import pytest
from helpers import write_image, write_jsonl
from memedesk.core import Settings
from memedesk.core.knowledge.conceptnet import STARTER_GRAPH_NAME, ConceptNet
from memedesk.core.progress import ignore_progress
from memedesk.jobs.importing import import_paths
from memedesk.jobs.worker.batch_processor import BatchProcessor
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.review.items import load_review_item

pytestmark = pytest.mark.models


def test_memes_are_reanalysed_once_conceptnet_is_installed(analyzer, workspace, tmp_path, monkeypatch):
    conceptnet = ConceptNet(Settings(cache=tmp_path / "cache"))
    monkeypatch.setattr(analyzer, "conceptnet", conceptnet)
    monkeypatch.setattr(analyzer, "graph", conceptnet.load_graph())
    rows = [
        {"image": str(write_image(tmp_path / f"{name}.png", name)), "text": "cat", "caption": "A cat."}
        for name in ("red", "blue")
    ]
    import_paths(workspace, [write_jsonl(tmp_path / "m.jsonl", rows)])
    workspace.media.get_path(load_review_item(workspace, "tester", 2).image.name).unlink()
    processor = BatchProcessor(analyzer, AnalysisQueue(workspace))
    assert processor.drain_queue(ignore_progress) == (1, 1)
    assert load_review_item(workspace, "tester", 1).stored_prediction.prediction.graph == STARTER_GRAPH_NAME
    assert "cannot be read" in load_review_item(workspace, "tester", 2).error
    conceptnet.install()
    assert processor.drain_queue(ignore_progress) == (1, 0)
    assert load_review_item(workspace, "tester", 1).stored_prediction.prediction.graph == conceptnet.name
