"""The spellings of one entity, and where a text uses them."""

import json
import re
from collections.abc import Sequence
from functools import lru_cache

from memedesk.assets import ASSETS
from memedesk.core.domain.meme import normalize_entity_name
from memedesk.core.text.words import STOP_WORDS, Phrase, normalize_word, split_words

ALIASES = {
    alias: name
    for name, aliases in json.loads((ASSETS / "aliases.json").read_bytes()).items()
    for alias in (normalize_entity_name(name), *aliases)
}
STEM_LENGTH = 5


def _normalize_name_words(name: str) -> str:
    return " ".join(map(normalize_word, normalize_entity_name(name).split()))


def canonicalize_name(name: str) -> str:
    """Return the full name for a listed alias. Any other name is returned unchanged."""
    return ALIASES.get(normalize_entity_name(name)) or ALIASES.get(_normalize_name_words(name), name)


def get_phrase_name(phrase: Phrase) -> str:
    """Return the words joined by spaces, or the full name if they are a listed alias."""
    return canonicalize_name(" ".join(phrase.words))


@lru_cache(2**14)
def compute_match_key(name: str) -> str:
    """Return a key that is equal for an entity's aliases, with or without an article or a plural."""
    return _normalize_name_words(canonicalize_name(name)).removeprefix("the ").removesuffix("s")


def is_partial_match(first_key: str, second_key: str) -> bool:
    """Whether either of two match keys contains all the words of the other."""
    first, second = set(first_key.split()), set(second_key.split())
    return first <= second or second <= first


def disambiguate_usa(text: str) -> str:
    """Replace "the us" with "the USA". Word positions do not change."""
    return re.sub(r"(?i)\b(the\s+)us\b", r"\1USA", text)


def _stem_word(word: str) -> str:
    return word.removesuffix("s")[:STEM_LENGTH]


def find_mentions(names: Sequence[str], text: str) -> list[tuple[list[int], float]]:
    """Return, for each name, the positions of the words that refer to it and the fraction covered."""
    words, mentions = [*map(normalize_word, split_words(disambiguate_usa(text)))], []
    for name in map(canonicalize_name, names):
        parts = _normalize_name_words(name).split()
        stems = {_stem_word(part) for part in [part for part in parts if part not in STOP_WORDS] or parts} - {
            ""
        }
        alias_positions = {position for position, word in enumerate(words) if ALIASES.get(word) == name}
        stem_positions = {position for position, word in enumerate(words) if _stem_word(word) in stems}
        coverage = len({_stem_word(words[position]) for position in stem_positions}) / max(1, len(stems))
        mentions.append((sorted(alias_positions | stem_positions), 1.0 if alias_positions else coverage))
    return mentions
