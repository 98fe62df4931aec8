from itertools import product

import numpy as np
import pytest

from senmon.engines.neural.training.recipe import Example
from senmon.errors import TrainingError
from senmon.ngram.kneser_ney import estimate
from senmon.ngram.selection import (
    cross_entropy_difference,
    selection_scores,
    sentence_weights,
)
from senmon.ngram.vocabulary import Vocabulary
from senmon.workflows.adaptation.selecting import weighed


def sentences(pattern, *slots):
    return [pattern.format(*words) for words in product(*map(str.split, slots))]


PUMPS = sentences("{} the {} {}.", "Close Open Check Clean", "inlet outlet main spare", "valve pump seal")
CHAT = sentences("{} like {} {} today.", "I We They You", "a one that this", "pizza film song coffee")
PUMPS_JA = sentences("{}の{}を{}。", "入口 出口 予備 本体", "弁 ポンプ 配管", "閉める 開ける 点検する 洗う")
CHAT_JA = sentences("{}は{}{}が好きだ。", "私 彼 母 友達", "この あの その どの", "映画 歌 寿司 猫")


@pytest.mark.parametrize(("own", "general"), [(PUMPS, CHAT), (PUMPS_JA, CHAT_JA)])
def test_the_domains_sentences_in_a_pool_score_lowest(own, general):
    scores = selection_scores(own[5:], own[:5] + general)
    assert scores[:5].max() < scores[5:].min()


def test_both_sides_of_a_pair_count():
    pool = [(PUMPS[0], PUMPS_JA[0]), (PUMPS[1], CHAT_JA[0]), (CHAT[0], PUMPS_JA[1]), *zip(CHAT, CHAT_JA, strict=True)]
    weights = np.array([pair.weight for pair in weighed([Example(*pair) for pair in pool], PUMPS[2:], PUMPS_JA[2:])])
    assert weights[0] > weights[1:3].max() >= weights[1:3].min() > weights[3:].max()


def test_no_sentence_seems_general_for_having_been_in_the_sample():
    random = np.random.default_rng(0)
    text = [" ".join(f"w{word}" for word in random.integers(200, size=20)) for _ in range(600)]
    assert np.abs(selection_scores(text[:200], text[200:])).max() < 1.5


def test_identical_models_score_zero():
    vocabulary, tokens = Vocabulary.learn(map(str.split, PUMPS))
    models = [estimate(vocabulary, tokens, 3, warn=False) for _ in range(2)]
    assert list(cross_entropy_difference(*models, vocabulary.encode(map(str.split, CHAT)))) == [0] * len(CHAT)


@pytest.mark.parametrize(("scores", "weights"), [([-2, 0, 2], [1, 0.5, 0]), ([3, 3], [1, 1]), ([], [])])
def test_weights_run_from_one_down_to_zero(scores, weights):
    assert list(sentence_weights(scores)) == weights


def test_any_pool_is_scored_but_an_empty_domain_is_refused():
    for pool in [], ["One."], ["", "<s>", "…"]:
        assert np.isfinite(selection_scores(PUMPS, pool)).sum() == len(pool)
    with pytest.raises(TrainingError, match="sentences of the domain"):
        selection_scores([" "], CHAT)
