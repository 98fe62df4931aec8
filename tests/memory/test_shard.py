import random

import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.memory.shard import MAX_WORDS, Query, Shard
from senmon.memory.words import similarity


def shard_of(sources):
    return Shard.build((number, source, "") for number, source in enumerate(sources))


def assert_same_as_comparing_every_pair(shard, sources, text, limit, floor):
    scored = [(round(similarity(text, source), 9), number) for number, source in enumerate(sources) if source]
    expected = sorted((hit for hit in scored if hit[0] >= floor), reverse=True)[:limit]
    assert [(round(score, 9), number) for score, number in shard.best(Query.of(text), limit, floor)] == expected


sentences = st.lists(st.sampled_from(["a", "b", "c", "the", ".", "弁"]), max_size=12).map(" ".join)


@given(st.lists(sentences, max_size=30), sentences, st.integers(1, 8), st.sampled_from([1, 30, 50, 100]))
def test_search_finds_what_comparing_every_pair_finds(sources, text, limit, floor):
    assert_same_as_comparing_every_pair(shard_of(sources), sources, text, limit, floor)


@pytest.mark.parametrize("length", [10, 63, 64, 65, 128, 200])
def test_search_stays_exact_with_long_sentences_and_rare_words(length):
    chance = random.Random(length)

    def word():
        return f"w{int(2000 ** chance.random())}"

    def edited(words):
        choices = [chance.choices([[old], [], [word()], [old, word()]], [6, 1, 1, 1])[0] for old in words]
        return " ".join(new for choice in choices for new in choice)

    originals = [[word() for _ in range(length)] for _ in range(10)]
    sources = [edited(original) for original in originals * 15]
    shard = shard_of(sources)
    for original in originals:
        assert_same_as_comparing_every_pair(shard, sources, " ".join(original), 8, 30)


def test_an_overlong_source_has_no_fuzzy_match_but_is_in_the_concordance():
    text = "word " * MAX_WORDS + "needle"
    shard = shard_of([text])
    assert shard.best(Query.of(text), 4, 30) == []
    assert list(shard.containing("needle")) == [0]


def test_a_phrase_is_found_within_one_side_whatever_its_case_and_spacing():
    shard = Shard.build([(1, "Cross the street (now).", "Über die Straße"), (2, "A  street\nstreet", "Eine Gasse")])
    assert list(shard.containing("STREET")) == [2, 1]
    assert list(shard.containing("über  die STRASSE")) == list(shard.containing("(now")) == [1]
    assert list(shard.containing("street eine")) == list(shard.containing(" ")) == []
