import pytest
from helpers import build_fake_analysis, complete_pending_analyses, submit_decision
from memedesk.core import MemeDeskError
from memedesk.core.domain.enums import Verdict
from memedesk.core.domain.meme import Labels
from memedesk.store.reporting.export import ExportScope, export_records
from memedesk.store.review.policies import save_policy
from store_helpers import HARMFUL, export_columns


def test_undisplayed_prediction_is_never_a_label(three_memes):
    complete_pending_analyses(three_memes)
    assert list(export_records(three_memes)) == []
    assert {
        (row["label"], row["predicted_probability"])
        for row in export_records(three_memes, ExportScope("all"))
    } == {(None, 0.9)}


def test_export_distinguishes_corrections_from_acceptances(three_memes):
    complete_pending_analyses(three_memes)
    submit_decision(three_memes, 1, build_fake_analysis()[0].labels, prediction_id=1)
    submit_decision(
        three_memes,
        2,
        Labels(Verdict.NOT_HARMFUL, roles={"snails": "villain", "gardener": "villain"}),
        prediction_id=2,
    )
    assert [row["id"] for row in export_records(three_memes)] == ["red", "green"]
    (row,) = export_records(three_memes, ExportScope("corrected"))
    assert (row["corrected"], row["model_seen"], row["reviewers"]) == (
        {"prediction": ["harm"]},
        "v1",
        ["first"],
    )


def test_export_has_the_codes_notes_and_displayed_policy(workspace, import_memes):
    import_memes(plain_count=2)
    first_version = save_policy(workspace, "lead", reasons=["slur"], actions=["hide"])
    second_version = save_policy(workspace, "lead", reasons=["spam"])
    submit_decision(
        workspace, 1, HARMFUL, note=" why ", reason="slur", action="hide", policy_version=first_version
    )
    assert export_columns(workspace, "action", "reasons", "notes", "guidelines_version") == {
        "m1": ("hide", ["slur"], ["why"], 1)
    }
    (row,) = export_records(workspace, ExportScope("history"))
    assert (row["action"], row["reason"], row["note"], row["guidelines_version"]) == (
        "hide",
        "slur",
        "why",
        1,
    )
    for invalid_options in ({"reason": "slur", "policy_version": second_version}, {"note": "x" * 2001}):
        with pytest.raises(MemeDeskError):
            submit_decision(workspace, 2, HARMFUL, **invalid_options)
    with pytest.raises(MemeDeskError, match="second_review_percent"):
        save_policy(workspace, "lead", second_review_percent=101)
