import math
import time

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.metrics.ribes import ribes


@pytest.mark.parametrize(
    ("hypothesis", "reference", "expected"),
    [
        ("shut the red valve", "shut the red valve", 1),
        ("valve red the shut", "shut the red valve", 0),
        ("shut red the valve", "shut the red valve", 5 / 6),
        ("shut valve", "shut the red valve", math.exp(-1) ** 0.1),
        ("shut that big valve", "shut valve", 0.5**0.25),
        ("valve", "valve", 1),
        ("valve", "the valve", 0),
        ("", "valve", 0),
        ("no no no", "no no no", (2 / 3) ** 0.25),
    ],
)
def test_scores_worked_out_from_the_definition(hypothesis, reference, expected):
    assert ribes(hypothesis.split(), reference.split()) == pytest.approx(expected)


def by_counting_ngrams(hypothesis, reference):
    def occurrences(ngram, words):
        return [start for start in range(len(words)) if words[start : start + len(ngram)] == ngram]

    def position(index):
        for width in range(len(hypothesis)):
            for start in index - width, index:
                ngram = hypothesis[max(start, 0) : start + width + 1]
                found = occurrences(ngram, reference)
                if len(ngram) == width + 1 and len(found) == len(occurrences(ngram, hypothesis)) == 1:
                    return [found[0] + index - start]
        return []

    found = [place for index in range(len(hypothesis)) for place in position(index)]
    pairs = [first < second for index, first in enumerate(found) for second in found[index + 1 :]]
    if not pairs:
        return 0
    brevity = min(1, math.exp(1 - len(reference) / len(hypothesis)))
    return sum(pairs) / len(pairs) * (len(found) / len(hypothesis)) ** 0.25 * brevity**0.1


words = st.lists(st.sampled_from("abc"), min_size=2, max_size=12)


@given(words, words)
def test_repeated_words_are_placed_as_counting_ngrams_places_them(hypothesis, reference):
    assert ribes(hypothesis, reference) == pytest.approx(by_counting_ngrams(hypothesis, reference))


def test_a_runaway_repetition_is_scored_quickly():
    start = time.process_time()
    assert ribes(["la"] * 500, ["la"] * 500) == pytest.approx((2 / 500) ** 0.25)
    assert time.process_time() - start < 3
