"""Counting a corpus's n-grams in memory, one order at a time, each by one counting sort."""

from typing import NamedTuple

import numpy as np
from numba import njit
from numpy.typing import NDArray

from senmon.ngram.vocabulary import START, Tokens

Integers = NDArray[np.int32]

_NONE = -1


class Counts(NamedTuple):
    """The distinct n-grams of one order, sorted by context and word."""

    contexts: Integers  # each one's row in the order below, without its last word
    words: Integers
    suffixes: Integers  # and its row there without its first word
    occurrences: Integers


def count(tokens: Tokens, vocabulary_size: int, order: int) -> list[Counts]:
    """The counts of each order. Unigrams list the whole vocabulary, and no n-gram spans two sentences."""
    empty = np.zeros(vocabulary_size, np.int32)
    occurrences = np.bincount(tokens, minlength=vocabulary_size).astype(np.int32)
    counts = [Counts(empty, np.arange(vocabulary_size, dtype=np.int32), empty, occurrences)]
    rows = tokens.astype(np.int32)  # at each position, the row of the n-gram that ends there
    by_word = _sorted_positions(np.flatnonzero(tokens != START).astype(np.int32), rows, vocabulary_size, 0)
    for _ in range(1, order):
        # A stable sort by context keeps the words in order within each context.
        positions = _sorted_positions(by_word, rows, len(counts[-1].words), 1)
        rows, columns = _distinct(positions, tokens, rows)
        counts.append(Counts(*columns))
    return counts


@njit(cache=True, nogil=True)
def _sorted_positions(positions: Integers, rows: Integers, row_count: int, back: int) -> Integers:
    """Sort positions by the row that ends `back` places earlier, and drop those that have none."""
    keys = np.empty_like(positions)
    starts = np.zeros(row_count + 2, np.int32)
    for index, position in enumerate(positions):
        keys[index] = rows[position - back]
        if keys[index] != _NONE:
            starts[keys[index] + 2] += 1
    for row in range(row_count):
        starts[row + 2] += starts[row + 1]
    ordered = np.empty(starts[-1], np.int32)
    for index, key in enumerate(keys):
        if key != _NONE:
            ordered[starts[key + 1]] = positions[index]
            starts[key + 1] += 1
    return ordered


@njit(cache=True, nogil=True)
def _distinct(positions: Integers, tokens: Tokens, shorter_rows: Integers) -> tuple[Integers, Integers]:
    """Number the runs of equal n-grams. Returns each position's row, and the columns of `Counts`."""
    rows = np.full(len(tokens), _NONE, np.int32)
    columns = np.zeros((4, len(positions)), np.int32)
    contexts, words, suffixes, occurrences = columns[0], columns[1], columns[2], columns[3]
    row, last_context, last_suffix = -1, _NONE, _NONE
    for position in positions:
        context, suffix = shorter_rows[position - 1], shorter_rows[position]
        if context != last_context or suffix != last_suffix:
            row, last_context, last_suffix = row + 1, context, suffix
            contexts[row], words[row], suffixes[row] = context, tokens[position], suffix
        occurrences[row] += 1
        rows[position] = row
    return rows, columns[:, : row + 1].copy()
