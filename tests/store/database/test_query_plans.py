from helpers import (
    build_fake_embeddings,
    complete_pending_analyses,
    get_queue_order,
    submit_decision,
    undo_decision,
)
from memedesk.core.domain.enums import QueueOrder
from memedesk.store.review.history import list_own_decisions, load_timeline
from memedesk.store.review.items import load_review_item
from memedesk.store.review.precedents import PrecedentFinder
from sqlalchemy import event
from store_helpers import HARMFUL


def test_review_loop_scans_no_table_and_sorts_no_queue(duplicate_memes):
    complete_pending_analyses(duplicate_memes, build_fake_embeddings)
    plans = []

    @event.listens_for(duplicate_memes.database.engine, "before_cursor_execute")
    def record_plan(connection, cursor, statement, parameters, context, is_executemany):
        if statement.startswith(("SELECT", "UPDATE")):
            steps = cursor.execute("EXPLAIN QUERY PLAN " + statement, parameters).fetchall()
            plans.extend((step[3], statement) for step in steps)

    get_queue_order(duplicate_memes, "second")
    for name in QueueOrder:
        get_queue_order(duplicate_memes, order=name, flag="a", batch=1, verdict="harmful")
    assert [plan for plan in plans if "B-TREE" in plan[0]] == []
    submit_decision(duplicate_memes, 4, HARMFUL, duplicate_ids=(2,))
    (
        load_review_item(duplicate_memes, "first", 4),
        load_timeline(duplicate_memes, "first", 4),
        PrecedentFinder(duplicate_memes).find_precedents(5, 3),
        undo_decision(duplicate_memes),
    )
    list_own_decisions(duplicate_memes, "first", False, "a", 0, 9)
    allowed_scans = ("SCAN claims", "SCAN policies", "SCAN CONSTANT", "SCAN (subquery")
    assert [
        plan for plan in plans if plan[0].startswith("SCAN") and not plan[0].startswith(allowed_scans)
    ] == []
