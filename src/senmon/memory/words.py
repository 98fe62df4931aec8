"""The words by which two sources are compared, and where they differ."""

import re
from dataclasses import dataclass

from senmon.text.words import WORD, fold


@dataclass(frozen=True, slots=True)
class Difference:
    """A run of words that one text has in place of the other's. One side is empty where words were only added."""

    old: tuple[str, ...]  # as written
    new: tuple[str, ...]
    old_span: tuple[int, int]  # character offsets
    new_span: tuple[int, int]


def words(text: str) -> list[str]:
    """The folded words and punctuation marks of a text. In a script without spaces, each character is a word."""
    return WORD.findall(fold(text))  # folding the text once is much faster than folding each word


def similarity(first: str, second: str) -> float:
    """The match score, 0-100: one minus the edit distance in words, over the longer text's length."""
    from rapidfuzz.distance import Levenshtein

    return 100 * Levenshtein.normalized_similarity(words(first), words(second))


def differences(old: str, new: str) -> list[Difference]:
    """What must change, in reading order, to turn `old` into `new`. Case, width and spacing do not count."""
    from rapidfuzz.distance import Levenshtein

    before, after = list(WORD.finditer(old)), list(WORD.finditer(new))
    edits = Levenshtein.opcodes([fold(word[0]) for word in before], [fold(word[0]) for word in after])
    found = []
    old_start = new_start = 0
    for old_end, new_end, size in edits.as_matching_blocks():  # the last block is empty, and marks the end
        if old_start < old_end or new_start < new_end:
            old_words, old_span = _run(before, old_start, old_end)
            new_words, new_span = _run(after, new_start, new_end)
            found.append(Difference(old_words, new_words, old_span, new_span))
        old_start, new_start = old_end + size, new_end + size
    return found


def _run(found: list[re.Match[str]], start: int, end: int) -> tuple[tuple[str, ...], tuple[int, int]]:
    if start == end:
        position = found[start - 1].end() if start else 0
        return (), (position, position)
    return tuple(word[0] for word in found[start:end]), (found[start].start(), found[end - 1].end())
