import pytest
from memedesk.core.roles.candidates import Candidate, EntityVocabulary

pytestmark = pytest.mark.models


def test_fuzzy_matches_exclude_the_memes_labels_and_typos():
    vocabulary = EntityVocabulary({"badgers": 3, "hedgehogs": 9, "hedgehgos": 4})
    candidates = [Candidate(word, range(1), [0] * 19) for word in ("badgars", "hedgehugs")]
    assert [candidate.name for candidate in vocabulary.find_fuzzy_matches(candidates, label_keys=())] == [
        "hedgehogs",
        "badgers",
    ]
    assert [
        candidate.name for candidate in vocabulary.find_fuzzy_matches(candidates, label_keys={"badger"})
    ] == ["hedgehogs"]
