import pytest
from helpers import (
    build_fake_analysis,
    build_provisional_analysis,
    get_queue_order,
    store_analysis,
    submit_decision,
    write_image,
    write_jsonl,
)
from memedesk.core.domain.meme import Labels
from memedesk.jobs.importing import import_paths, import_upload
from memedesk.store.analysis.queue import AnalysisQueue
from memedesk.store.analysis.scheduling import LOOKAHEAD_COUNT, MAX_SMALL_IMPORT_SIZE, schedule_for_reviewers
from memedesk.store.memes.corrections import record_correction
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.reporting.team_metrics import compute_throughput
from memedesk.store.review import claims
from memedesk.store.review.items import load_review_item

LARGE_IMPORT_SIZE = 4 * MAX_SMALL_IMPORT_SIZE


@pytest.fixture
def write_import_files(tmp_path):
    def write(count, prefix="m"):
        rows = [
            {
                "id": f"{prefix}{index}",
                "image": "a.png",
                "text": "hi",
                "entities": ["cat"],
                "flag_reason": index // 100,
            }
            for index in range(1, count + 1)
        ]
        return [write_jsonl(tmp_path / "m.jsonl", rows), write_image(tmp_path / "a.png")]

    return write


@pytest.fixture
def large_import(workspace, write_import_files):
    import_paths(workspace, write_import_files(LARGE_IMPORT_SIZE)[:1])
    return workspace


def process_next_batch(workspace, limit=1000):
    analysis_queue = AnalysisQueue(workspace)
    with analysis_queue.claim_batch(limit, schedule_for_reviewers) as batch:
        for meme_id in batch:
            analysis_queue.complete_meme(
                meme_id, *(build_provisional_analysis() if batch.is_provisional else build_fake_analysis())
            )
    return "provisional" if batch.is_provisional else "full", list(batch)


def test_large_import_gets_provisional_verdicts_around_a_full_queue_head(large_import):
    head, rest = [*range(1, LOOKAHEAD_COUNT + 1)], [*range(LOOKAHEAD_COUNT + 1, LARGE_IMPORT_SIZE + 1)]
    assert [process_next_batch(large_import) for _ in range(5)] == [
        ("provisional", head),
        ("full", head),
        ("provisional", rest),
        ("full", rest),
        ("full", []),
    ]


def test_small_import_is_analysed_in_full_at_once(workspace, write_import_files):
    import_paths(workspace, write_import_files(MAX_SMALL_IMPORT_SIZE)[:1])
    assert process_next_batch(workspace) == ("full", [*range(1, MAX_SMALL_IMPORT_SIZE + 1)])


def test_full_analysis_runs_ahead_of_each_reviewer(large_import):
    for _ in range(3):
        process_next_batch(large_import)
    get_queue_order(large_import, "first", flag="1")
    claims.acquire_claim(large_import, "first", 100)
    assert process_next_batch(large_import, 3) == ("full", [100, 101, 102])
    get_queue_order(
        large_import, "second", order="uncertain"
    )  # The fake provisional verdicts are less certain.
    kind, meme_ids = process_next_batch(large_import, 10)
    assert (kind, {LOOKAHEAD_COUNT + 1, 103} <= set(meme_ids)) == ("full", True)


def test_uploads_and_corrections_have_priority(large_import, write_import_files):
    process_next_batch(large_import)
    import_upload(large_import, write_import_files(2, "upload"))
    assert process_next_batch(large_import) == ("full", [LARGE_IMPORT_SIZE + 1, LARGE_IMPORT_SIZE + 2])
    record_correction(large_import, "first", 70, "hello", None)
    assert process_next_batch(large_import) == ("full", [70])


def test_provisional_verdict_never_replaces_a_full_analysis(large_import, tmp_path):
    while process_next_batch(large_import)[1]:
        pass
    rows = [
        {"id": f"m{index}", "image": "a.png", "caption": "A square."}
        for index in range(1, LARGE_IMPORT_SIZE + 1)
    ]
    import_paths(large_import, [write_jsonl(tmp_path / "captions.jsonl", rows)])
    assert [process_next_batch(large_import)[0] for _ in range(2)] == ["full", "full"]


def test_interrupted_analysis_keeps_provisional_verdicts(large_import):
    process_next_batch(large_import)
    with pytest.raises(SystemExit), AnalysisQueue(large_import).claim_batch(8, schedule_for_reviewers):
        raise SystemExit
    assert process_next_batch(large_import, 2) == ("full", [1, 2])


def test_provisional_verdict_is_marked_in_exports_and_metrics(large_import):
    process_next_batch(large_import, 2)
    assert get_queue_order(large_import, entity="cat")[:2] == [1, 2]
    submit_decision(
        large_import,
        1,
        Labels("not harmful"),
        prediction_id=load_review_item(large_import, "first", 1).stored_prediction.id,
    )
    store_analysis(large_import, 2, *build_fake_analysis())
    first, second, third, *_ = export_records(large_import, ExportScope("all"))
    assert [row["provisional"] for row in (first, second, third)] == [True, False, None]
    assert first["model"] == first["model_seen"] == "v1 (provisional)"
    assert (
        compute_throughput(large_import)[0].decisions,
        compute_throughput(large_import)[0].model_seen,
    ) == (1, 0)
