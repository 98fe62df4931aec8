"""The language at large: its words, and how frequent they are."""

import re
from collections import defaultdict
from collections.abc import Callable, Mapping
from functools import lru_cache
from typing import Any, Self

import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from senmon.routing.features import normalised

_LISTED = r"\p{Han}\p{Hiragana}"  # scripts without spaces that the frequency lists cut into words
_UNLISTED = r"\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
_RUN = regex.compile(
    rf"([{_LISTED}]+)|([{_UNLISTED}]+)"
    rf"|(\p{{Katakana}}[\p{{Katakana}}ー]*|[[\p{{L}}\p{{M}}]--[{_LISTED}{_UNLISTED}\p{{Katakana}}ー]]+)",
    regex.V1,
)
_ASCII_RUN = re.compile("[a-z]+")  # the same words, found faster
_GRAMMAR = 1e-3
_RARE = 1e-6  # the frequency lists end here


class Lexicon:
    """A router keeps its own copy, so that it cuts text as it did in training and opens without wordfreq."""

    def __init__(self, language: str, frequencies: Mapping[str, float]) -> None:
        self.language, self._frequencies, self._stem = language, frequencies, _stemmer(language)
        unspaced = sorted((word for word in frequencies if word >= "\u3000" and len(word) > 1), key=len)
        self._longest = {word[:2]: len(word) for word in unspaced}

    @classmethod
    def from_arrays(cls, language: str, words: NDArray[np.uint8], frequencies: NDArray[np.float64]) -> Self:
        return cls(language, dict(zip(unpacked(words), frequencies.tolist(), strict=True)))

    def arrays(self) -> dict[str, NDArray[Any]]:
        return {"words": packed(list(self._frequencies)), "frequencies": np.array(list(self._frequencies.values()))}

    def terms(self, text: str) -> list[str]:
        """The distinct word stems of a normalised text."""
        if text.isascii():
            return list(dict.fromkeys(map(self._stem, _ASCII_RUN.findall(text))))
        found: list[str] = []
        for listed, unlisted, word in _RUN.findall(text):
            if word:
                found.append(self._stem(word))
            elif listed:
                found += self._longest_words(listed)
            else:  # pairs of characters stand in for words
                found += [unlisted[start : start + 2] for start in range(max(1, len(unlisted) - 1))]
        return list(dict.fromkeys(found))

    def frequencies(self, terms: list[str]) -> NDArray[np.float64]:
        if not self._frequencies:  # with no list, go by length: the commoner a word, the shorter it is
            return np.array([max(_RARE, 0.1 * 0.25 ** len(term)) for term in terms])
        return np.array([self._frequencies.get(term, _RARE) for term in terms])

    def commonness(self, terms: list[str]) -> NDArray[np.float64]:
        """How likely each term is whatever the subject. Hiragana spells grammar, however rare a word of it is."""
        return np.maximum(
            self.frequencies(terms), [_GRAMMAR * (term[0] >= "ぁ" and max(term) <= "ゖ") for term in terms]
        )

    def _longest_words(self, run: str) -> list[str]:
        words, start, known, longest = [], 0, self._frequencies, self._longest.get
        while start < len(run):
            end = start + longest(run[start : start + 2], 1)
            while end > start + 1 and run[start:end] not in known:
                end -= 1
            words.append(run[start:end])
            start = end
        return words


@lru_cache(maxsize=2)
def general_lexicon(language: str) -> Lexicon:
    import wordfreq

    shares: defaultdict[str, float] = defaultdict(float)
    if language in wordfreq.available_languages("small"):
        stem = _stemmer(language)
        for entry, share in wordfreq.get_frequency_dict(language, "small").items():
            for listed, unlisted, word in _RUN.findall(normalised(entry)):
                shares[listed or unlisted or stem(word)] += share
    total = sum(shares.values())
    return Lexicon(language, {term: max(_RARE, share / total) for term, share in shares.items()})


def packed(words: list[str]) -> NDArray[np.uint8]:
    """Words without line breaks, as one array."""
    return np.frombuffer("".join(f"{word}\n" for word in words).encode(), np.uint8)


def unpacked(words: NDArray[np.uint8]) -> list[str]:
    return words.tobytes().decode().split("\n")[:-1]


@lru_cache(maxsize=8)
def _stemmer(language: str) -> Callable[[str], str]:
    try:
        stem = Stemmer.Stemmer(language, 0).stemWord
    except KeyError:
        return str
    return lru_cache(maxsize=50_000)(lambda word: stem(word) or word)  # it leaves nothing of Greek ίδιο
