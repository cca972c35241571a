from helpers import build_fake_analysis, write_image, write_jsonl
from memedesk.core import Settings
from memedesk.jobs.importing import import_paths
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.workspace import Workspace


def test_drain_queue_waits_for_memes_leased_by_another_queue(workspace, tiny_weights, tmp_path, monkeypatch):
    from memedesk.core import Analyzer
    from memedesk.jobs.worker import batch_processor

    rows = [
        {
            "image": write_image(tmp_path / f"{color}.png", color).name,
            "text": color,
            "caption": "A square.",
        }
        for color in ("red", "blue")
    ]
    import_paths(workspace, [write_jsonl(tmp_path / "m.jsonl", rows)])
    monkeypatch.setattr("memedesk.store.analysis.queue.LEASE_POLL_SECONDS", 0)
    processor = batch_processor.BatchProcessor(
        Analyzer(Settings(weights=tiny_weights)), AnalysisQueue(workspace)
    )
    other_queue, updates = AnalysisQueue(Workspace(workspace.directory)), []
    with other_queue.claim_batch(1) as leased_batch:

        def complete_leased_meme_on_third_update(message, done, total):
            updates.append((done, total))
            if len(updates) == 3:
                other_queue.complete_meme(*leased_batch, *build_fake_analysis(graph="another graph"))

        assert processor.drain_queue(complete_leased_meme_on_third_update) == (1, 0)
    assert updates == [(0, 2), (1, 2), (1, 2)]
