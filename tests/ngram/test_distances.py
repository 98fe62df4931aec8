import random
from collections import Counter

import pytest

from senmon.ngram.distance import compare, compare_with_frequencies, jensen_shannon, repetition, unknown_rate


def corpus(prefix, size, seed=0):
    draw = random.Random(seed)
    return [[f"{prefix}{int(draw.paretovariate(0.5))}" for _ in range(10)] for _ in range(size)]


def test_the_divergence_runs_from_zero_to_one():
    assert jensen_shannon(Counter("aab"), Counter("aab")) == 0
    assert jensen_shannon(Counter("aab"), Counter("xy")) == pytest.approx(1)
    assert jensen_shannon(Counter("ab"), Counter("ac")) == pytest.approx(0.5)


def test_unknown_words_are_counted_as_often_as_they_occur():
    assert unknown_rate(Counter("aaab"), Counter("bc")) == 0.75


def test_corpora_with_no_common_word_are_as_far_apart_as_can_be():
    found = compare(corpus("a", 400), corpus("b", 50))
    assert found.words == 500
    assert (found.distances.unknown_words, found.distances.proxy_a_distance) == (1, 2)
    assert found.excess == pytest.approx(1)
    assert found.distances.cross_entropy_gap > 2


def test_more_of_the_same_text_stays_at_the_noise_floor_however_much_there_is():
    found = compare(corpus("a", 400), corpus("a", 3000, seed=1))
    assert found.floor.jensen_shannon > 0.05
    assert found.excess < 0.03
    assert found.distances.unknown_words == pytest.approx(found.floor.unknown_words, abs=0.02)
    assert abs(found.distances.cross_entropy_gap) < 0.2
    assert found.distances.proxy_a_distance < 0.3


def test_a_frequency_list_stands_for_the_text_that_it_was_counted_on():
    frequencies = Counter(word for sentence in corpus("a", 3000, seed=1) for word in sentence)
    assert compare_with_frequencies(corpus("a", 400), frequencies).excess < 0.03
    assert compare_with_frequencies(corpus("b", 400), frequencies).excess > 0.99


def test_repetition_is_the_share_of_phrases_that_recur():
    assert repetition(["abcd", "abce"]) == 0.5
