"""The search by itself, over a made-up model whose every probability is known."""

import math
from itertools import product

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.engines.neural.constraints import Constraints, Phrase
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.runtime import START, Prediction
from senmon.engines.neural.search import BeamSearch, Problem, allocate

EOS = 0


class Words:
    """A vocabulary of one-letter words."""

    target_pieces = ("</s>", "▁a", "▁b", "▁c")

    def encode_target(self, text, word_start=True):
        return [self.target_pieces.index(f"▁{word}") for word in text.split()]

    def decode(self, tokens):
        return "".join(self.target_pieces[token] for token in tokens).replace("▁", " ")


def next_scores(source, written):
    logits = np.random.default_rng([*source, len(written), *written]).normal(size=4)
    return (logits - np.log(np.exp(logits).sum())).astype(np.float32)


class RandomModel:
    """It holds three sentences at a time, and attends to source position n while it writes word n."""

    def __init__(self):
        self.sources = {}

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
        self.scores = np.array([next_scores(self.sources[s], w) for s, w in zip(slots, self.written, strict=True)])
        best = np.argsort(-self.scores)[:, :k]
        looking = np.eye(64, dtype=np.float32)[[len(written) for written in self.written]]
        return Prediction(best, np.take_along_axis(self.scores, best, 1), None, looking)

    def log_probabilities(self, rows, tokens):
        return self.scores[rows, tokens]


def solve(*problems):
    assert len(list(BeamSearch(RandomModel(), 0, EOS).solve(iter(problems)))) == len(problems)
    return problems[0].found


def constraints(required=(), banned=()):
    phrases = [each if isinstance(each, Phrase) else Phrase(each) for each in required]
    return Constraints(phrases, [Phrase(each) for each in banned], range(64), Words())


def score(source, tokens):
    whole = [*tokens, EOS]
    return sum(next_scores(source, whole[:index])[token] for index, token in enumerate(whole)) / len(whole)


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


@pytest.mark.parametrize("seed", range(5))
def test_a_wide_constrained_beam_finds_the_best_string_that_satisfies_it(seed):
    def is_reachable(tokens):
        """A phrase counts as appended once the model would stop, or when it takes the last steps that are left."""
        text = Words().decode(tokens)
        start = text.find(" a b") // 2
        return start in (0, 1) and all(next_scores([seed], tokens[:n]).argmax() != EOS for n in range(start + 1))

    strings = [list(tokens) for length in (2, 3, 4) for tokens in product((1, 2, 3), repeat=length)]
    problem = Problem(Input([seed]), longest=5, beam=200, margin=math.inf, constraints=constraints(["a b"]))
    found = [each.tokens for each in solve(problem) if each.complete and not each.appended]
    best = sorted(filter(is_reachable, strings), key=lambda tokens: -score([seed], tokens))
    assert found[:1] == best[:1]


phrases = st.lists(st.sampled_from("abc"), min_size=1, max_size=3).map(" ".join)


@given(st.integers(0, 999), st.integers(1, 6), st.lists(phrases, min_size=1, max_size=5))
def test_every_required_phrase_is_written_at_any_beam(seed, beam, required):
    wanted = constraints(required)
    best = solve(Problem(Input([seed]), longest=wanted.tokens + 6, beam=beam, margin=1.5, constraints=wanted))[0]
    text = Words().decode(best.tokens)
    assert all(text.count(f" {phrase}") >= required.count(phrase) for phrase in required)


@given(st.integers(0, 999), st.integers(1, 4))
def test_a_banned_phrase_is_never_written(seed, beam):
    found = solve(
        Problem(Input([seed]), longest=12, beam=beam, margin=1.5, constraints=constraints(["a"], ["a b", "c"]))
    )
    assert found
    assert not any(" a b" in (text := Words().decode(each.tokens)) or " c" in text for each in found)


def test_a_phrase_is_offered_only_where_the_model_attends_to_its_source():
    wanted, attention = constraints([Phrase("a b", range(2, 3))]), np.eye(64, dtype=np.float32)
    assert wanted.fitting(wanted.start, attention[1]) == ()
    assert wanted.next_tokens(wanted.start, wanted.fitting(wanted.start, attention[2])) == {1}


def test_a_false_start_does_not_hide_a_phrase():
    wanted = constraints(["a b"])
    progress = wanted.start
    for token in Words().encode_target("a a b"):
        progress = wanted.after(progress, token, wanted.fitting(progress, None))
    assert not progress.owed


def test_slots_go_to_each_bank_in_turn_from_the_highest():
    banks = np.array([3, 3, 3, 2, 2, 1, 0, 0])
    order = allocate(np.zeros(8, np.intp), banks, -np.arange(8.0))
    assert banks[order[:5]].tolist() == [3, 2, 1, 0, 3]


def test_neighbours_with_other_beams_and_constraints_change_nothing():
    def problems():
        return [
            Problem(Input([n]), 12, 1 + n % 4, 1.5, constraints(["b c"]) if n % 3 == 0 else None) for n in range(12)
        ]

    together = problems()
    solve(*together)
    assert [each.found for each in together] == [solve(alone) for alone in problems()]
