import pytest
from helpers import complete_pending_analyses, submit_decision
from memedesk.jobs.importing import import_demo
from memedesk.store.reporting import team_metrics
from memedesk.store.review.policies import save_policy
from store_helpers import HARMFUL, HARMLESS


def test_agreement_and_throughput_match_known_values(workspace, import_memes):
    import_memes(plain_count=10)
    complete_pending_analyses(workspace, entities=("a", "b"))
    save_policy(workspace, "lead", second_review_percent=100)
    import_demo(workspace)
    submit_decision(workspace, 11, HARMFUL)
    # Six 1s among twenty values and four split pairs: alpha is 1 - 19 * 4 / (6 * 14).
    for reviewer, verdicts in (("first", "0100000010"), ("second", "1110010000")):
        for meme_id, harmful in enumerate(verdicts, 1):
            submit_decision(
                workspace, meme_id, HARMFUL if harmful == "1" else HARMLESS, reviewer, prediction_id=meme_id
            )
    submit_decision(workspace, 1, HARMFUL, prediction_id=1)  # Not independent, so it does not count.
    harm, intensity, *_ = team_metrics.compute_agreement(workspace, days=1)
    assert (harm.units, harm.alike, harm.alpha, intensity.alpha) == (10, 6, pytest.approx(1 - 76 / 84), None)
    assert [
        (row.reviewer, row.decisions, row.median_seconds, row.verdict_overruled)
        for row in team_metrics.compute_throughput(workspace)
    ] == [(None, 21, 1, 14), ("first", 11, 1, 8), ("second", 10, 1, 6)]
