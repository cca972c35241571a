"""Corrects OCR errors in names: missing spaces, and a wrong letter in a listed alias."""

import re
from difflib import get_close_matches
from functools import lru_cache

import simplemma
from memedesk.core.roles.names import ALIASES, disambiguate_usa
from memedesk.core.text.words import STOP_WORDS, normalize_word, split_words

ONE_WORD_ALIASES = [alias for alias in ALIASES if alias.isalnum() and len(alias) > 4]
SHORT_WORDS = frozenset("a i am an as at be by do he if in is it me my no of on or so to up us we".split())
MAX_WORD_LENGTH = 24
# Punctuation between two words, or the hyphen after an abbreviation: "CCP-occupied".
JOINING_PUNCTUATION = re.compile(r"(?<=[^\W\d]{2})([:,/!?]|\.{2,}|(?<=[A-Z]{2})-(?=[a-z]))(?=[^\W\d])")


def is_word(word: str) -> bool:
    """Whether the lower-case `word` is English or a listed alias."""
    if len(word) < 3:
        return word in SHORT_WORDS
    return word in STOP_WORDS or word in ALIASES or simplemma.is_known(word, lang="en")


@lru_cache(4096)
def _correct_word(word: str) -> str | None:
    if not 5 <= len(word) <= MAX_WORD_LENGTH or not word.isalpha() or is_word(word):
        return None
    halves = [(word[:index], word[index:]) for index in range(1, len(word) - 1)]
    # Many real names consist of two rare words, so one half must be a stop word or an alias.
    valid_splits = [
        pair
        for pair in halves
        if all(map(is_word, pair)) and any(half in STOP_WORDS or half in ALIASES for half in pair)
    ]
    if valid_splits:
        return " ".join(max(valid_splits, key=lambda pair: min(map(len, pair))))
    return next(iter(get_close_matches(word, ONE_WORD_ALIASES, 1, cutoff=0.88)), None)


def correct_ocr_errors(text: str) -> str:
    """Correct upper-case words only: OCR reads lower case well, and a capitalised word may be a name."""
    words = split_words(JOINING_PUNCTUATION.sub(r"\1 ", disambiguate_usa(text)))
    return " ".join(
        word.replace(normalize_word(word).upper(), correction.upper())
        if (correction := _correct_word(normalize_word(word)))
        else word
        for word in words
    )
