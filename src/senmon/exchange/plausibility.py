"""Noticing a memory that is well formed but wrong: its columns are swapped, or its rows do not belong together."""

import math
import re
import statistics
from collections.abc import Sequence
from contextlib import suppress

from senmon.text.detection import detect
from senmon.text.languages import base
from senmon.text.rules import rules_for

_FEWEST_CHARACTERS = 60
_FEWEST_PAIRS = 50
_LEAST_CORRELATION = 0.3  # that of 50 shuffled pairs is 0, give or take 0.14


def are_swapped(first: Sequence[str], second: Sequence[str], source: str, target: str) -> bool:
    """Whether the first column is in the target language, and the second in the source language."""
    left, right = (" ".join(column)[:20_000].lower() for column in (first, second))
    if base(source) == base(target) or min(len(left.encode()), len(right.encode())) < _FEWEST_CHARACTERS:
        return False
    # The detector takes most of a second to load, so it is only asked to confirm a suspicion.
    if _fit(left, source) + _fit(right, target) >= _fit(left, target) + _fit(right, source):
        return False
    return (detect(first, [source, target]), detect(second, [source, target])) == (target, source)


def look_misaligned(lengths: Sequence[tuple[int, int]]) -> bool:
    """Whether the lengths of sources and targets are unrelated. Long sentences have long translations."""
    if len(lengths) >= _FEWEST_PAIRS:
        sources, targets = ([math.log1p(length) for length in side] for side in zip(*lengths, strict=True))
        with suppress(statistics.StatisticsError):  # all are equally long
            return statistics.correlation(sources, targets) < _LEAST_CORRELATION
    return False


def _fit(text: str, language: str) -> int:
    words = re.findall(r"\w+", text)
    foreign = sum(not word.isascii() for word in words) if base(language) == "en" else 0
    return sum(word in rules_for(language).function_words for word in words) - foreign
