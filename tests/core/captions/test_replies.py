import re

import pytest
from hypothesis import given
from hypothesis import strategies as st
from memedesk.core.captions.replies import extract_caption

pytestmark = pytest.mark.models


@pytest.mark.parametrize(
    "reply",
    [
        " \n",
        "...",
        "<think>The user asks for",
        "<think>A flag?</think>\n",
        "I'm sorry, but I can't help with that.",
        "I’m sorry, I can’t assist with this request.",
        "<think>Hateful.</think>I cannot provide a caption for this image. It attacks a group.",
        "I'm not able to describe this image.",
        "Sorry, I can't identify people in images.",
        "As an AI language model, I am unable to view images.",
    ],
)
def test_empty_replies_and_refusals_yield_no_caption(reply):
    assert extract_caption(reply) == ""


@pytest.mark.parametrize(
    "prefix", ["", "<think>Hmm.\n</think>\n", "Hmm.</think>", "I can't identify the people in this image. "]
)
@pytest.mark.parametrize(
    "caption",
    [
        "A man says \"I'm sorry, I can't help you\".",
        "I can't breathe is written on a mask.",
        "I can't help but notice a cat.",
        "Sorry is written on a cake.",
    ],
)
def test_caption_is_extracted_from_reply(prefix, caption):
    assert extract_caption(prefix + caption) == caption


@given(st.lists(st.sampled_from(["<think>", "</think>", "I can't ", "identify ", "help", ". "]) | st.text()))
def test_extracted_caption_is_one_line_without_reasoning_tags(parts):
    assert not re.search("</?think>|\n", extract_caption("".join(parts)))
