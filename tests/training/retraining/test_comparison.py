from dataclasses import replace

import pytest
from memedesk.core.domain.enums import Verdict
from memedesk.store.memes.corrections import record_correction
from memedesk.store.versions.registry import load_scores, save_scores
from memedesk.training.retraining.comparison import UnscoredHoldoutError, compare

pytestmark = pytest.mark.models


@pytest.fixture
def opposed_workspace(retrained_workspace, version):
    """The parent predicts harmful for every hold-out meme, and `version` predicts not harmful."""
    for version_id, verdict in ((version.parent, Verdict.HARMFUL), (version.id, Verdict.NOT_HARMFUL)):
        scores = load_scores(retrained_workspace, version_id)
        scores = {meme_id: replace(score, verdict=verdict) for meme_id, score in scores.items()}
        save_scores(retrained_workspace, version_id, scores)
    return retrained_workspace


def test_comparison_lists_fixed_and_broken_verdicts(opposed_workspace, version):
    changes = compare(opposed_workspace, version.parent, version.id).changes
    assert changes[changes.entity == ""].set_index("id").outcome.to_dict() == {
        meme_id: "fixed" if meme_id % 2 or meme_id == 40 else "broken"
        for meme_id in load_scores(opposed_workspace, version.parent)
    }


def test_swapping_the_versions_inverts_the_comparison(opposed_workspace, version):
    forward = compare(opposed_workspace, version.parent, version.id)
    backward = compare(opposed_workspace, version.id, version.parent)
    assert (forward.changes.outcome != backward.changes.outcome).all()
    assert forward.figures.low.tolist() == pytest.approx((-backward.figures.high).tolist(), abs=0.1)


def test_version_does_not_differ_from_itself(opposed_workspace, version):
    metrics = compare(opposed_workspace, version.id, version.id).figures
    assert not metrics[["difference", "low", "high"]].to_numpy().any()


def test_corrected_text_invalidates_the_stored_scores(retrained_workspace, version):
    meme_id = min(load_scores(retrained_workspace, version.id))
    record_correction(retrained_workspace, "first", meme_id, "other words", None)
    with pytest.raises(UnscoredHoldoutError):
        compare(retrained_workspace, version.parent, version.id)
