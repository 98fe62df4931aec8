"""Interpolated modified Kneser-Ney smoothing (Chen and Goodman 1998), as KenLM's `lmplz` computes it.

It departs in one point: `<unk>` may occur in the corpus, and then counts like any word. A closed vocabulary needs that.
"""

import warnings

import numpy as np
from numpy.typing import NDArray

from senmon.errors import TrainingError, UsageError
from senmon.ngram.counting import Counts, Integers, count
from senmon.ngram.model import LanguageModel
from senmon.ngram.trie import Level
from senmon.ngram.vocabulary import END, START, Tokens, Vocabulary

FALLBACK_DISCOUNTS = 0.5, 1.0, 1.5
NEVER = -99.0  # how ARPA files write the log of zero
_MOST_TOKENS = np.iinfo(np.int32).max


class FallbackWarning(UserWarning):
    """A corpus is too small or too regular for its discounts to be estimated."""


def estimate(vocabulary: Vocabulary, tokens: Tokens, order: int = 5, *, warn: bool = True) -> LanguageModel:
    """A model of sentences that `vocabulary` encoded. Its words that they lack are as likely as unknown ones."""
    _check(vocabulary, tokens, order)
    counts = count(tokens, len(vocabulary), order)
    levels: list[Level] = []
    lower = np.array([1 / (len(vocabulary) - 1)])  # unigrams lean on a uniform choice among all but <s>
    for length in range(1, order + 1):
        grams = counts.pop(0)
        adjusted = _adjusted(grams, counts[0] if counts else None)
        if length == 1:
            adjusted[START] = 0
        discounts = _discounts(adjusted)
        if warn and not discounts and len(adjusted):
            message = f"The text is too small or too regular to estimate discounts for {length}-grams."
            warnings.warn(f"{message} Using {FALLBACK_DISCOUNTS}.", FallbackWarning, stacklevel=2)
        taken = np.array([0, *(discounts or FALLBACK_DISCOUNTS)])[np.minimum(adjusted, 3)]
        totals = np.bincount(grams.contexts, adjusted, len(lower))
        freed = np.bincount(grams.contexts, taken, len(lower))
        lower = (adjusted - taken + freed[grams.contexts] * lower[grams.suffixes]) / totals[grams.contexts]
        if levels:
            levels[-1].backoffs[:] = _log(np.divide(freed, totals, out=np.ones(len(totals)), where=totals > 0))
        levels.append(Level(grams.contexts, grams.words, _log(lower), np.zeros(len(lower), np.float32)))
    levels[0].log_probs[START] = NEVER
    return LanguageModel.of(vocabulary, levels)


def _check(vocabulary: Vocabulary, tokens: Tokens, order: int) -> None:
    if order < 1:
        raise UsageError(f"A language model's order is {order}. It must be 1 or more.")
    if not 0 < len(tokens) <= _MOST_TOKENS:
        raise TrainingError(f"A language model needs between one sentence and {_MOST_TOKENS:,} words of text.")
    is_wrapped = np.array_equal(tokens == START, np.roll(tokens == END, 1)) and tokens[0] == START
    if not (is_wrapped and tokens.min() >= 0 and tokens.max() < len(vocabulary)):
        raise UsageError("These tokens are not whole sentences of this vocabulary. Make them with Vocabulary.encode.")


def _adjusted(grams: Counts, longer: Counts | None) -> Integers:
    """The number of distinct words seen before each n-gram. The longest, and those from <s>, keep their own count."""
    if longer is None:
        return grams.occurrences
    before = np.bincount(longer.suffixes, minlength=len(grams.words)).astype(np.int32)
    return np.where(before, before, grams.occurrences)


def _discounts(adjusted: Integers) -> tuple[float, ...] | None:
    """What is taken from a count of one, of two, and of more."""
    having = np.bincount(np.minimum(adjusted, 5), minlength=5).tolist()
    if not all(having[1:4]):
        return None
    ratio = having[1] / (having[1] + 2 * having[2])
    discounts = tuple(k - (k + 1) * ratio * having[k + 1] / having[k] for k in (1, 2, 3))
    return discounts if min(discounts) >= 0 else None


def _log(values: NDArray[np.float64]) -> NDArray[np.float32]:
    return np.log10(values, out=np.full(len(values), NEVER), where=values > 0).astype(np.float32)
