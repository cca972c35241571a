"""Words, lemmas and phrases. A word is a run of non-spaces, and its position is its index in `split()`."""

import re
from collections.abc import Iterator
from typing import NamedTuple

import simplemma

# No model reads further than this, so the work for one meme is bounded.
MAX_WORDS = 128
STOP_WORDS = frozenset(
    """a about after again all also am an and another any are aren't as at be because been before being both
    but by can can't cant com could couldn't did didn't do does doesn't doing don't dont each else even ever
    every for from get gets getting go goes going gonna got had has hasn't have haven't having he he'll her
    here hers him his how i i'd i'll i'm i've if im in into is isn't it it'll its just let like may me might
    more most much must my no nor not now of off oh ok on once only onto or other our ours out over own same
    shall she should so some still such than that the their theirs them then there these they they'll they're
    they've this those though through to too u under until up ur us very was wasn't we we'll we're we've were
    what when where whether which while who whom whose why will with without won't would wouldn't www yes yet
    you you'll you're you've your yours""".split()
)
_WORD_AFFIXES = re.compile(r"^\W+|(?:'s)?\W*$")
_CLAUSE_END = re.compile(r"[.,;:!?)\"”]$")


class Phrase(NamedTuple):
    """Consecutive normalized words, and the position of the first."""

    words: tuple[str, ...]
    start: int

    @property
    def positions(self) -> range:
        return range(self.start, self.start + len(self.words))


def split_words(text: str) -> list[str]:
    """Return the first `MAX_WORDS` words, each truncated to 100 characters."""
    return [word[:100] for word in text.split()[:MAX_WORDS]]


def collapse_whitespace(text: str) -> str:
    """Replace each run of whitespace, including newlines, with one space, and strip both ends."""
    return " ".join(text.split())


def normalize_word(word: str) -> str:
    """Return `word` in lower case, without surrounding punctuation or a possessive."""
    return _WORD_AFFIXES.sub("", word.replace("’", "'").lower())


def lemmatize_word(word: str) -> str:
    """Return the English lemma in lowercase."""
    return simplemma.lemmatize(word, lang="en").lower()


def extract_phrases(text: str, max_words: int = 3) -> Iterator[Phrase]:
    """Yield each n-gram within a clause that starts and ends with a content word."""
    raw_words = split_words(text)
    words = [normalize_word(word) for word in raw_words]
    is_content_word = [len(word) > 1 and word not in STOP_WORDS for word in words]
    for start in range(len(words)):
        for end in range(start, min(start + max_words, len(words))):
            if not is_content_word[start] or not words[end]:
                break
            if is_content_word[end]:
                yield Phrase(tuple(words[start : end + 1]), start)
            if _CLAUSE_END.search(raw_words[end]):
                break


def is_non_english(text: str) -> bool:
    """Whether most letters belong to non-English words. False for a short ASCII text."""
    words = [word for word in map(normalize_word, split_words(text)) if word.isalpha()]
    letter_count = sum(map(len, words))
    english_letter_count = sum(
        len(word) for word in words if word in STOP_WORDS or simplemma.is_known(word, lang="en")
    )
    return (letter_count >= 24 or not "".join(words).isascii()) and english_letter_count < 0.4 * letter_count
