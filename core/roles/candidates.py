"""Entity candidates: a text's phrases, and the vocabulary names that its misspelt words resemble."""

from collections import Counter
from collections.abc import Collection, Iterator, Mapping, Sequence
from typing import NamedTuple

import numpy as np
import simplemma
import torch
from memedesk.core.encoders.sentences import SentenceEmbedder
from memedesk.core.roles.names import ALIASES, compute_match_key, get_phrase_name
from memedesk.core.roles.spelling import correct_ocr_errors, is_word
from memedesk.core.text.words import STOP_WORDS, Phrase, extract_phrases, normalize_word, split_words
from rapidfuzz import fuzz, process
from torch import Tensor

DETERMINERS = frozenset("a an the all every these those this that our my your their".split())
WORD_FEATURE_COUNT, FEATURE_COUNT = 15, 24
CAPITALISED_FEATURE = 2  # an index into `Candidate.features`
MIN_MEME_COUNT = 3
MIN_FUZZY_LENGTH, MAX_PHRASE_LENGTH = 4, 60  # letters
MIN_FUZZY_SIMILARITY, TYPO_SIMILARITY = 80, 87  # percent


class Candidate(NamedTuple):
    name: str
    positions: range
    features: list[float]
    is_fuzzy_match: bool = False  # True if the text has only a similar spelling.


class CandidateSet(NamedTuple):
    text: str
    text_embedding: np.ndarray  # of the whole text
    candidates: list[Candidate]
    name_embeddings: np.ndarray  # of each name alone
    features: Tensor  # [candidates, 2 * embedder width + FEATURE_COUNT]


def _compute_spelling(name: str) -> str:
    return compute_match_key(name).replace(" ", "")


def _is_garbled(candidate: Candidate) -> bool:
    """Whether it has a non-word, and is neither an alias nor a capitalised name such as Bill Yates."""
    return (
        candidate.name.islower()
        and not candidate.features[CAPITALISED_FEATURE]
        and not all(map(is_word, candidate.name.split()))
    )


class EntityVocabulary:
    """The training data's entity names, with the number of memes that are labelled with each.

    In training, `label_keys` holds the match keys of a meme's own labels, which do not count for that meme.
    """

    def __init__(self, meme_counts: Mapping[str, int]) -> None:
        self.meme_counts = {compute_match_key(name): count for name, count in meme_counts.items()}
        names = sorted(
            (name for name in meme_counts if len(_compute_spelling(name)) >= MIN_FUZZY_LENGTH),
            key=lambda name: -meme_counts[name],
        )
        spellings = [*map(_compute_spelling, names)]
        # Labels have typos too, so a name that is spelt much like a more frequent one is never matched.
        is_typo = np.tril(process.cdist(spellings, spellings, scorer=fuzz.ratio) >= TYPO_SIMILARITY, -1)
        self.spellings = {
            name: _compute_spelling(name) for name, row in zip(names, is_typo, strict=True) if not row.any()
        }

    def count_memes(self, name: str, label_keys: Collection[str]) -> int:
        """Return the number of other memes labelled with `name`, or 0 below `MIN_MEME_COUNT`."""
        count = self.meme_counts.get(key := compute_match_key(name), 0) - (key in label_keys)
        return count if count >= MIN_MEME_COUNT else 0

    def find_fuzzy_matches(
        self, candidates: list[Candidate], label_keys: Collection[str]
    ) -> Iterator[Candidate]:
        """Yield names spelt like a garbled candidate. By embedding, any Joe would match Joe Biden."""
        present_keys = {compute_match_key(candidate.name) for candidate in candidates}
        garbled = [candidate for candidate in candidates if _is_garbled(candidate)]
        garbled_spellings, spellings = (
            [_compute_spelling(candidate.name) for candidate in garbled],
            [*self.spellings.values()],
        )
        if not (garbled_spellings and spellings):
            return
        full_ratios, partial_ratios = (
            process.cdist(spellings, garbled_spellings, scorer=scorer)
            for scorer in (fuzz.ratio, fuzz.partial_ratio)
        )
        # OCR joins words, so a name may be a substring of one.
        partial_ratios *= np.less.outer([*map(len, spellings)], [*map(len, garbled_spellings)])
        similarities, names = np.maximum(full_ratios, partial_ratios - 10), [*self.spellings]
        for row in np.flatnonzero(similarities.max(axis=1) >= MIN_FUZZY_SIMILARITY):
            if compute_match_key(names[row]) not in present_keys and self.count_memes(names[row], label_keys):
                best = (similarities + full_ratios / 100)[row].argmax()
                fuzzy_features = [
                    1,
                    5 - similarities[row, best] / 20,
                    2 - full_ratios[row, best] / 50,
                    len(spellings[row]) / 10,
                ]
                source = garbled[best]
                yield Candidate(
                    names[row], source.positions, source.features[:WORD_FEATURE_COUNT] + fuzzy_features, True
                )


def _extract_candidates(text: str) -> list[Candidate]:
    raw_words = split_words(text)
    phrases = [phrase for phrase in extract_phrases(text) if sum(map(len, phrase.words)) <= MAX_PHRASE_LENGTH]
    counts = Counter(phrase.words for phrase in phrases)
    return [
        Candidate(
            get_phrase_name(phrase),
            phrase.positions,
            _compute_word_features(phrase, raw_words, counts[phrase.words]) + [0] * 4,
        )
        for phrase in phrases
    ]


def build_candidates(
    memes: Sequence[tuple[str, str]],
    vocabulary: EntityVocabulary,
    embedder: SentenceEmbedder,
    label_keys: Sequence[Collection[str]] = (),
) -> list[tuple[CandidateSet, CandidateSet]]:
    """Return the candidates of each meme's text and of its caption.

    A candidate's features are its name's embedding, hand-crafted features, and its contextual embedding.

    Args:
        memes: Pairs of text and caption.
        label_keys: In training, the match keys of each meme's labelled entities.
    """
    texts = [unique_texts for text, caption in memes for unique_texts in (correct_ocr_errors(text), caption)]
    label_keys = [keys for keys in label_keys or [()] * len(memes) for _ in range(2)]
    candidate_lists = [*map(_extract_candidates, texts)]
    for text_candidates, keys in zip(
        candidate_lists[::2], label_keys[::2], strict=True
    ):  # No caption has been through OCR.
        text_candidates += [*vocabulary.find_fuzzy_matches(text_candidates, keys)]
    unique_texts = list(
        dict.fromkeys(
            [*texts, *(candidate.name for candidates in candidate_lists for candidate in candidates)]
        )
    )
    embedding_by_text = dict(
        zip(unique_texts, embedder.embed_sentences(unique_texts).astype(np.float32), strict=True)
    )
    candidate_sets, width, word_embeddings = (
        [],
        embedder.width,
        embedder.embed_words([*map(split_words, texts)]),
    )
    for row, (text, candidates, keys, states) in enumerate(
        zip(texts, candidate_lists, label_keys, word_embeddings, strict=True)
    ):
        is_caption = row % 2
        name_embeddings = np.reshape(
            [embedding_by_text[candidate.name] for candidate in candidates], (-1, width)
        )
        span_embeddings = np.reshape(
            [states[candidate.positions].mean(axis=0) for candidate in candidates], (-1, width)
        )
        counts = np.array([vocabulary.count_memes(candidate.name, keys) for candidate in candidates])
        handcrafted = np.c_[
            np.reshape([candidate.features for candidate in candidates], (-1, WORD_FEATURE_COUNT + 4)),
            2 * name_embeddings @ embedding_by_text[texts[row - is_caption]],
            np.log1p(counts) / 3,
            counts > 0,
            np.tile([np.log1p(len(candidate_lists[row - is_caption])) / 3, is_caption], (len(candidates), 1)),
        ]
        features = torch.from_numpy(
            np.c_[name_embeddings * width**0.5, 3 * handcrafted, span_embeddings * width**0.5]
        ).float()
        candidate_sets.append(
            CandidateSet(text, embedding_by_text[text], candidates, name_embeddings, features)
        )
    return [*zip(candidate_sets[::2], candidate_sets[1::2], strict=True)]


def _compute_word_features(phrase: Phrase, raw_words: list[str], count: int) -> list[float]:
    start, end = phrase.start, phrase.positions.stop
    words, before, after = (
        raw_words[start:end],
        "".join(raw_words[start - 1 : start]),
        "".join(raw_words[end : end + 1]),
    )
    return [
        len(words) == 1,
        len(words) == 2,
        all(word.istitle() for word in words),
        normalize_word(before) in DETERMINERS,
        words[0].startswith(("@", "#")),
        " ".join(phrase.words) in ALIASES,
        min(len(raw_words), 60) / 30,
        start == 0,
        end == len(raw_words),
        words[-1].endswith(":"),
        normalize_word(before) in STOP_WORDS or not before[-1:].isalnum(),
        normalize_word(after) in STOP_WORDS or not (after and words[-1][-1].isalnum()),
        count > 1,
        not STOP_WORDS.isdisjoint(phrase.words),
        all(simplemma.is_known(word, lang="en") for word in phrase.words),
    ]
