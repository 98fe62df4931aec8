"""The words by which two sources are compared, and where they differ."""

import re
import unicodedata
from dataclasses import dataclass

import regex

# Scripts written without spaces. With no analyser, each of their characters counts as a word.
_UNSPACED = r"\p{Han}\p{Hiragana}\p{Katakana}\p{Thai}\p{Lao}\p{Khmer}\p{Myanmar}\p{Tibetan}ーｰ"
_WORD = regex.compile(rf"[\w--[{_UNSPACED}]]+|\S\p{{Grapheme_Extend}}*", regex.V1)
_ASCII_WORD = re.compile(r"\w+|\S", re.ASCII)  # the same words, found three times as fast


@dataclass(frozen=True, slots=True)
class Difference:
    """A run of words that one text has in place of the other's. One side is empty where words were only added."""

    old: tuple[str, ...]  # as written
    new: tuple[str, ...]
    old_span: tuple[int, int]  # character offsets
    new_span: tuple[int, int]


def fold(text: str) -> str:
    """The text without distinctions of case or width."""
    return unicodedata.normalize("NFKC", text).casefold()


def words(text: str) -> list[str]:
    """The folded words and punctuation marks of a text."""
    folded = fold(text)
    return (_ASCII_WORD if folded.isascii() else _WORD).findall(folded)


def similarity(first: str, second: str) -> float:
    """The match score, 0-100: one minus the edit distance in words, over the longer text's length."""
    from rapidfuzz.distance import Levenshtein

    return 100 * Levenshtein.normalized_similarity(words(first), words(second))


def differences(old: str, new: str) -> list[Difference]:
    """What must change, in reading order, to turn `old` into `new`. Case, width and spacing do not count."""
    from rapidfuzz.distance import Levenshtein

    before, after = list(_WORD.finditer(old)), list(_WORD.finditer(new))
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


def _run(found: "list[regex.Match[str]]", start: int, end: int) -> tuple[tuple[str, ...], tuple[int, int]]:
    if start == end:
        position = found[start - 1].end() if start else 0
        return (), (position, position)
    return tuple(word[0] for word in found[start:end]), (found[start].start(), found[end - 1].end())
