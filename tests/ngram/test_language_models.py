import gzip
import math
import random
from collections import Counter, defaultdict

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from numba import njit

from senmon.errors import InputError, ModelError, TrainingError, UsageError
from senmon.ngram.arpa import read_arpa, write_arpa
from senmon.ngram.kneser_ney import FallbackWarning, estimate
from senmon.ngram.model import LanguageModel
from senmon.ngram.trie import ROOT, advance
from senmon.ngram.vocabulary import END, START, UNKNOWN, Vocabulary

corpora = st.lists(st.lists(st.sampled_from(["a", "b", "c", "é\u00a0語", "\\"]), max_size=7), min_size=1, max_size=12)
orders = st.integers(1, 6)


def model_of(sentences, order):
    return estimate(*Vocabulary.learn(sentences), order, warn=False)


def state_after(model, history):
    state = ROOT
    for word in history:
        state = model.start if word == "<s>" else model.advance(state, model.vocabulary.id_of(word))[1]
    return state


def probability(model, word, history=()):
    return 10 ** model.advance(state_after(model, history), model.vocabulary.words.index(word))[0]


def textbook(sentences, order):
    """Modified Kneser-Ney straight from its formulas, as a function from a sentence to its score."""
    wrapped = [("<s>", *sentence, "</s>") for sentence in sentences]
    raw = Counter(s[i : i + n] for s in wrapped for n in range(1, order + 1) for i in range(len(s) - n + 1))
    before = Counter(gram[1:] for gram in raw)
    counts = {g: raw[g] if len(g) == order or g[0] == "<s>" else before[g] for g in raw if g != ("<s>",)}
    discounts, following = {}, defaultdict(dict)
    for n in range(1, order + 1):
        t = Counter(count for gram, count in counts.items() if len(gram) == n)
        found = t[1] and t[2] and t[3] and [k - (k + 1) * t[1] / (t[1] + 2 * t[2]) * t[k + 1] / t[k] for k in (1, 2, 3)]
        discounts[n] = [0, *(found if found and min(found) >= 0 else (0.5, 1, 1.5))]
    for gram, count in counts.items():
        following[gram[:-1]][gram[-1]] = count

    def p(word, history):
        lower = p(word, history[1:]) if history else 1 / (len(following[()]) + 1)
        seen, taken = following.get(history), discounts[len(history) + 1]
        if not seen:
            return lower
        own, freed = seen.get(word, 0), sum(taken[min(count, 3)] for count in seen.values())
        return (own - taken[min(own, 3)] + freed * lower) / sum(seen.values())

    def score(sentence):
        s = ("<s>", *sentence, "</s>")
        return sum(math.log10(p(s[i], s[max(0, i - order + 1) : i]) or 1e-99) for i in range(1, len(s)))

    return score


def test_a_worked_example_with_the_fallback_discounts():
    with pytest.warns(FallbackWarning, match="[12]-grams"):
        model = estimate(*Vocabulary.learn([["a", "b"], ["a", "c"]]), 2)
    unigrams = [probability(model, word) for word in ("a", "b", "c", "</s>", "<unk>")]
    assert unigrams == pytest.approx([0.2, 0.2, 0.2, 0.3, 0.1])
    bigrams = [probability(model, word, [last]) for last, word in (("<s>", "a"), ("a", "b"), ("b", "</s>"))]
    assert bigrams == pytest.approx([0.6, 0.35, 0.65])
    assert 2 ** model.cross_entropy(model.vocabulary.encode([["a", "b"]])) == pytest.approx(0.1365 ** (-1 / 3))


@pytest.mark.filterwarnings("error")
def test_estimated_discounts_follow_the_formulas():
    draw = random.Random(0)
    words, weights = list(map(str, range(2000))), [rank**-1.4 for rank in range(1, 2001)]
    sentences = [draw.choices(words, weights, k=draw.randint(1, 12)) for _ in range(1500)]
    model, expected = estimate(*Vocabulary.learn(sentences[:1400]), 4), textbook(sentences[:1400], 4)
    assert model.score(sentences[1300:]) == pytest.approx(list(map(expected, sentences[1300:])), abs=1e-4)


@given(corpora, corpora, orders)
def test_any_corpus_and_order_follow_the_formulas(train, test, order):
    expected = np.array(list(map(textbook(train, order), train + test)))
    possible = expected > -90  # a discount can be zero, and then some words cannot follow at all
    assert model_of(train, order).score(train + test)[possible] == pytest.approx(expected[possible], abs=1e-4)


@given(corpora, orders)
def test_every_context_sums_to_one(sentences, order):
    vocabulary = Vocabulary(["a", "b", "unseen"])  # so that <unk> occurs, and one word does not
    model = estimate(vocabulary, vocabulary.encode(sentences), order, warn=False)
    for state in range(len(model.trie.contexts) - 1):
        assert sum(10 ** model.advance(state, word)[0] for word in range(len(vocabulary))) == pytest.approx(1)


def test_histories_that_cannot_differ_later_share_a_state():
    model = model_of(["abc", "xbd"], 3)
    assert state_after(model, "ab") != state_after(model, "xb")
    assert state_after(model, "cb") == state_after(model, "db") == state_after(model, "b")
    assert state_after(model, ["a", "unheard"]) == ROOT == model.advance(state_after(model, "bc"), END)[1]


def test_a_decoder_can_query_from_its_own_kernel():
    @njit
    def total(trie, state, words):
        score = 0.0
        for word in words:
            log_prob, state = advance(trie, state, word)
            score += log_prob
        return score

    model = model_of(["abc", "ac"], 3)
    words = model.vocabulary.encode(["acb"])[1:]
    assert total(model.trie, model.start, words) == pytest.approx(model.score(["acb"])[0])


def test_markers_in_the_text_are_unknown_words():
    vocabulary, tokens = Vocabulary.learn([["<s>", "a", "</s>"]])
    assert list(tokens) == list(vocabulary.encode([["<s>", "a", "</s>"]])) == [START, UNKNOWN, 3, UNKNOWN, END]


def test_bad_arguments_are_refused_before_any_kernel_reads_them():
    vocabulary, tokens = Vocabulary.learn(["ab"])
    with pytest.raises(TrainingError, match="one sentence"):
        estimate(*Vocabulary.learn([]))
    for arguments in (vocabulary, tokens, 0), (vocabulary, tokens[:-1]), (Vocabulary(), tokens):
        with pytest.raises(UsageError):
            estimate(*arguments)
    with pytest.raises(ModelError, match="vocabulary"):
        model_of(["a"], 2).cross_entropies(tokens)


@given(corpora, orders, st.sampled_from(["model.arpa", "model.arpa.gz"]))
def test_files_give_back_the_very_same_model(tmp_path_factory, sentences, order, name):
    folder, model = tmp_path_factory.mktemp("models"), model_of(sentences, order)
    write_arpa(model, folder / name)
    model.save(folder / "model.lm")
    for copy in read_arpa(folder / name), LanguageModel.load(folder / "model.lm"):
        assert (copy.vocabulary.words, copy.sizes) == (model.vocabulary.words, model.sizes)
        assert all(map(np.array_equal, copy.trie, model.trie))


def test_a_saved_model_that_is_cut_short_is_refused(tmp_path):
    path = tmp_path / "model.lm"
    model_of(["abc"], 3).save(path)
    whole = path.read_bytes()
    for size in 0, 50, len(whole) - 1:
        path.write_bytes(whole[:size])
        with pytest.raises(ModelError, match="again"):
            LanguageModel.load(path)


# Pruned, so that "b c" is gone though "a b c" stays; unsorted, and with no <unk>.
ARPA = """written by another toolkit
\\data\\
ngram 1=5
ngram 2=2
ngram 3=1

\\1-grams:
-0.9 c -0.4
-0.7 b -0.3
-0.6 a -0.2
-99 <s> -0.1
-0.5 </s>

\\2-grams:
-0.25 a b -0.05
-0.15 <s> a

\\3-grams:
-0.01 a b c

\\end\\
"""


@pytest.mark.parametrize(
    "data", [ARPA.encode(), ARPA.replace("\n", "\r\n").encode("utf-8-sig"), gzip.compress(ARPA.encode())], ids=range(3)
)
def test_another_toolkits_file_backs_off_as_the_format_says(tmp_path, data):
    (tmp_path / "lm").write_bytes(data)
    expected = [-0.15 - 0.25 - 0.01 - 0.4 - 0.5, -0.15 - 0.25 - 0.05 - 0.3 - 0.5, -0.1 - 100 - 0.5]
    assert read_arpa(tmp_path / "lm").score(["abc", "ab", "z"]) == pytest.approx(expected)


@pytest.mark.parametrize(
    ("old", "new", "message"),
    [
        ("\\data\\", "", "not an ARPA file"),
        ("ngram 1=5", "ngram 1=five", "line 3: expected the number of words"),
        ("ngram 2=2", "ngram 2=3", "line 18: the header promises 3 2-grams, but there are 2"),
        ("-0.7 b", "-0,7 b", "line 9: expected a log probability"),
        ("-0.7 b", "0.7 b", "line 9: expected a log probability"),
        ("-0.01 a b c", "-0.01 a b", "line 19: expected a log probability"),
        ("<s> a\n", "<s> z\n", "line 16: the word 'z' is not among"),
        ("<s> a\n", "a b\n", "line 16: this n-gram is listed twice"),
        ("a b c", "b b c", "line 19: this n-gram's beginning is not listed"),
        ("</s>", "d", "lack </s>"),
        ("\\3-grams:", "\\4-grams:", r"line 18: expected \\3-grams:"),
        ("\\end\\", "", "cut short"),
    ],
)
def test_a_broken_file_is_refused_with_the_place(tmp_path, old, new, message):
    (tmp_path / "lm.arpa").write_text(ARPA.replace(old, new))
    with pytest.raises(InputError, match=message):
        read_arpa(tmp_path / "lm.arpa")


def test_a_word_with_a_space_is_not_written_as_two(tmp_path):
    with pytest.raises(ModelError, match="'New York'"):
        write_arpa(model_of([["New York"]], 2), tmp_path / "lm.arpa")
