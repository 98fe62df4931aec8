"""Which words of sentence pairs translate each other, and the phrases that those links make.

The links come from IBM Model 1 (Brown et al. 1993) in both directions, smoothed as in Moore (2004), over content words.
"""

from collections.abc import Iterator
from itertools import pairwise
from typing import NamedTuple

import numpy as np
from numpy.typing import NDArray

from senmon.glossary.mining.corpus import Indices, Side

LONGEST_PHRASE = 4  # content words
_ROUNDS = 5
_SMOOTHING = 0.002  # keeps a rare word from explaining all the words around it
_UNLINKED = 0.002  # the weight of having no counterpart, against the probabilities of the words on offer
_SAME_SPELLING = 4.0
_DIAGONAL = 1.5  # how fast a link's weight falls with the distance between two words' places
_SURE, _TIED = 0.4, 0.9  # words that only ever occur together share their counterparts evenly
_MOST_CELLS = 8_000_000  # pairs of words held at once; a larger corpus is aligned part by part
_MOST_CELLS_A_PAIR = 10_000

Weights = NDArray[np.float32]


class Links(NamedTuple):
    sources: Indices
    targets: Indices


class Phrases(NamedTuple):
    """Pairs of phrases that translate each other, by the positions of their first and last words."""

    first: Indices
    last: Indices
    target_first: Indices
    target_last: Indices

    def only(self, chosen: NDArray[np.bool_] | Indices) -> "Phrases":
        return Phrases(*(positions[chosen] for positions in self))


def align(source: Side, target: Side) -> Links:
    cells = np.diff(source.bounds) * np.diff(target.bounds)
    texts = np.flatnonzero((cells > 0) & (cells <= _MOST_CELLS_A_PAIR))
    total = np.cumsum(cells[texts])
    size = int(total[-1]) if len(texts) else 0
    cuts = np.searchsorted(total, np.linspace(0, size, -(-size // _MOST_CELLS) + 1), side="right")
    parts = [links for start, end in pairwise(cuts) for links in _align_part(source, target, texts[start:end])]
    return Links(*(np.concatenate([np.zeros(0, np.intp), *(part[side] for part in parts)]) for side in (0, 1)))


def phrase_pairs(source: Side, target: Side, links: Links) -> Phrases:
    """Each source phrase whose words are linked to one target phrase, to which no other word is linked."""
    lowest, highest = _reach(links.sources, links.targets, len(source.ids))
    lowest_back, highest_back = _reach(links.targets, links.sources, len(target.ids))
    found = []
    for length in range(1, LONGEST_PHRASE + 1):
        first = source.phrases(length)
        first = first[np.all([highest[first + offset] >= 0 for offset in range(length)], axis=0)]
        inside = first + np.arange(length)[:, None]
        pairs = Phrases(first, first + length - 1, lowest[inside].min(axis=0), highest[inside].max(axis=0))
        is_short = pairs.target_last - pairs.target_first < LONGEST_PHRASE
        pairs = pairs.only(is_short & (target.runs[pairs.target_first] == target.runs[pairs.target_last]))
        inside = np.minimum(pairs.target_first + np.arange(LONGEST_PHRASE)[:, None], pairs.target_last)
        is_closed = (lowest_back[inside].min(axis=0) >= pairs.first) & (highest_back[inside].max(axis=0) <= pairs.last)
        found.append(pairs.only(is_closed))
    return Phrases(*map(np.concatenate, zip(*found, strict=True)))


def _reach(own: Indices, other: Indices, size: int) -> tuple[Indices, Indices]:
    """The first and the last position that each word is linked to. The last is -1 if there is none."""
    lowest, highest = np.full(size, np.iinfo(np.intp).max), np.full(size, -1)
    np.minimum.at(lowest, own, other)
    np.maximum.at(highest, own, other)
    return lowest, highest


def _align_part(source: Side, target: Side, texts: Indices) -> Iterator[Links]:
    """The links of each direction. Only one of them can join two words to a compound, so both count."""
    heights, widths = np.diff(source.bounds)[texts], np.diff(target.bounds)[texts]
    sizes = heights * widths
    rows, columns = np.divmod(np.arange(sizes.sum()) - np.repeat(np.cumsum(sizes) - sizes, sizes), widths.repeat(sizes))
    prior = np.ones(len(rows), np.float32)
    if source.rules.spaced == target.rules.spaced:  # Japanese and English share too little of their order
        prior *= np.exp(-_DIAGONAL * abs((rows + 0.5) / heights.repeat(sizes) - (columns + 0.5) / widths.repeat(sizes)))
    rows += source.bounds[texts].repeat(sizes)
    columns += target.bounds[texts].repeat(sizes)
    codes, cells = np.unique(source.ids[rows] * len(target.vocabulary) + target.ids[columns], return_inverse=True)
    source_ids, target_ids = np.divmod(codes, len(target.vocabulary))
    numbers = {word: number for number, word in enumerate(target.vocabulary)}
    twins = np.array([numbers.get(word, -1) for word in source.vocabulary])
    prior[(twins[source_ids] == target_ids)[cells]] *= _SAME_SPELLING
    for choosers, offered_ids, side in (columns, source_ids, target), (rows, target_ids, source):
        posteriors = _posteriors(choosers, cells, offered_ids, prior, len(side.vocabulary))
        best = np.zeros(len(side.ids), np.float32)
        np.maximum.at(best, choosers, posteriors)
        sure = posteriors > np.maximum(_SURE, _TIED * best)[choosers]
        yield Links(rows[sure], columns[sure])


def _posteriors(choosers: Indices, cells: Indices, offered_ids: Indices, prior: Weights, vocabulary: int) -> Weights:
    """For each cell, how likely the word at `choosers` is to translate the other. `cells` number the pairs of words."""
    weights = prior
    for _ in range(_ROUNDS):
        counts = np.bincount(cells, _shares(weights, choosers))
        totals = np.bincount(offered_ids, counts) + _SMOOTHING * vocabulary
        weights = (counts / totals[offered_ids]).astype(np.float32)[cells] * prior
    return _shares(weights, choosers)


def _shares(weights: Weights, choosers: Indices) -> Weights:
    return weights / (np.bincount(choosers, weights) + _UNLINKED).astype(np.float32)[choosers]
