"""How much likelier a text's words are in each domain than in the language at large.

A classifier needs examples of every answer, and users give none of "anything else". Word frequencies of the general
language stand in for them. They also say which of a tiny domain's words matter: `valve` does, and `before` does not.
"""

import re
import zlib
from collections import Counter, defaultdict
from collections.abc import Callable, Sequence
from dataclasses import dataclass
from functools import lru_cache
from typing import Self

import numpy as np
import regex
import Stemmer
from numpy.typing import NDArray

from senmon.routing.features import normalised

_BY_PAIRS = r"\p{Han}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}"
# Hiragana is left out: it spells Japanese grammar, which says nothing of the subject.
_RUN = regex.compile(
    rf"([{_BY_PAIRS}]+)"
    rf"|(\p{{Katakana}}[\p{{Katakana}}ー]*|[[\p{{L}}\p{{M}}]--[{_BY_PAIRS}\p{{Hiragana}}\p{{Katakana}}ー]]+)",
    regex.V1,
)
_PAIR = regex.compile(rf"[{_BY_PAIRS}]{{2}}")
_ASCII_RUN = re.compile("[a-z]+")  # the same words, found faster

_DISCOUNT = 0.75  # taken from each count and given to the general language
_GLOSSARY_SHARE = 0.1  # of a domain's running words
_PRIOR_WORDS = 20  # of the general language, added to each domain so that a single sentence proves little
_RARE = 1e-6  # the frequency lists end here
_GRAMMATICAL = 2e-3  # a word this frequent counts half: it shows style, not subject
_MAX_RATIO = 8.0  # no single word outweighs a sentence of strange ones


def terms(text: str, language: str) -> list[str]:
    """The distinct word stems of a normalised text, with pairs of characters where a script has no spaces."""
    stem = _stemmer(language)
    if text.isascii():
        return list(dict.fromkeys(map(stem, _ASCII_RUN.findall(text))))
    found: list[str] = []
    for run, word in _RUN.findall(text):
        found += [stem(word)] if word else [run[start : start + 2] for start in range(max(1, len(run) - 1))]
    return list(dict.fromkeys(found))


@dataclass(frozen=True, slots=True)
class VocabularyModel:
    """A unigram model of each domain, smoothed towards the general language by absolute discounting."""

    hashes: NDArray[np.uint32]  # [entries] sorted; one entry for each term of each domain
    domains: NDArray[np.int32]  # [entries]
    gains: NDArray[np.float32]  # [entries] log of the likelihood ratio, over that of an unseen term
    unseen: NDArray[np.float32]  # [domains] log of the ratio of a term that the domain lacks

    @classmethod
    def train(
        cls, sentences: Sequence[Sequence[list[str]]], glossaries: Sequence[Sequence[list[str]]], language: str
    ) -> Self:
        """Both arguments hold, for each domain, the `terms` of each text."""
        general = _general_frequency(language)
        hashes: list[int] = []
        domains: list[int] = []
        gains: list[float] = []
        unseen = []
        for domain, (texts, glossary) in enumerate(zip(sentences, glossaries, strict=True)):
            known, ratios, lacking = _log_ratios(texts, glossary, general)
            hashes += map(_hash, known)
            domains += [domain] * len(known)
            gains += (ratios - lacking).tolist()
            unseen.append(lacking)
        order = np.argsort(hashes, kind="stable")
        return cls(
            np.array(hashes, np.uint32)[order],
            np.array(domains, np.int32)[order],
            np.array(gains, np.float32)[order],
            np.array(unseen, np.float32),
        )

    def evidence(self, text: list[str]) -> NDArray[np.float64]:
        """For each domain, the log of how much likelier these terms are there than in general."""
        hashes = np.array([_hash(term) for term in text], np.uint32)
        starts = self.hashes.searchsorted(hashes)
        counts = self.hashes.searchsorted(hashes, "right") - starts
        entries = np.arange(counts.sum()) + np.repeat(starts + counts - counts.cumsum(), counts)
        gains = np.bincount(self.domains[entries], self.gains[entries], len(self.unseen))
        return gains + len(text) * self.unseen.astype(np.float64)


def _log_ratios(
    sentences: Sequence[list[str]], glossary: Sequence[list[str]], general: Callable[[str], float]
) -> tuple[list[str], NDArray[np.float64], float]:
    """A domain's terms, the log likelihood ratio of each, and that of any other term."""
    counts = Counter(term for sentence in sentences for term in sentence)
    listed = {term for entry in glossary for term in entry}
    known = sorted(counts.keys() | listed)
    own = np.maximum(np.array([counts[term] for term in known]) - _DISCOUNT, 0) / (counts.total() + _PRIOR_WORDS)
    if listed:
        in_glossary = np.array([term in listed for term in known]) / (len(listed) + _PRIOR_WORDS)
        own = (1 - _GLOSSARY_SHARE) * own + _GLOSSARY_SHARE * in_glossary
    frequency = np.array([general(term) for term in known])
    rest = 1 - own.sum()
    ratios = np.minimum(np.log(own / frequency + rest), _MAX_RATIO) / (1 + frequency / _GRAMMATICAL)
    # Halfway between sharing the rest among all words (interpolation) and among the unseen ones (back-off).
    lacking = rest / np.sqrt(max(0.05, 1 - frequency.sum()))
    return known, ratios, float(np.log(min(1.0, lacking)))


def _hash(term: str) -> int:
    return zlib.crc32(term.encode())


@lru_cache(maxsize=8)
def _stemmer(language: str) -> Callable[[str], str]:
    try:
        return lru_cache(maxsize=50_000)(Stemmer.Stemmer(language, 0).stemWord)
    except KeyError:
        return str


@lru_cache(maxsize=2)
def _general_frequency(language: str) -> Callable[[str], float]:
    import wordfreq

    frequency: defaultdict[str, float] = defaultdict(float)
    characters: defaultdict[str, float] = defaultdict(float)
    if language in wordfreq.available_languages("small"):
        for word, share in wordfreq.get_frequency_dict(language, "small").items():
            for term in terms(normalised(word), language):
                frequency[term] += share
            for character in word:
                characters[character] += share
    total = sum(frequency.values())

    def general(term: str) -> float:
        if not total:  # with no list, go by length: the commoner a word, the shorter it is
            return max(_RARE, 0.1 * 0.25 ** len(term))
        # A pair of characters may span two words, which the list cannot show: it is at least as likely as by chance.
        by_chance = characters.get(term[0], 0) * characters.get(term[1], 0) if _PAIR.fullmatch(term) else 0
        return max(_RARE, frequency.get(term, 0) / total, by_chance)

    return general
