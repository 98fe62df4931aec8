"""The search by itself, over a made-up model whose every probability is known."""

import math
import re
from itertools import product

import numpy as np
import pytest
from hypothesis import example, given
from hypothesis import strategies as st

from senmon.engines.neural.allocation import allocate, dba_slots
from senmon.engines.neural.constraints import Constraints, Phrase, Speller
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import START, Prediction
from senmon.engines.neural.search import BeamSearch, Problem

EOS = 0
ALLOCATIONS = "vdba", "dba", "grid"


class Pieces:
    """A vocabulary that takes the longest piece first."""

    eos = EOS

    def __init__(self, *pieces):
        self.target_pieces = "</s>", *pieces

    def encode_target(self, text, word_start=True):
        rest, tokens = "▁" * word_start + text.replace(" ", "▁"), []
        while piece := max((each for each in self.target_pieces if rest.startswith(each)), key=len, default=""):
            rest, tokens = rest.removeprefix(piece), [*tokens, self.target_pieces.index(piece)]
        return tokens

    def decode(self, tokens):
        return "".join(self.target_pieces[token] for token in tokens).replace("▁", " ")


WORDS = Pieces("▁a", "▁b", "▁c")


def next_scores(source, written, size=4):
    logits = np.random.default_rng([*source, len(written), *written]).normal(size=size)
    return (logits - np.log(np.exp(logits).sum())).astype(np.float32)


def never_done(source, written):
    """The end of sentence is possible but never the best, so nothing counts as appended to a finished sentence."""
    scores = next_scores(source, written)
    scores[EOS] = min(scores[EOS], scores[1:].max() - 0.1)
    return scores


def set_on(vocabulary, *pieces):
    """A model that would write these pieces, each in its turn, whatever came before."""
    tokens = [*map(vocabulary.target_pieces.index, pieces), EOS]
    size = len(vocabulary.target_pieces)
    return lambda _, written: np.where(np.arange(size) == tokens[min(len(written), len(pieces))], -0.1, -4.0)


class RandomModel:
    """It holds three sentences at a time, and attends to source position n while it writes word n."""

    def __init__(self, model):
        self.model, self.sources = model, {}

    def has_room(self):
        return len(self.sources) < 3

    def encode(self, slot, source):
        self.sources[slot] = source.tokens

    def release(self, slot):
        del self.sources[slot]

    def step(self, slots, parents, tokens, k, attention):
        self.written = [
            () if parent == START else (*self.written[parent], token)
            for parent, token in zip(parents, tokens, strict=True)
        ]
        self.scores = np.array([self.model(self.sources[s], w) for s, w in zip(slots, self.written, strict=True)])
        best = np.argsort(-self.scores)[:, :k]
        looking = np.eye(64, dtype=np.float32)[[len(written) for written in self.written]]
        return Prediction(best, np.take_along_axis(self.scores, best, 1), None, looking)

    def log_probabilities(self, rows, tokens):
        return self.scores[rows, tokens]


def solve(*problems, allocation="vdba", model=next_scores):
    search = BeamSearch(RandomModel(model), 0, EOS, allocation=allocation)
    assert len(list(search.solve(iter(problems)))) == len(problems)
    return problems[0].found


def constraints(required=(), banned=(), vocabulary=WORDS, spaced=True):
    phrases = [each if isinstance(each, Phrase) else Phrase([each]) for each in required]
    return Constraints(phrases, banned, range(64), Speller(vocabulary, spaced))


def score(source, tokens, model=next_scores):
    whole = [*tokens, EOS]
    return sum(model(source, whole[:index])[token] for index, token in enumerate(whole)) / len(whole)


def forced(vocabulary, pieces, *required, spaced=True):
    """What becomes of a sentence that a model is set on writing."""
    wanted = constraints(required, vocabulary=vocabulary, spaced=spaced)
    problem = Problem(Input([0] * 64), 20, 4, math.inf, wanted, aligned=True)
    return vocabulary.decode(solve(problem, model=set_on(vocabulary, *pieces))[0].tokens).strip()


@pytest.mark.parametrize("seed", range(5))
def test_a_beam_of_one_is_greedy(seed):
    written = [1 + int(next_scores([seed], [])[1:].argmax())]  # a translation is never empty
    while (token := int(next_scores([seed], written).argmax())) != EOS:
        written.append(token)
    assert solve(Problem(Input([seed]), longest=60, beam=1, margin=1.5))[0].tokens == written


@pytest.mark.parametrize("seed", range(5))
def test_a_beam_that_drops_nothing_ranks_all_strings_as_brute_force_does(seed):
    strings = [list(tokens) for length in (1, 2, 3) for tokens in product((1, 2, 3), repeat=length)]
    found = [each for each in solve(Problem(Input([seed]), longest=4, beam=200, margin=math.inf)) if each.complete]
    assert [each.tokens for each in found] == sorted(strings, key=lambda tokens: -score([seed], tokens))
    assert found[0].score == pytest.approx(score([seed], found[0].tokens))


@pytest.mark.parametrize("allocation", ALLOCATIONS)
@pytest.mark.parametrize(
    ("required", "banned"),
    [
        (["a b"], []),
        (["a b", "a c"], []),
        (["a a b"], []),
        (["a b", "b c"], []),
        (["a", "a"], ["c c"]),
        ([Phrase(["c c", "b"]), "a"], ["b a"]),
    ],
)
def test_a_wide_constrained_beam_ranks_the_strings_that_satisfy_it_as_brute_force_does(allocation, required, banned):
    def satisfies(text):
        choices = [each.texts if isinstance(each, Phrase) else [each] for each in required]
        is_met = all(sum(map(text.count, texts)) >= choices.count(texts) for texts in choices)
        return is_met and not any(each in text for each in banned)

    strings = [list(tokens) for length in range(1, 5) for tokens in product((1, 2, 3), repeat=length)]
    strings = [tokens for tokens in strings if satisfies(WORDS.decode(tokens))]
    problem = Problem(Input([7]), longest=7, beam=5000, margin=math.inf, constraints=constraints(required, banned))
    found = [each.tokens for each in solve(problem, allocation=allocation, model=never_done) if each.complete]
    # Nearer the length limit, the search keeps room for the longest way to write what is owed.
    assert [tokens for tokens in found if len(tokens) < 5] == sorted(
        strings, key=lambda tokens: -score([7], tokens, never_done)
    )


phrases = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(" ".join)
allocations = st.sampled_from(ALLOCATIONS)


@given(st.integers(0, 999), st.integers(1, 6), allocations, st.lists(phrases, min_size=1, max_size=5))
@example(0, 2, "dba", ["a b", "a c", "a a b"])
@example(0, 2, "vdba", ["a b", "a c", "a a b"])
@example(0, 2, "grid", ["a b", "a c", "a a b"])
def test_every_required_phrase_is_written_at_any_beam(seed, beam, allocation, required):
    wanted = constraints(required)
    problem = Problem(Input([seed]), longest=wanted.tokens + 6, beam=beam, margin=1.5, constraints=wanted)
    text = WORDS.decode(solve(problem, allocation=allocation)[0].tokens)
    assert all(text.count(f" {phrase}") >= required.count(phrase) for phrase in required)


@given(st.integers(0, 999), st.integers(1, 4), allocations)
def test_with_no_phrases_each_allocation_is_plain_beam_search(seed, beam, allocation):
    plain, constrained = (Problem(Input([seed]), 12, beam, 1.5, each) for each in (None, constraints()))
    assert solve(constrained, allocation=allocation) == solve(plain)


@given(st.integers(0, 999), st.integers(1, 4), allocations)
def test_a_banned_phrase_is_never_written(seed, beam, allocation):
    found = solve(Problem(Input([seed]), 12, beam, 1.5, constraints(["a"], ["a b", "c"])), allocation=allocation)
    assert found
    assert not any(" a b" in (text := WORDS.decode(each.tokens)) or " c" in text for each in found)


@pytest.mark.parametrize("place", range(3))
def test_a_phrase_is_offered_where_the_model_attends_to_its_source(place):
    vocabulary = Pieces(*(f"▁{letter}" for letter in "abcdefgh"))  # the last is not among a row's best
    assert forced(vocabulary, ["▁a"] * 4, Phrase(["h"], [place])).split().index("h") == place


def test_a_false_start_does_not_hide_a_phrase():
    assert forced(WORDS, ["▁a", "▁a", "▁b"], "a b") == "a a b"


def test_phrases_may_overlap_unless_each_translates_words_of_its_own():
    assert forced(WORDS, ["▁a", "▁b", "▁c"], "a b", "b c") == "a b c"
    assert forced(WORDS, ["▁a", "▁b", "▁c"], Phrase(["a b"], [0]), Phrase(["b c"], [1, 2])).count("b") == 2


def test_any_one_synonym_will_do():
    assert forced(WORDS, ["▁a", "▁b", "▁a"], Phrase(["c", "b"])) == "a b a"


def test_a_phrase_may_take_an_ending_but_not_grow_into_another_word():
    vocabulary = Pieces("▁cat", "▁catalogue", "alogue", "s", "▁here")
    assert forced(vocabulary, ["▁cat", "s", "▁here"], Phrase(["cat"], ending=3)) == "cats here"
    for pieces in ["▁cat", "alogue", "▁here"], ["▁catalogue", "▁here"]:
        assert "cat" in forced(vocabulary, pieces, Phrase(["cat"], ending=3)).split()
    both = Phrase(["cat"], [0], 3), Phrase(["catalogue"], [0], 3)
    assert forced(vocabulary, ["▁catalogue", "▁cat"], *both) == "catalogue cat"


def test_a_japanese_phrase_may_start_and_end_inside_tokens_and_is_forced_without_a_space():
    vocabulary = Pieces("▁", "▁私", "は子", "猫が", "いる", "子", "猫", "犬")
    pieces = ["▁私", "は子", "猫が", "いる"]
    assert forced(vocabulary, pieces, "子猫", spaced=False) == "私は子猫がいる"
    assert re.fullmatch(r"\S*子犬\S*", forced(vocabulary, pieces, "子犬", spaced=False))


def test_dba_passes_on_the_slots_that_a_bank_cannot_fill():
    assert dba_slots([10, 10, 10, 10], 10) == [2, 2, 2, 4]
    assert dba_slots([10, 10, 1, 0], 10) == [2, 7, 1, 0]
    assert dba_slots([0, 1, 10, 10], 10) == [0, 1, 2, 7]


@pytest.mark.parametrize(
    ("allocation", "beam", "kept"),
    [("vdba", 5, [3, 3, 2, 1, 0]), ("vdba", 2, [3, 2]), ("dba", 2, [3, 3]), ("grid", 2, [3, 3, 2, 2, 1, 0, 0])],
)
def test_each_allocation_shares_the_beam_among_the_banks_in_its_own_way(allocation, beam, kept):
    banks = np.array([3, 3, 3, 2, 2, 1, 0, 0])
    assert banks[allocate(allocation, np.zeros(8, np.intp), banks, np.array([beam]), np.array([3]))].tolist() == kept


@pytest.mark.parametrize("allocation", ALLOCATIONS)
def test_neighbours_with_other_beams_and_constraints_change_nothing(allocation):
    def problems():
        wanted = [["b c"], None, ["a", "c c b"]]
        return [
            Problem(Input([n]), 12, 1 + n % 4, 1.5, wanted[n % 3] and constraints(wanted[n % 3])) for n in range(12)
        ]

    together = problems()
    solve(*together, allocation=allocation)
    assert [each.found for each in together] == [solve(alone, allocation=allocation) for alone in problems()]


def test_thousands_of_banned_words_do_not_stall_the_search():
    wanted = constraints(["b"], ["c", *(f"word{number}" for number in range(5000))])
    text = WORDS.decode(solve(Problem(Input([1]), 12, 4, 1.5, wanted))[0].tokens)
    assert ("b" in text, "c" in text) == (True, False)
