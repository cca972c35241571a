import signal
import sqlite3
import time
from contextlib import closing, contextmanager

import pytest
from helpers import build_fake_analysis, complete_pending_analyses, submit_decision
from memedesk.core.domain.enums import AnalysisState, DecisionKind
from memedesk.store.analysis import leases, queue
from memedesk.store.analysis.queue import MAX_ATTEMPTS, AnalysisQueue
from memedesk.store.analysis.scheduling import UNFINISHED_STATES, schedule_for_reviewers, schedule_in_order
from memedesk.store.database.schema import memes, predictions
from memedesk.store.maintenance.integrity import count_analysis_states
from memedesk.store.maintenance.purge import find_image_to_purge, purge_images
from memedesk.store.memes.corrections import record_correction
from memedesk.store.review import quarantine
from memedesk.store.review.items import load_review_item
from memedesk.store.workspace import Workspace
from sqlalchemy import func, select, update
from store_helpers import start_script, wait_for_exit

WORKER_SCRIPT = """
import time
from helpers import build_fake_analysis
from memedesk.store.analysis import leases, queue
from memedesk.store.analysis.scheduling import UNFINISHED_STATES
from memedesk.store.workspace import Workspace
leases.LEASE_SECONDS, leases.HEARTBEAT_SECONDS, queue.LEASE_POLL_SECONDS = lease_seconds, 0.05, 0.02
analysis_queue = queue.AnalysisQueue(Workspace(directory))
while analysis_queue.count_memes(*UNFINISHED_STATES):
    with analysis_queue.claim_batch(2) as batch:
        time.sleep(batch_seconds)
        for meme_id in batch:
            analysis_queue.complete_meme(meme_id, *build_fake_analysis(model=model))
"""
CRASH_SCRIPT = """
import os
from memedesk.store.analysis import leases, queue
from memedesk.store.workspace import Workspace
leases.LEASE_SECONDS = 0
with queue.AnalysisQueue(Workspace(directory)).claim_batch(8):
    os._exit(1)
"""


def start_worker(workspace, model, batch_seconds=0, lease_seconds=60):
    options = {"model": model, "batch_seconds": batch_seconds, "lease_seconds": lease_seconds}
    return start_script(WORKER_SCRIPT, directory=workspace.directory, **options)


def wait_until(predicate):
    deadline = time.monotonic() + 60
    while not predicate():
        assert time.monotonic() < deadline
        time.sleep(0.01)


def list_predictions(workspace):
    query = select(predictions.c.meme_id, predictions.c.model).order_by(predictions.c.meme_id)
    with workspace.begin_read() as connection:
        return [*map(tuple, connection.execute(query))]


def expire_leases(workspace):
    with workspace.begin_write() as connection:
        connection.execute(update(memes).values(lease_expires_at=1))


@pytest.fixture
def claim_first_meme(three_memes, monkeypatch):
    """Each call is a new worker, which leases meme 1 and sends no heartbeat."""
    monkeypatch.setattr(leases, "HEARTBEAT_SECONDS", 600)

    @contextmanager
    def claim():
        with (analysis_queue := AnalysisQueue(three_memes)).claim_batch(1) as batch:
            assert list(batch) == [1]
            yield analysis_queue

    return claim


def test_second_process_takes_over_only_after_the_first_is_killed(three_memes):
    analysis_queue = AnalysisQueue(three_memes)
    victim = start_worker(three_memes, "victim", batch_seconds=600, lease_seconds=2)
    try:
        wait_until(lambda: analysis_queue.count_memes(AnalysisState.RUNNING) == 2)
        survivor = start_worker(three_memes, "survivor")
        wait_until(lambda: list_predictions(three_memes))
        assert (list_predictions(three_memes), survivor.is_alive()) == ([(3, "survivor")], True)
    finally:
        victim.kill()
    assert (wait_for_exit(victim), wait_for_exit(survivor)) == (-signal.SIGKILL, 0)
    assert list_predictions(three_memes) == [(meme_id, "survivor") for meme_id in (1, 2, 3)]
    assert count_analysis_states(three_memes) == {AnalysisState.DONE: 3}


def test_concurrent_processes_analyse_each_meme_once(workspace, import_memes):
    import_memes(plain_count=40)
    workers = [start_worker(workspace, model, batch_seconds=0.01) for model in ("first", "second")]
    assert [*map(wait_for_exit, workers)] == [0, 0]
    assert [meme_id for meme_id, _ in list_predictions(workspace)] == [*range(1, 41)]


def test_meme_that_crashes_the_worker_fails_alone(three_memes):
    for _ in range(MAX_ATTEMPTS):
        assert wait_for_exit(start_script(CRASH_SCRIPT, directory=three_memes.directory)) == 1
    complete_pending_analyses(three_memes)
    complete_pending_analyses(three_memes)
    analysis_queue = AnalysisQueue(three_memes)
    assert analysis_queue.count_memes(AnalysisState.DONE) == 2
    assert analysis_queue.count_memes(*UNFINISHED_STATES) == 0
    assert "crashed on this meme 3 times" in load_review_item(three_memes, "first", 1).error
    assert analysis_queue.retry_failed() == 1


def test_heartbeat_renews_the_lease(three_memes, monkeypatch):
    def get_expiry():
        with three_memes.begin_read() as connection:
            return connection.scalar(select(func.min(memes.c.lease_expires_at)))

    monkeypatch.setattr(leases, "HEARTBEAT_SECONDS", 0.01)
    with AnalysisQueue(three_memes).claim_batch(8):
        expire_leases(three_memes)
        wait_until(lambda: get_expiry() > time.time())
    assert get_expiry() is None


@pytest.mark.parametrize("schedule", [schedule_in_order, schedule_for_reviewers])
def test_claim_skips_leased_memes_and_waits_if_no_others_remain(
    three_memes, claim_first_meme, monkeypatch, schedule
):
    delays = []
    monkeypatch.setattr(queue.time, "sleep", delays.append)
    with claim_first_meme(), AnalysisQueue(three_memes).claim_batch(8, schedule) as second_batch:
        assert (list(second_batch), delays) == ([2, 3], [])
        with AnalysisQueue(three_memes).claim_batch(8, schedule) as third_batch:
            assert (third_batch, delays) == ({}, [queue.LEASE_POLL_SECONDS])


def test_worker_that_lost_its_lease_cannot_write(three_memes, claim_first_meme):
    with claim_first_meme() as stale_worker:
        expire_leases(three_memes)
        with claim_first_meme() as new_worker:
            assert not stale_worker.fail_meme(1, "too late")
            assert not stale_worker.complete_meme(1, *build_fake_analysis(model="stale"))
            assert new_worker.complete_meme(1, *build_fake_analysis(model="new"))
        assert not stale_worker.complete_meme(1, *build_fake_analysis(model="stale"))
    assert list_predictions(three_memes) == [(1, "new")]


def test_ending_a_batch_releases_no_other_workers_lease(three_memes, claim_first_meme):
    stale_batch = claim_first_meme()
    stale_batch.__enter__()
    expire_leases(three_memes)
    with claim_first_meme() as new_worker:
        stale_batch.__exit__(None, None, None)
        assert new_worker.complete_meme(1, *build_fake_analysis())


def test_expired_lease_is_valid_until_another_worker_claims_the_meme(three_memes, claim_first_meme):
    with claim_first_meme() as worker:
        expire_leases(three_memes)
        assert worker.complete_meme(1, *build_fake_analysis())


def test_completion_without_a_batch_is_rejected(three_memes):
    assert not AnalysisQueue(three_memes).complete_meme(1, *build_fake_analysis())
    assert list_predictions(three_memes) == []


def test_completion_is_idempotent(three_memes, claim_first_meme):
    with claim_first_meme() as worker:
        assert [worker.complete_meme(1, *build_fake_analysis()) for _ in range(2)] == [True, False]
        assert not worker.fail_meme(1, "too late")
    assert list_predictions(three_memes) == [(1, "v1")]
    assert count_analysis_states(three_memes) == {AnalysisState.DONE: 1, AnalysisState.PENDING: 2}


@pytest.mark.parametrize("change", ["correction", "import", "quarantine", "release", "purge"])
def test_result_for_a_changed_meme_is_discarded(three_memes, import_rows, claim_first_meme, change):
    with claim_first_meme() as worker:
        match change:
            case "correction":
                record_correction(three_memes, "first", 1, "new text", None)
            case "import":
                import_rows({"id": "red", "image": "red.png", "text": "new text"})
            case "purge":
                purge_images(three_memes, find_image_to_purge(three_memes, "red")[0])
            case _:
                submit_decision(three_memes, 1, None, kind=DecisionKind.QUARANTINE)
                if change == "release":
                    quarantine.release_case(three_memes, "lead", 1)
        expected_states = count_analysis_states(three_memes)
        assert not worker.complete_meme(1, *build_fake_analysis())
        assert not worker.fail_meme(1, "too late")
    assert (list_predictions(three_memes), count_analysis_states(three_memes)) == ([], expected_states)


def test_memes_left_running_by_an_earlier_format_are_claimed_one_at_a_time(released_directory):
    with closing(sqlite3.connect(released_directory / "memedesk.sqlite")) as database, database:
        database.execute("UPDATE memes SET analysis = 'running', attempts = 1")
    with AnalysisQueue(Workspace(released_directory)).claim_batch(8) as batch:
        assert len(batch) == 1
