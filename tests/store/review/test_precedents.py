import numpy as np
import pytest
from helpers import build_fake_embeddings, complete_pending_analyses, submit_decision
from memedesk.store.analysis.embeddings import find_embeddings
from memedesk.store.review.precedents import PrecedentFinder
from store_helpers import HARMFUL


def test_precedents_are_the_most_similar_decided_memes(workspace, import_memes):
    import_memes(plain_count=150)
    noise = {1: 0, 140: 0.9, 141: 0.3, 142: 0.6, 150: 0.1}
    complete_pending_analyses(
        workspace,
        lambda index: (
            build_fake_embeddings(0, noise[index], index) if index in noise else build_fake_embeddings(index)
        ),
    )
    precedents = PrecedentFinder(workspace)
    assert precedents.find_precedents(1, 3) == []
    for meme_id in range(2, 150):
        submit_decision(workspace, meme_id, HARMFUL, note=f"note {meme_id}")
    results = precedents.find_precedents(1, 3)
    assert [(precedent.meme.id, precedent.final_label.notes) for precedent in results] == [
        (index, [f"note {index}"]) for index in (141, 142, 140)
    ]
    assert results[0].similarity == pytest.approx(1.09**-0.5, abs=0.01)
    with workspace.begin_read() as connection:
        assert np.allclose(find_embeddings(connection, [1])[1].text, build_fake_embeddings(0).text, atol=1e-4)
