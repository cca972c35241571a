import time
from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import build_fake_analysis, get_queue_order, store_analysis, submit_decision
from memedesk.core.domain.enums import DecisionKind
from memedesk.store.review import claims
from memedesk.store.review.decisions import ConflictError
from memedesk.store.review.queue import ReviewQueue, count_queued_memes
from store_helpers import HARMFUL


def test_queue_applies_each_order_and_filter(workspace, import_memes):
    import_memes({"flag_reason": "spam"}, {}, {"flag_reason": "spam"}, {"entities": ["Hen"]})
    import_memes({"id": "late"})
    for meme_id, probability in ((1, 0.1), (2, 0.55), (3, 0.95)):
        store_analysis(
            workspace, meme_id, *build_fake_analysis(probability=probability, entities=(f"n{meme_id}", "b"))
        )
    for options, expected in (
        ({"order": "harmful"}, [3, 2, 1, 4, 5]),
        ({"order": "uncertain"}, [2, 1, 3, 4, 5]),
        ({"order": "harmful", "flag": "spam"}, [3, 1]),
        ({"verdict": "harmful"}, [2, 3]),
        ({"batch": 2}, [5]),
        ({"entity": " N2"}, [2]),
        ({"entity": "hen"}, [4]),
    ):
        assert (
            get_queue_order(workspace, **options),
            count_queued_memes(workspace, "first", ReviewQueue(**options)),
        ) == (
            expected,
            len(expected),
        )
    submit_decision(workspace, 3, None, kind=DecisionKind.SKIP)
    assert get_queue_order(workspace, order="harmful") == [2, 1, 4, 5, 3]


def test_concurrent_reviewers_claim_different_memes(workspace, import_memes):
    import_memes(plain_count=12)
    with ThreadPoolExecutor(12) as pool:
        assert sorted(pool.map(lambda index: get_queue_order(workspace, f"r{index}")[0], range(12))) == [
            *range(1, 13)
        ]
    assert get_queue_order(workspace, "late") == []


def test_expired_claim_is_reassigned_and_renewed_claim_is_kept(workspace, import_memes, monkeypatch):
    import_memes(plain_count=2)
    start = time.time()
    assert (get_queue_order(workspace, "first")[0], get_queue_order(workspace, "second")[0]) == (1, 2)
    monkeypatch.setattr(time, "time", lambda: start + 4 * 60)
    claims.acquire_claim(workspace, "second", 2)
    monkeypatch.setattr(time, "time", lambda: start + 6 * 60)
    assert get_queue_order(workspace, "third") == [1]
    with pytest.raises(ConflictError, match="third has that meme"):
        submit_decision(workspace, 1, HARMFUL)
