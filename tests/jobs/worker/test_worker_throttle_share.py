from types import SimpleNamespace

from memedesk.jobs.worker import priority_scheduler


def test_throttle_pauses_the_worker_for_a_bounded_fraction_of_time(monkeypatch):
    clock, throttle = SimpleNamespace(now=1000.0, slept=0.0), priority_scheduler.WorkerThrottle()

    def sleep(seconds):
        clock.now, clock.slept = clock.now + seconds, clock.slept + seconds

    monkeypatch.setattr(priority_scheduler, "time", SimpleNamespace(monotonic=lambda: clock.now, sleep=sleep))
    worker = priority_scheduler.PriorityScheduler(throttle)
    worker.wait_for_priority()
    assert clock.slept == 0
    while clock.now < 1060:
        throttle.request_pause()
        worker.wait_for_priority()
        clock.now += 0.01
    assert 0.1 < clock.slept / 60 < 1 / 8
