"""How far apart two corpora are. A small sample is far even from itself, so each figure comes with its noise floor."""

import random
from collections import Counter
from collections.abc import Iterable, Mapping, Sequence
from dataclasses import dataclass
from itertools import accumulate, chain, takewhile
from typing import Self

import numpy as np

from senmon.ngram.kneser_ney import estimate
from senmon.ngram.selection import cross_entropy_difference
from senmon.ngram.vocabulary import Vocabulary, predicted_lengths

Sentences = Sequence[Sequence[str]]  # of words

MOST_WORDS = 20_000  # in one sample
_FOLDS = 5
FEWEST_SENTENCES = 2 * _FOLDS
_ORDER = 2  # samples this small teach a longer model nothing more
_PHRASE = 3  # words


@dataclass(frozen=True, slots=True)
class Distances:
    """The last two need whole sentences, which a list of word frequencies does not have."""

    unknown_words: float  # the share of the first corpus's running words that the second lacks
    jensen_shannon: float  # 0-1
    cross_entropy_gap: float | None = None  # bits for each token
    proxy_a_distance: float | None = None  # 0-2


@dataclass(frozen=True, slots=True)
class Comparison:
    words: int  # in each sample
    distances: Distances
    floor: Distances  # between two samples of the first corpus
    excess: float  # how far the divergence goes from its floor towards 1. It hardly depends on the samples' size.

    @classmethod
    def of(cls, words: int, distances: Distances, floor: Distances) -> Self:
        room = 1 - floor.jensen_shannon
        return cls(words, distances, floor, max(0, distances.jensen_shannon - floor.jensen_shannon) / (room or 1))


def compare(own: Sentences, other: Sentences) -> Comparison:
    """Compare samples of equal size. Sentences should be distinct, and each corpus needs `FEWEST_SENTENCES`."""
    samples = [*_halves(own), _shuffled(other, seed=1)]
    size = min(MOST_WORDS, *(sum(map(len, sample)) for sample in samples))
    first, second, foreign = (_cut(sample, size) for sample in samples)
    return Comparison.of(size, _distances(first, foreign), _distances(first, second))


def compare_with_frequencies(own: Sentences, frequencies: Mapping[str, float]) -> Comparison:
    """Compare with as many words drawn from a frequency list."""
    halves = _halves(own)
    size = min(MOST_WORDS, *(sum(map(len, half)) for half in halves))
    first, second = (_word_counts(_cut(half, size)) for half in halves)
    words = list(filter(_is_word, frequencies))
    drawn = Counter(random.Random(0).choices(words, [frequencies[word] for word in words], k=second.total()))
    distances, floor = (Distances(unknown_rate(first, each), jensen_shannon(first, each)) for each in (drawn, second))
    return Comparison.of(size, distances, floor)


def unknown_rate(own: Counter[str], other: Counter[str]) -> float:
    return sum(count for word, count in own.items() if word not in other) / max(1, own.total())


def jensen_shannon(first: Counter[str], second: Counter[str]) -> float:
    """The divergence of two word distributions in bits: 0 if they are the same, 1 if they share no word."""
    counts = np.array([(first[word], second[word]) for word in first | second], float).reshape(-1, 2)
    shares = counts / np.maximum(1, counts.sum(axis=0))
    ratios = np.divide(shares, shares.mean(axis=1, keepdims=True), out=np.ones_like(shares), where=shares > 0)
    return float((shares * np.log2(ratios)).sum() / 2)


def repetition(sentences: Sentences) -> float:
    """The share of a sample's three-word phrases that another of its sentences has too."""
    phrases = Counter(
        phrase
        for sentence in _cut(_shuffled(sentences, seed=0), MOST_WORDS)
        for phrase in set(zip(*(sentence[start:] for start in range(_PHRASE)), strict=False))
    )
    return sum(count for count in phrases.values() if count > 1) / max(1, phrases.total())


def _distances(own: Sentences, other: Sentences) -> Distances:
    counts = _word_counts(own), _word_counts(other)
    return Distances(unknown_rate(*counts), jensen_shannon(*counts), *_model_distances(own, other))


def _model_distances(own: Sentences, other: Sentences) -> tuple[float | None, float | None]:
    """The cross-entropy gap and the proxy A-distance (Ben-David et al. 2007), by cross-validation.

    The two language models are also the classifier: a sentence goes to the one that finds it likelier.
    """
    if min(len(own), len(other)) < _FOLDS:
        return None, None
    vocabulary = Vocabulary(chain(*own, *other))
    sides = [[vocabulary.encode(side[fold::_FOLDS]) for fold in range(_FOLDS)] for side in (own, other)]
    differences = []
    for fold in range(_FOLDS):
        inside, outside = (
            estimate(vocabulary, np.concatenate(side[:fold] + side[fold + 1 :]), _ORDER, warn=False) for side in sides
        )
        differences.append([cross_entropy_difference(inside, outside, side[fold]) for side in sides])
    of_own, of_other = map(np.concatenate, zip(*differences, strict=True))
    gap = -np.average(of_own, weights=predicted_lengths(np.concatenate(sides[0])))
    error = (np.mean(of_own >= 0) + np.mean(of_other < 0)) / 2
    return float(gap), max(0.0, float(2 * (1 - 2 * error)))


def _halves(sentences: Sentences) -> tuple[Sentences, Sentences]:
    shuffled = _shuffled(sentences, seed=0)
    return shuffled[::2], shuffled[1::2]


def _shuffled(sentences: Sentences, seed: int) -> Sentences:
    return random.Random(seed).sample(sentences, len(sentences))


def _cut(sentences: Sentences, words: int) -> Sentences:
    """The first sentences, up to exactly this many words."""
    starts = takewhile(lambda start: start < words, accumulate(map(len, sentences), initial=0))
    return [sentence[: words - start] for sentence, start in zip(sentences, starts, strict=False)]


def _word_counts(sentences: Iterable[Sequence[str]]) -> Counter[str]:
    return Counter(filter(_is_word, chain.from_iterable(sentences)))


def _is_word(token: str) -> bool:
    """Numbers and punctuation are no vocabulary, and frequency lists leave them out."""
    return token[:1].isalpha()
