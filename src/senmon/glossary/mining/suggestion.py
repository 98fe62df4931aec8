"""Glossary entries that a memory implies: phrases typical of it, which it translates in one way."""

import math
from collections import Counter
from collections.abc import Iterator, Sequence
from dataclasses import dataclass

import numpy as np

from senmon import progress
from senmon.glossary.matching import Glossary, find_terms
from senmon.glossary.mining.alignment import LONGEST_PHRASE
from senmon.glossary.mining.candidates import Candidate, candidates, spread
from senmon.glossary.mining.corpus import Indices, Side
from senmon.glossary.mining.pairs import aligned_phrases
from senmon.glossary.terms import Term
from senmon.glossary.verification import has_term
from senmon.text.words import fold

_LEAST_KEYNESS = 10  # times as frequent as in ordinary text
_MOST_KEYNESS = 2000  # beyond this, the lists know too little
_LEAST_LINKED = 0.25  # of a phrase's uses must be aligned with its target
_LEAST_CONSISTENCY = 0.5
_NESTED = 0.8  # a phrase with this share of its uses inside one longer phrase is only a part of that
_NAME_WEIGHT = 0.6  # a word that is copied needs an entry less than one that is translated
_CHECKED_PAIRS = 100
_EXAMPLE_LENGTH = 70


@dataclass(frozen=True, slots=True)
class Suggestion:
    source: str
    target: str
    count: int  # different pairs whose source has the term
    consistency: float  # 0-1: the share of them, or of an even sample of a hundred, whose translation has the target
    example: str
    example_translation: str

    @property
    def term(self) -> Term:
        return Term(self.source, self.target)


def suggest(
    pairs: Sequence[tuple[str, str]],
    source: str,
    target: str,
    known: Sequence[Glossary] = (),
    *,
    limit: int = 200,
    min_count: int = 3,
) -> list[Suggestion]:
    """The best first. Terms that the `known` glossaries translate, and targets that they ban, are left out."""
    pairs = list(dict.fromkeys(pairs))
    first, second, phrases = aligned_phrases(pairs, source, target)
    found: dict[str, Suggestion] = {}
    with progress.task("Choosing terms", limit) as advance:
        for candidate, texts in _ranked(list(candidates(first, second, phrases, min_count)), first, min_count):
            if len(found) == limit:
                break
            term, translation = candidate.entry()
            if fold(term) in found or _is_known(term, translation, known):
                continue
            sample = spread(texts, _CHECKED_PAIRS)
            consistency = sum(has_term(pairs[text][1], translation, target) for text in sample) / len(sample)
            if consistency >= _LEAST_CONSISTENCY:
                example = min(candidate.texts(), key=lambda text: abs(len(pairs[text][0]) - _EXAMPLE_LENGTH))
                found[fold(term)] = Suggestion(term, translation, len(texts), round(consistency, 2), *pairs[example])
                advance(1)
    return list(found.values())


def _ranked(found: list[Candidate], side: Side, min_count: int) -> Iterator[tuple[Candidate, list[int]]]:
    """Each good candidate with the texts that have it."""
    places = _places(side, [candidate.key for candidate in found])
    found = [each for each in found if len(each.renderings[0]) >= max(min_count, _LEAST_LINKED * len(places[each.key]))]
    inside = _counts_inside_others(found, side, places)
    scored = []
    for candidate in found:
        count, (first, last, target_first, target_last) = len(places[candidate.key]), candidate.renderings[0][0]
        keyness = min(count / len(side.ids) / candidate.general_frequency, _MOST_KEYNESS)
        if keyness >= _LEAST_KEYNESS and inside[candidate.key] < _NESTED * count:
            score = math.log(keyness) * math.log1p(count) * math.sqrt(len(candidate.renderings[0]) / count)
            is_copied = fold(side.written(first, last)) == fold(candidate.sides[1].written(target_first, target_last))
            scored.append((score * (_NAME_WEIGHT if is_copied else 1), candidate))
    for _, candidate in sorted(scored, key=lambda each: -each[0]):
        if len(texts := np.unique(side.text_numbers[places[candidate.key]]).tolist()) >= min_count:
            yield candidate, texts


def _places(side: Side, keys: list[int]) -> dict[int, Indices]:
    """Where each phrase begins, whether or not it was aligned there."""
    starts = [side.phrases(length) for length in range(1, LONGEST_PHRASE + 1)]
    every = np.concatenate([side.keys(first, first + extra) for extra, first in enumerate(starts)])
    order = np.argsort(every)
    positions, every = np.concatenate(starts)[order], every[order]
    bounds = (np.searchsorted(every, np.array(keys, np.int64), edge) for edge in ("left", "right"))
    return {key: positions[start:end] for key, start, end in zip(keys, *bounds, strict=True)}


def _counts_inside_others(found: list[Candidate], side: Side, places: dict[int, Indices]) -> Counter[int]:
    """For each phrase, the count of the commonest candidate that holds it."""
    parts = [
        (start, end, len(places[candidate.key]))
        for candidate in found
        for first, last, *_ in candidate.renderings[0][:1]
        for start in range(first, last + 1)
        for end in range(start, last + 1)
        if (start, end) != (first, last)
    ]
    starts, ends, counts = np.array(sorted(parts, key=lambda part: part[2]), np.intp).reshape(-1, 3).T
    return Counter(dict(zip(side.keys(starts, ends).tolist(), counts.tolist(), strict=True)))


def _is_known(term: str, translation: str, glossaries: Sequence[Glossary]) -> bool:
    return any(
        (each.targets and each.span == (0, len(term))) or fold(translation) in map(fold, each.banned)
        for each in find_terms(glossaries, term)
    )
