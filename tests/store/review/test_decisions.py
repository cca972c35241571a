from concurrent.futures import ThreadPoolExecutor

import pytest
from helpers import get_queue_order, submit_decision, undo_decision
from memedesk.core import MemeDeskError
from memedesk.core.domain.enums import DecisionKind, Verdict
from memedesk.core.domain.meme import Labels
from memedesk.store.database.schema import decisions
from memedesk.store.reporting.export import export_records
from memedesk.store.review.decisions import DecisionRequest, record_decision
from memedesk.store.review.history import count_decided_today, list_own_decisions
from sqlalchemy.exc import IntegrityError
from store_helpers import HARMFUL, HARMLESS


def test_skip_escalation_and_adjudication_are_undone_in_order(three_memes):
    submit_decision(three_memes, 1, None, kind=DecisionKind.SKIP)
    submit_decision(three_memes, 2, None, kind=DecisionKind.ESCALATE)
    submit_decision(three_memes, 2, HARMLESS, kind=DecisionKind.ADJUDICATE)
    assert (get_queue_order(three_memes), [row["label_source"] for row in export_records(three_memes)]) == (
        [3, 1],
        ["adjudicated"],
    )
    assert undo_decision(three_memes, token="token") == undo_decision(three_memes, token="token") == 2
    assert (get_queue_order(three_memes, escalated=True), list(export_records(three_memes))) == ([2], [])
    undo_decision(three_memes, token="second token")
    undo_decision(three_memes, token="third token")
    assert get_queue_order(three_memes) == [1, 2, 3]
    with pytest.raises(MemeDeskError, match="nothing to undo"):
        undo_decision(three_memes, token="fourth token")


def test_concurrent_duplicate_requests_count_once(three_memes):
    with ThreadPoolExecutor(8) as pool:
        list(
            pool.map(
                lambda _: record_decision(
                    three_memes, "first", DecisionRequest("same", 1, DecisionKind.DECIDE, HARMLESS)
                ),
                range(16),
            )
        )
    assert count_decided_today(three_memes, "first") == 1


@pytest.mark.parametrize(
    "labels",
    [
        Labels(),
        Labels(Verdict.NOT_HARMFUL, "very harmful"),
        Labels(Verdict.HARMFUL, roles={"a": "hero", "A": "other"}),
    ],
)
def test_invalid_labels_store_nothing(three_memes, labels):
    with pytest.raises(MemeDeskError):
        submit_decision(three_memes, 1, labels)
    assert (get_queue_order(three_memes), count_decided_today(three_memes, "first")) == ([1, 2, 3], 0)


def test_decisions_are_append_only(three_memes):
    submit_decision(three_memes, 1, HARMLESS)
    updates = (f"UPDATE decisions SET {column.name} = 7" for column in decisions.c)
    for change in ("DELETE FROM decision_fields", "DELETE FROM decisions", *updates):
        with pytest.raises(IntegrityError, match="append-only"), three_memes.begin_write() as connection:
            connection.exec_driver_sql(change)


def test_own_decisions_list_the_latest_verdict_for_each_meme(workspace, import_memes):
    import_memes({"text": "100% snail"}, {"text": "100 hens"}, {})
    (
        submit_decision(workspace, 1, HARMFUL),
        submit_decision(workspace, 2, HARMFUL, note="Unsure"),
        submit_decision(workspace, 1, HARMLESS),
    )
    submit_decision(workspace, 3, HARMFUL, "second")

    def list_verdicts(search):
        rows = list_own_decisions(workspace, "first", False, search, 0, 9)
        return [(meme.id, decision.fields["harm"].value) for meme, decision in rows]

    assert (
        list_verdicts("")
        == [(1, "not harmful"), (2, "harmful")]
        == list_verdicts("100%") + list_verdicts("unsure")
    )
