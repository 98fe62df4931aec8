"""Noticing a memory that is well formed but wrong: its columns are swapped, or its rows do not belong together."""

import math
import re
import statistics
from collections.abc import Sequence

import langcodes
import regex

from senmon.text.detection import detect
from senmon.text.languages import base
from senmon.text.rules import rules_for

_FEWEST_CHARACTERS = 60
_FEWEST_PAIRS = 50
_LEAST_CORRELATION = 0.3  # that of 50 shuffled pairs is 0, give or take 0.14
_STRETCH = 60  # rows
_SOUND = 0.65  # a correlation that chance does not give to so many
_LEAST_SPREAD = 0.15  # of log lengths; a file that is sorted by length has too little to judge by
_LONGEST_SLIP = 5  # rows


def are_swapped(first: Sequence[str], second: Sequence[str], source: str, target: str) -> bool:
    """Whether the first column is in the target language, and the second in the source language."""
    left, right = (" ".join(column)[:20_000].lower() for column in (first, second))
    scripts = _script_of(source), _script_of(target)
    if scripts.count("Latn") == 1 and (_is_latin(left), _is_latin(right)) in ((True, False), (False, True)):
        return _is_latin(left) != (scripts[0] == "Latn")  # which shows in however few words
    if base(source) == base(target) or min(len(left.encode()), len(right.encode())) < _FEWEST_CHARACTERS:
        return False
    # The detector takes most of a second to load, so it is only asked to confirm a suspicion.
    if _fit(left, source) + _fit(right, target) >= _fit(left, target) + _fit(right, source):
        return False
    return (detect(first, [source, target]), detect(second, [source, target])) == (target, source)


def look_misaligned(lengths: Sequence[tuple[int, int]]) -> bool:
    """Whether targets' lengths do not follow their sources', in all the rows or in some stretch of them."""
    if len(lengths) < _FEWEST_PAIRS:
        return False
    sources, targets = _logarithms(lengths)
    starts = [*range(0, len(lengths) - _STRETCH, _STRETCH // 2), max(len(lengths) - _STRETCH, 0)]
    return _correlation(sources, targets, 1) < _LEAST_CORRELATION or any(
        _has_slipped(sources[start : start + _STRETCH], targets[start : start + _STRETCH]) for start in starts
    )


def look_shuffled(lengths: Sequence[tuple[int, int]]) -> bool:
    """Whether no part of a memory seems to be aligned. This is the surer half of `look_misaligned`."""
    if len(lengths) < _FEWEST_PAIRS:
        return False
    sources, targets = _logarithms(lengths)
    return statistics.pstdev(sources) > _LEAST_SPREAD and _correlation(sources, targets, 1) < _LEAST_CORRELATION


def _logarithms(lengths: Sequence[tuple[int, int]]) -> list[list[float]]:
    return [[math.log1p(length) for length in side] for side in zip(*lengths, strict=True)]


def _has_slipped(sources: list[float], targets: list[float]) -> bool:
    """Whether the targets fit the sources a few rows away much better than their own, as after a lost line."""
    own = _correlation(sources, targets, 1)
    if own >= _SOUND or statistics.pstdev(sources) < _LEAST_SPREAD:
        return False
    return any(
        _correlation(first[rows:], second[:-rows], 0) > max(_SOUND, own + _LEAST_CORRELATION)
        for rows in range(1, _LONGEST_SLIP + 1)
        for first, second in ((sources, targets), (targets, sources))
    )


def _correlation(first: list[float], second: list[float], if_constant: float) -> float:
    try:
        return statistics.correlation(first, second)
    except statistics.StatisticsError:
        return if_constant


def _script_of(language: str) -> str | None:
    return langcodes.get(language).maximize().script


def _is_latin(text: str) -> bool | None:
    """Whether all of the letters are Latin, or none. None if they are mixed, or there are no letters."""
    kinds = {bool(letter[1]) for letter in regex.finditer(r"(\p{Latin})|\p{L}", text)}
    return kinds.pop() if len(kinds) == 1 else None


def _fit(text: str, language: str) -> int:
    words = re.findall(r"\w+", text)
    foreign = sum(not word.isascii() for word in words) if base(language) == "en" else 0
    return sum(word in rules_for(language).function_words for word in words) - foreign
