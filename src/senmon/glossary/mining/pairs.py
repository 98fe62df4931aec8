"""The words and terms of each sentence pair with their translations, as training on terms needs them."""

from collections.abc import Sequence
from typing import NamedTuple

import numpy as np

from senmon import progress
from senmon.glossary.mining.alignment import Phrases, align, phrase_pairs
from senmon.glossary.mining.corpus import Side
from senmon.text.words import Span

_LEAST_SHARE = 0.1  # of a phrase's translations; a rarer one is more often a wrong link than a synonym


class AlignedTerm(NamedTuple):
    source_span: Span
    target_span: Span
    lemma: str  # the target as a glossary would list it: with its last word in the dictionary form


def aligned_phrases(pairs: Sequence[tuple[str, str]], source: str, target: str) -> tuple[Side, Side, Phrases]:
    with progress.task("Reading words", 2 * len(pairs)) as advance:
        first = Side([pair[0] for pair in pairs], source, advance)
        second = Side([pair[1] for pair in pairs], target, advance)
    with progress.task("Aligning words"):
        return first, second, phrase_pairs(first, second, align(first, second))


def aligned_terms(
    pairs: Sequence[tuple[str, str]], source: str, target: str, *, min_count: int = 2
) -> list[list[AlignedTerm]]:
    """For each pair, its words and noun phrases whose translation the corpus gives `min_count` times or more.

    They are in the source's order and do not overlap; the shorter wins. A thousand pairs or more give good links.
    """
    first, second, phrases = aligned_phrases(pairs, source, target)
    is_one_word = (phrases.first == phrases.last) & (phrases.target_first == phrases.target_last)
    phrases = phrases.only(is_one_word | (first.are_nominal(*phrases[:2]) & second.are_nominal(*phrases[2:])))
    _, terms, totals = np.unique(first.keys(*phrases[:2]), return_inverse=True, return_counts=True)
    _, renderings = np.unique(second.keys(*phrases[2:]), return_inverse=True)
    _, both, counts = np.unique(terms * len(terms) + renderings, return_inverse=True, return_counts=True)
    phrases = phrases.only(counts[both] >= np.maximum(min_count, _LEAST_SHARE * totals[terms]))

    found: list[list[AlignedTerm]] = [[] for _ in pairs]
    done = -1
    for start, end, target_start, target_end in np.transpose(phrases)[np.lexsort(phrases[:2])].tolist():
        if start > done:
            done, head = end, second.word(target_end)
            lemma = second.written(target_start, target_end).removesuffix(head.text) + head.lemma
            term = AlignedTerm(first.span(start, end), second.span(target_start, target_end), lemma)
            found[first.text_numbers[start]].append(term)
    return found
