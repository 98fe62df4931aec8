"""Choosing the few pairs that together have most to say about a text. The engine pays for each word that it reads."""

from collections.abc import Sequence
from functools import lru_cache
from itertools import pairwise

from senmon.memory.pairs import Match
from senmon.memory.words import words

MOST = 12
BUDGET = 7.0  # words in the chosen sources, for each word of the text
LEAST_GAIN = 0.04  # the share of the text that a further pair must add
COVERED = 0.3  # what is left of a phrase's worth each time that a chosen pair has it
CLOSENESS = 0.003  # the worth of a point of match score
_OVERHEAD = 5  # words; what a sentence costs however short it is
_LONG_WORD = 8  # letters; up to this, a longer word is taken for a rarer one

_Phrase = tuple[str, ...]


def complementary(text: str, candidates: Sequence[Match]) -> list[Match]:
    """Greedily cover the text's words and pairs of words, preferring pairs that are short and close to it."""
    phrases, length = _phrases(text)
    worth = {phrase: sum(min(len(word), _LONG_WORD) for word in phrase) / len(phrase) for phrase in phrases}
    total, left = sum(worth.values()), BUDGET * length
    offers = []
    for match in candidates:
        own, cost = _phrases(match.pair.source.plain)
        offers.append((match, [phrase for phrase in own if phrase in worth], cost))
    chosen: list[Match] = []
    while offers and left > 0 and len(chosen) < MOST:
        gains = [sum(map(worth.__getitem__, shared)) / total * (length / cost) ** 0.5 for _, shared, cost in offers]
        best = max(range(len(offers)), key=lambda index: gains[index] + CLOSENESS * offers[index][0].score)
        match, shared, cost = offers.pop(best)
        if gains[best] < LEAST_GAIN and chosen:
            break
        chosen.append(match)
        left -= cost
        for phrase in shared:
            worth[phrase] *= COVERED
    return chosen


@lru_cache(maxsize=4096)
def _phrases(text: str) -> tuple[tuple[_Phrase, ...], int]:
    """A text's words and pairs of words, where its ends count as words, and what it costs to read."""
    found = words(text)
    return tuple(dict.fromkeys([*zip(found), *pairwise([" ", *found, " "])])), len(found) + _OVERHEAD
