from concurrent.futures import ThreadPoolExecutor, wait

import pytest
from memedesk.jobs.worker.priority_scheduler import Priority, PriorityScheduler, WorkerThrottle


def test_batch_thread_blocks_only_while_a_higher_priority_is_active():
    scheduler = PriorityScheduler(WorkerThrottle())
    with ThreadPoolExecutor(1) as executor:
        with scheduler.run_at_priority(Priority.REQUEST):
            future = executor.submit(scheduler.wait_for_priority)
            scheduler.wait_for_priority()
            assert wait([future], timeout=0.05).not_done
        future.result(timeout=30)


def test_cancellation_check_applies_only_inside_its_block():
    def raise_cancelled():
        raise InterruptedError

    scheduler = PriorityScheduler(WorkerThrottle())
    with pytest.raises(InterruptedError), scheduler.run_at_priority(Priority.EXPLANATION, raise_cancelled):
        scheduler.wait_for_priority()
    scheduler.wait_for_priority()
