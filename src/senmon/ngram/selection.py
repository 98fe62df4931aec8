"""Which sentences of a general pool resemble a domain (Moore and Lewis 2010; Axelrod, He and Gao 2011)."""

from collections.abc import Iterable, Iterator, Sequence

import numpy as np
from numpy.typing import ArrayLike, NDArray

from senmon import progress
from senmon.errors import TrainingError
from senmon.ngram.kneser_ney import estimate
from senmon.ngram.model import LanguageModel
from senmon.ngram.vocabulary import Tokens, Vocabulary
from senmon.text.words import folded_words

Scores = NDArray[np.float64]

ORDER = 3
MOST_CHARACTERS = 10_000_000  # that one model learns from
_BATCH = 10_000  # sentences


def selection_scores(domain: Sequence[str], pool: Sequence[str], *, order: int = ORDER, seed: int = 0) -> Scores:
    """For each plain sentence of the pool, `cross_entropy_difference`. Lower means more like the domain.

    Both models have the domain's vocabulary, and the general one learns from as much text, drawn from the pool. Unlike
    in the papers, a second draw scores the sentences of the first, which would otherwise seem general for having been
    seen. Beyond the scores themselves, memory does not grow with the pool.
    """
    if not any(map(str.strip, domain)):
        raise TrainingError("Selecting data needs sentences of the domain to compare with. Learn some first.")
    if len(pool) < 2:
        return np.zeros(len(pool))
    random = np.random.default_rng(seed)
    own = _first(domain, random.permutation(len(domain)), MOST_CHARACTERS)
    vocabulary, tokens = Vocabulary.learn(_words(domain, own))
    inside = estimate(vocabulary, tokens, order, warn=False)
    size = sum(len(domain[row]) for row in own)
    draws = [_first(pool, half, size) for half in np.array_split(random.permutation(len(pool)), 2)]
    seen, other = (vocabulary.encode(_words(pool, draw)) for draw in draws)
    outside, stand_in = (estimate(vocabulary, each, order, warn=False) for each in (seen, other))

    scores = np.empty(len(pool))
    with progress.task("Scoring general sentences", len(pool)) as advance:
        for start in range(0, len(pool), _BATCH):
            batch = vocabulary.encode(map(folded_words, pool[start : start + _BATCH]))
            scores[start : start + _BATCH] = cross_entropy_difference(inside, outside, batch)
            advance(min(_BATCH, len(pool) - start))
    scores[draws[0]] = cross_entropy_difference(inside, stand_in, seen)
    return scores


def cross_entropy_difference(inside: LanguageModel, outside: LanguageModel, tokens: Tokens) -> Scores:
    """H_in - H_out of each sentence, in bits for each token. The models must share a vocabulary."""
    return inside.cross_entropies(tokens) - outside.cross_entropies(tokens)


def sentence_weights(scores: ArrayLike) -> Scores:
    """Selection scores as weights from 1, for the most like the domain, down to 0 (Wang et al. 2017)."""
    values = np.asarray(scores, np.float64)
    if not len(values) or values.min() == values.max():
        return np.ones(len(values))
    weights: Scores = (values.max() - values) / (values.max() - values.min())
    return weights


def _first(texts: Sequence[str], rows: Iterable[int], characters: int) -> list[int]:
    """As many of the rows as it takes to reach a number of characters."""
    taken = []
    for row in rows:
        taken.append(int(row))
        characters -= len(texts[row])
        if characters <= 0:
            break
    return taken


def _words(texts: Sequence[str], rows: Iterable[int]) -> Iterator[list[str]]:
    return (folded_words(texts[row]) for row in rows)
