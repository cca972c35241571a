import pytest
from helpers import build_fake_embeddings, complete_pending_analyses, get_queue_order, submit_decision
from memedesk.core.domain.enums import DecisionKind
from memedesk.store.memes.duplicates import list_duplicates
from memedesk.store.review.history import load_timeline
from memedesk.store.review.items import load_review_item
from memedesk.store.review.policies import save_policy
from memedesk.store.review.precedents import PrecedentFinder
from store_helpers import HARMFUL, HARMLESS, export_columns


def test_configured_fraction_gets_a_second_review(workspace, import_memes):
    import_memes(plain_count=100)
    save_policy(workspace, "lead", second_review_percent=30)
    for meme_id in range(1, 101):
        submit_decision(workspace, meme_id, HARMFUL)
    assert (get_queue_order(workspace, "first"), len(get_queue_order(workspace, "second"))) == (
        [],
        pytest.approx(30, abs=9),
    )


def test_second_review_is_blind_and_a_disagreement_is_escalated(duplicate_memes):
    save_policy(duplicate_memes, "lead", second_review_percent=100)
    complete_pending_analyses(duplicate_memes, lambda _: build_fake_embeddings(1))
    submit_decision(duplicate_memes, 1, HARMFUL, note="slur", duplicate_ids=(2,))
    assert get_queue_order(duplicate_memes, "second") == [1, 3, 4, 5]
    for meme_id in (1, 2):
        assert (
            load_timeline(duplicate_memes, "second", meme_id)
            == PrecedentFinder(duplicate_memes).find_precedents(meme_id, 3)
            == []
        )
    assert [duplicate.id for duplicate in list_duplicates(duplicate_memes, "second", 1)] == [3]

    review_item = load_review_item(duplicate_memes, "second", 1)
    submit_decision(
        duplicate_memes, 1, HARMFUL, note="an amendment does not cost the second reviewer their answer"
    )
    submit_decision(duplicate_memes, 1, HARMLESS, "second", revision=review_item.revision)
    assert [entry.reviewer for entry, _ in load_timeline(duplicate_memes, "second", 1)] == [
        "first",
        "first",
        "second",
    ]
    assert (
        get_queue_order(duplicate_memes, "second", escalated=True),
        export_columns(duplicate_memes, "label"),
    ) == (
        [1],
        {"m2": ("harmful",)},
    )
    get_queue_order(duplicate_memes, "second")
    assert (
        submit_decision(duplicate_memes, 1, HARMLESS, "lead", DecisionKind.ADJUDICATE, duplicate_ids=(2,))
        == 1
    )
    assert export_columns(duplicate_memes, "label", "label_source") == dict.fromkeys(
        ["m1", "m2"], ("not harmful", "adjudicated")
    )
    assert get_queue_order(duplicate_memes, "lead", escalated=True) == []
