import pytest
from helpers import (
    build_fake_analysis,
    build_fake_embeddings,
    get_queue_order,
    store_analysis,
    submit_decision,
    undo_decision,
    write_image,
    write_jsonl,
)
from hypothesis import HealthCheck, given, settings
from hypothesis import strategies as st
from memedesk.core import MemeDeskError
from memedesk.core.domain.enums import DecisionKind, Verdict
from memedesk.jobs.importing import import_paths
from memedesk.store.filters import Filter, delete_filter, list_filters, load_filter, save_filter
from memedesk.store.memes.annotations import add_annotations, list_tags, remove_annotation
from memedesk.store.memes.corrections import record_correction
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review.policies import save_policy
from memedesk.store.review.requeue import send_to_review
from memedesk.store.review.visibility import UNRESTRICTED, VisibilityPolicy
from memedesk.store.search import engine as search_module
from memedesk.store.search.engine import Search
from store_helpers import HARMFUL, HARMLESS


@pytest.fixture
def find_ids(workspace, tmp_path):
    """Meme 1 has its text read by OCR. 1 and 3 look alike."""
    rows = [
        {"id": "a", "label": 1, "split": "Test"},
        {"id": "b", "text": "Café masks NOT required", "label": 0},
        {"id": "c", "text": "required reading", "caption": "Three owls."},
    ]
    for number, row in enumerate(rows):
        row["image"] = str(write_image(tmp_path / f"{number}.png", (number, 0, 0)))
    import_paths(workspace, [write_jsonl(tmp_path / "train.jsonl", rows)])
    for meme_id, entity, probability in ((1, "snails", 0.9), (2, "Owls", 0.2), (3, "owls", 0.6)):
        analysis = build_fake_analysis(entities=[entity], probability=probability)
        store_analysis(workspace, meme_id, *analysis, build_fake_embeddings(meme_id % 2, 0.3, meme_id))
    search = Search(workspace, lambda query: ("an encoder", build_fake_embeddings(int(query)).image))
    return lambda visibility=UNRESTRICTED, **options: search.find_ids(Filter(**options), visibility)


def test_full_text_search_covers_text_caption_and_notes(find_ids, workspace):
    queries = {"cafe MASK": [2], "required": [3, 2], '"not required"': [2], "ate": [1], "owl": [3], "c": [3]}
    assert {query: find_ids(query=query) for query in queries} == queries
    record_correction(workspace, "first", 1, "slugs now", None)
    submit_decision(workspace, 2, HARMLESS, note="plain satire")
    add_annotations(workspace, "first", [3], note="satire too")
    assert [find_ids(query=word) for word in ("ate", "slugs", "satire")] == [[], [1], [3, 2]]
    undo_decision(workspace)
    remove_annotation(workspace, 3, 1)
    assert find_ids(query="satire") == []


@given(st.lists(st.sampled_from([*"\"'*^:(){}-+,\0“ é", "NEAR", " OR ", "text", "masks"])).map("".join))
@settings(suppress_health_check=[HealthCheck.function_scoped_fixture], max_examples=60)
def test_query_text_is_never_an_operator(find_ids, query_suffix):
    assert find_ids(query=f"absent OR masks {query_suffix}"[:500]) == []


def test_each_filter_selects_the_expected_memes(find_ids, workspace):
    submit_decision(workspace, 2, HARMFUL)
    add_annotations(workspace, "first", [1, 2], "sarcasm")
    for options, expected in (
        ({"verdict": Verdict.HARMFUL}, [3, 1]),
        ({"least_confidence": 70, "most_confidence": 85}, [2]),
        ({"label": Verdict.HARMFUL}, [2, 1]),
        ({"label": Verdict.NOT_HARMFUL}, []),
        ({"entity": " OWLS", "role": "villain"}, [3, 2]),
        ({"role": "hero"}, []),
        ({"reviewer": "first"}, [2]),
        ({"batch": 2}, []),
        ({"demo": True}, []),
        ({"split": "test"}, [1]),
        ({"split": "train", "tag": "sarcasm"}, [2]),
        ({"only": (1, 3, 2), "verdict": Verdict.HARMFUL}, [1, 3]),
        ({"like": 3}, [3, 1, 2]),
        ({"like": 3, "query": "required"}, [3, 2]),
    ):
        assert find_ids(**options) == expected, options
    assert (find_ids(query="0", by="meaning")[0], find_ids(query="1", by="meaning")[-1]) == (2, 2)


def test_page_number_is_clamped_to_the_last_page(find_ids, workspace, monkeypatch):
    monkeypatch.setattr(search_module, "PAGE_SIZE", 2)
    monkeypatch.setattr(search_module, "MAX_COUNTED_RESULTS", 2)
    first, last = (Search(workspace).page(Filter(), number) for number in (0, 7))
    assert ([meme.name for meme in first.memes], first.count, first.more) == (["c", "b"], 2, True)
    assert ([meme.text for meme in last.memes], last.number, last.more) == (["snails ate it"], 1, False)


def test_search_hides_what_the_reviewer_may_not_see(find_ids, workspace):
    save_policy(workspace, "lead", second_review_percent=100)
    submit_decision(workspace, 2, HARMFUL, note="satire, required")
    first, second = VisibilityPolicy("first", is_blind=True), VisibilityPolicy("second")
    assert (find_ids(first, verdict=Verdict.HARMFUL), find_ids(first, verdict=Verdict.NOT_HARMFUL)) == (
        [],
        [2],
    )
    for options in ({"query": "satire"}, {"label": Verdict.HARMFUL, "only": (2,)}, {"reviewer": "first"}):
        assert (find_ids(first, **options), find_ids(second, **options)) == ([2], [])
    assert find_ids(second, query="required") == [3, 2]
    summaries = [
        [(meme.probability, meme.label) for meme in Search(workspace).page(Filter(), 0, visibility).memes]
        for visibility in (first, second)
    ]
    assert summaries[0] == [(None, None), (0.2, Verdict.HARMFUL), (None, Verdict.HARMFUL)]
    assert summaries[1] == [(0.6, None), (0.2, None), (0.9, Verdict.HARMFUL)]


def test_search_omits_quarantined_memes(find_ids, workspace):
    add_annotations(workspace, "first", [3], "odd")
    submit_decision(workspace, 3, None, kind=DecisionKind.QUARANTINE)
    assert (find_ids(query="required"), find_ids(like=1), find_ids(only=(3,)), list_tags(workspace)) == (
        [2],
        [1, 2],
        [],
        [],
    )


def test_filter_is_saved_loaded_and_deleted(workspace):
    meme_filter = Filter(only=(3, 2), title="Owls")
    save_filter(workspace, " owls ", meme_filter)
    with pytest.raises(MemeDeskError, match="already"):
        save_filter(workspace, "owls", Filter())
    assert load_filter(workspace, "owls") == meme_filter
    delete_filter(workspace, "owls")
    assert list_filters(workspace) == []


def test_selected_memes_are_sent_to_review_and_exported(find_ids, workspace):
    meme_filter = Filter(only=(3, 2))
    assert (send_to_review(workspace, "first", meme_filter.only, False), get_queue_order(workspace)) == (
        (2, 0),
        [3, 2, 1],
    )
    submit_decision(workspace, 3, HARMFUL)
    assert send_to_review(workspace, "first", meme_filter.only, False) == (1, 0)
    assert send_to_review(workspace, "first", meme_filter.only, True) == (1, 1)
    assert get_queue_order(workspace, escalated=True) == [3]
    assert [row["id"] for row in export_records(workspace, ExportScope(meme_ids=meme_filter.only))] == [
        "b",
        "c",
    ]
