"""RIBES, a measure of word order (Isozaki et al. 2010), with the results of the official scorer, version 1.03.1."""

import math
from bisect import bisect_left
from collections import defaultdict
from collections.abc import Iterator, Sequence
from heapq import nlargest
from typing import NamedTuple

ALPHA = 0.25  # the weight of precision
BETA = 0.10  # the weight of brevity


def ribes(hypothesis: Sequence[str], reference: Sequence[str], alpha: float = ALPHA, beta: float = BETA) -> float:
    """The score, from 0 to 1, of one sentence's words against a reference's."""
    positions = _reference_positions(hypothesis, reference)
    if len(positions) >= 2:
        order = _ascending_pairs(positions) / math.comb(len(positions), 2)
    elif len(positions) == len(reference) == 1:
        order = 1.0
    else:
        return 0.0
    precision = len(positions) / len(hypothesis)
    brevity = min(1.0, math.exp(1 - len(reference) / len(hypothesis)))
    return order * math.pow(precision, alpha) * math.pow(brevity, beta)


class _Anchor(NamedTuple):
    length: int  # of the shortest n-gram around a word that occurs exactly once in each sentence
    position: int  # of the word in the reference


def _reference_positions(hypothesis: Sequence[str], reference: Sequence[str]) -> list[int]:
    """Where each word of the hypothesis stands in the reference. The shorter context decides, then the left one."""
    from_left = _anchors(hypothesis, reference)
    from_right = reversed(list(_anchors(hypothesis[::-1], reference[::-1])))
    positions = []
    for left, right in zip(from_left, from_right, strict=True):
        if left and (not right or left.length <= right.length):
            positions.append(left.position)
        elif right:
            positions.append(len(reference) - 1 - right.position)
    return positions


def _anchors(hypothesis: Sequence[str], reference: Sequence[str]) -> Iterator[_Anchor | None]:
    """Each word's anchor by its left context.

    The official scorer counts ever longer n-grams, which is cubic on repetitive text. An n-gram is unique as soon as
    it is longer than its best rival's match, so the lengths of the matches give the same answer directly.
    """
    matches = zip(_match_lengths(hypothesis, hypothesis), _match_lengths(hypothesis, reference), strict=True)
    for index, (in_itself, in_reference) in enumerate(matches):
        rivals = [length for position, length in in_itself.items() if position != index]
        best = nlargest(2, in_reference, key=in_reference.__getitem__)
        rivals += [in_reference[position] for position in best[1:]]
        length = max(rivals, default=0) + 1
        yield _Anchor(length, best[0]) if best and in_reference[best[0]] >= length else None


def _match_lengths(words: Sequence[str], other: Sequence[str]) -> Iterator[dict[int, int]]:
    """For each word, its positions in `other`, with how many words in a row agree up to there."""
    positions = defaultdict(list)
    for position, word in enumerate(other):
        positions[word].append(position)
    lengths: dict[int, int] = {}
    for word in words:
        lengths = {position: lengths.get(position - 1, 0) + 1 for position in positions[word]}
        yield lengths


def _ascending_pairs(positions: Sequence[int]) -> int:
    seen: list[int] = []
    pairs = 0
    for position in positions:
        smaller = bisect_left(seen, position)
        seen.insert(smaller, position)
        pairs += smaller
    return pairs
