import pytest
import torch

pytestmark = pytest.mark.models

WORDS = ["Unbelievably", "--", "gardeners'", "snail"]


def test_token_embeddings_override_the_ids(analyzer):
    clip = analyzer.clip
    ids, empty_ids = clip.tokenize_texts([" ".join(WORDS)]), clip.tokenize_texts([""])
    torch.testing.assert_close(clip.encode_ids(empty_ids, clip.embed_tokens(ids)), clip.encode_ids(ids))


def test_tokens_map_to_their_words(analyzer):
    assert set(analyzer.clip.map_tokens_to_words(WORDS)) - {-1} == {0, 2, 3}
