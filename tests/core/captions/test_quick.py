import pytest
from memedesk.core.captions.quick import SENTENCE_END

pytestmark = pytest.mark.models


def test_title_or_initial_does_not_end_a_sentence():
    assert not any(SENTENCE_END.search(words) for words in ("Here Dr.", "The U.S.", "A dog,"))
    assert all(SENTENCE_END.search(words) for words in ("A dog.", 'It says "NO."', "It is Trump."))
