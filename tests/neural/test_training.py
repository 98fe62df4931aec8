"""The one training loop, on tiny models."""

import subprocess
import sys
from dataclasses import replace
from itertools import count, islice
from random import Random

import numpy as np
import pytest
from safetensors.numpy import load_file
from tiny_models import ENGLISH, GERMAN, tiny_marian, tiny_t5

from senmon.engines.neural.adapter import Adapter
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.inputs import SEPARATOR, Inputs
from senmon.engines.neural.training.batches import Batches
from senmon.engines.neural.training.loop import train
from senmon.engines.neural.training.recipe import WHOLE_MODEL, Budget, Corpus, Example, Part, Recipe
from senmon.engines.neural.training.term_draws import TermDraws
from senmon.engines.neural.transformers_runtime import TransformersRuntime
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import TrainingError

EXAMPLES = [Example(*pair) for pair in zip(ENGLISH, GERMAN, strict=True)]
CORPUS = Corpus(EXAMPLES[:6], EXAMPLES[:6])
SHORT = Recipe(passes=6, checks=3, batch_tokens=128, model_rate=2e-3, adapter_rate=2e-2, dropout=0)
AMPLE = Budget(1e9)


@pytest.fixture(scope="module")
def models(tmp_path_factory):
    return {make: make(tmp_path_factory.mktemp("model")) for make in (tiny_t5, tiny_marian)}


@pytest.fixture
def run(tmp_path):
    numbers = count()

    def run(model, recipe, corpus=CORPUS, budget=AMPLE, work=None, start=None):
        (output := tmp_path / f"output-{next(numbers)}").mkdir()
        work = work or output.with_suffix(".work")
        return train(Leg(str(model), "en", "de"), corpus, recipe, budget, work, output, start), output

    return run


def served_loss(folder, adapter):
    vocabulary = Vocabulary.load(folder)
    prefix = vocabulary.source_prefix("en", "de")
    inputs = Inputs(vocabulary, prefix, 512)
    pairs = [
        (inputs.of(each.source, adapter), [*vocabulary.encode_target(each.target), vocabulary.eos])
        for each in CORPUS.dev
    ]
    forced = TransformersRuntime(folder, vocabulary, prefix).decoder().force(pairs)
    return -np.concatenate([each.log_probabilities for each in forced]).mean()


@pytest.mark.parametrize(
    ("make", "parts", "optimiser"),
    [
        (tiny_t5, {Part.LORA}, "muon"),
        (tiny_t5, {Part.BOTTLENECKS}, "adamw"),
        (tiny_t5, WHOLE_MODEL, "adamw"),
        (tiny_marian, {Part.LORA, Part.BOTTLENECKS}, "adamw"),
        (tiny_marian, {Part.BIAS}, "adamw"),
        (tiny_marian, WHOLE_MODEL, "muon"),
    ],
)
def test_what_is_saved_has_the_lower_loss_that_training_reached(make, parts, optimiser, models, run):
    record, output = run(models[make], replace(SHORT, parts=frozenset(parts), optimiser=optimiser))
    assert min(record.dev_losses) < record.dev_losses[0] - 0.2
    folder = output if parts == WHOLE_MODEL else models[make]
    assert served_loss(folder, Adapter.load(output)) == pytest.approx(record.dev_losses[-1], abs=0.05)


@pytest.mark.parametrize("make", [tiny_t5, tiny_marian])
def test_fresh_added_weights_change_nothing(make, models, run):
    still = replace(SHORT, parts=frozenset({Part.LORA, Part.BOTTLENECKS, Part.BIAS}), adapter_rate=0, passes=1)
    adapter = Adapter.load(run(models[make], still)[1])
    assert len(adapter.weights) > 80
    assert served_loss(models[make], adapter) == served_loss(models[make], None)


def test_frozen_weights_are_saved_bit_for_bit(models, run):
    _, output = run(models[tiny_marian], replace(SHORT, parts=frozenset({Part.DECODER})))
    before, after = (load_file(folder / "model.safetensors") for folder in (models[tiny_marian], output))
    changed = {name for name in before if not np.array_equal(before[name], after[name])}
    assert changed
    assert all(name.startswith("model.decoder.layers.") for name in changed)


def test_training_goes_on_from_an_adapter_and_keeps_its_terms_and_tags(models, run):
    tagged = Corpus([each._replace(tag="pumps") for each in CORPUS.inside], CORPUS.dev)
    _, first = run(models[tiny_t5], replace(SHORT, terms="leca"), tagged)
    tagged = Corpus([each._replace(tag="law") for each in CORPUS.inside], CORPUS.dev)
    _, second = run(models[tiny_t5], SHORT, tagged, start=first)
    first, second = Adapter.load(first), Adapter.load(second)
    assert (second.terms, second.tags) == ("leca", ("", "pumps", "law"))
    assert np.array_equal(first.weights["gate"], second.weights["gate"])
    assert len(second.weights["tokens"]) == 4


def test_an_interrupted_run_ends_where_an_unbroken_one_does(models, run, tmp_path):
    def ticking(limit):
        ticks = count()

        def clock():
            if (tick := next(ticks)) == limit:
                raise KeyboardInterrupt
            return tick

        return Budget(1e6, lambda: 31 * clock())

    recipe = replace(SHORT, passes=30)
    whole, expected = run(models[tiny_marian], recipe, budget=ticking(None))
    with pytest.raises(KeyboardInterrupt):
        run(models[tiny_marian], recipe, budget=ticking(20), work=tmp_path / "work")
    resumed, output = run(models[tiny_marian], recipe, budget=ticking(None), work=tmp_path / "work")
    assert resumed.resumed
    assert (resumed.steps, resumed.dev_losses) == (whole.steps, whole.dev_losses)
    expected, found = Adapter.load(expected).weights, Adapter.load(output).weights
    assert all(np.array_equal(expected[name], found[name]) for name in expected)
    assert not run(models[tiny_marian], SHORT, work=tmp_path / "work")[0].resumed  # another recipe starts anew


def test_a_run_ends_within_its_budget(models, run):
    ticks = count()
    record, _ = run(models[tiny_marian], replace(SHORT, passes=None), budget=Budget(40, lambda: next(ticks)))
    assert 5 < record.steps < 40
    assert record.seconds <= 41


def test_a_diverging_loss_is_an_error(models, run):
    with pytest.raises(TrainingError, match="diverged"):
        run(models[tiny_marian], replace(SHORT, parts=WHOLE_MODEL, model_rate=50))


def test_terms_need_one_vocabulary(run, tmp_path):
    with pytest.raises(TrainingError, match="one vocabulary for each language"):
        run(tiny_marian(tmp_path / "model", separate_vocabs=True), replace(SHORT, terms="leca"))


def batches(model, corpus, adapter):
    vocabulary = Vocabulary.load(model)
    return Batches(corpus, SHORT, adapter, Inputs(vocabulary, [], 512), vocabulary, "de", 512)


def test_the_domain_has_its_share_of_the_sentences(models):
    source = batches(models[tiny_marian], Corpus(EXAMPLES[:2], EXAMPLES, EXAMPLES[2:] * 50, 0.25), Adapter())
    rows = [row for batch in islice(source.after(source.start()), 200) for row in batch]
    assert np.mean([row.is_inside for row in rows]) == pytest.approx(0.25, abs=0.01)


def test_leca_terms_are_whole_words_of_the_reference_in_no_order(models):
    draws, random = TermDraws(GERMAN, Vocabulary.load(models[tiny_marian]), "de", 4), Random(0)
    drawn = [[hint.phrase for hint in draws.draw(GERMAN[9], random)] for _ in range(1000)]
    words = GERMAN[9].replace(",", "").replace(".", "").split()
    assert all(phrase in GERMAN[9] and set(phrase.split()) <= set(words) for each in drawn for phrase in each)
    assert np.mean([not each for each in drawn]) == pytest.approx(0.4, abs=0.05)
    assert any(" " in phrase for each in drawn for phrase in each)
    in_order = [GERMAN[9].index(each[0]) < GERMAN[9].index(each[1]) for each in drawn if len(each) > 1]
    assert np.mean(in_order) == pytest.approx(0.5, abs=0.1)


def test_leca_terms_share_their_positions_and_have_a_segment_each(models):
    source = batches(models[tiny_marian], Corpus(EXAMPLES, EXAMPLES), Adapter(terms="leca"))
    inputs = (row.source for batch in source.after(source.start()) for row in batch)
    given = next(each for each in inputs if each.tokens.count(SEPARATOR) == 2)
    starts = [place for place, token in enumerate(given.tokens) if token == SEPARATOR]
    assert given.positions[starts[0]] == given.positions[starts[1]] > starts[0]
    assert [given.segments[place] for place in (0, *starts)] == [0, 1, 2]


def test_two_processes_share_the_batches_and_write_one_result(models, tmp_path):
    (script := tmp_path / "script.py").write_text(f"""
from pathlib import Path
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.training.loop import train
from senmon.engines.neural.training.recipe import *
corpus = Corpus({CORPUS.inside!r}, {CORPUS.dev!r})
recipe = Recipe(passes=12, checks=2, batch_tokens=64, adapter_rate=2e-2)
record = train(Leg({str(models[tiny_t5])!r}, "en", "de"), corpus, recipe, Budget(1e9), Path("work"), Path())
print(record.steps, *record.dev_losses, end=";")
""")
    command = [sys.executable, "-m", "torch.distributed.run", "--nproc-per-node=2", "--master-addr=127.0.0.1", script]
    done = subprocess.run(command, cwd=tmp_path, capture_output=True, text=True, check=False)
    assert done.returncode == 0, done.stderr
    first, second, _ = done.stdout.split(";")
    assert first == second
    _, before, *_, after = map(float, first.split())
    assert after < before - 0.2
    assert served_loss(models[tiny_t5], Adapter.load(tmp_path)) == pytest.approx(after, abs=0.05)
