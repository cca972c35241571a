import numpy as np
import pytest
from memedesk.core.knowledge.relevance import PerplexityScorer

pytestmark = pytest.mark.models


def test_perplexity_ranks_the_related_concept_first():
    scores = PerplexityScorer("FacebookAI/roberta-base")(
        "The striker scored a late goal.", ["spoon", "football", "tax law"], np.zeros(3)
    )
    assert scores.argmax() == 1
    assert scores.max() == 1
    assert scores.min() > 0
