"""The int8 runtime against Transformers, on every kind of checkpoint and every kind of processor."""

import os
import platform
import subprocess
import sys

import numpy as np
import pytest
import torch
from tiny_models import ENGLISH, GERMAN, tiny_marian, tiny_t5
from transformers import AutoModelForSeq2SeqLM

from senmon import Translator, files
from senmon.engines.engine import Requirement, SearchOptions, Sentence
from senmon.engines.neural import hub
from senmon.engines.neural.catalogue import leg_for
from senmon.engines.neural.inputs import Input
from senmon.engines.neural.int8.compiler import FEATURES
from senmon.engines.neural.int8.decoder import Int8Decoder
from senmon.engines.neural.int8.runtime import Int8Runtime
from senmon.engines.neural.int8.simd import LARGEST_WEIGHT
from senmon.engines.neural.loading import load_engine
from senmon.engines.neural.runtime import START
from senmon.engines.neural.transformers_runtime import TransformersRuntime
from senmon.engines.neural.vocabulary import Vocabulary

# The tolerances that docs/neural-engine.md states, on log-probabilities: logits, up to the constant that softmax drops.
MEAN_ERROR, LARGEST_ERROR = 0.1, {127: 0.6, 63: 0.9}[LARGEST_WEIGHT]

CHECKPOINTS = {
    "t5": (tiny_t5, {}),
    "t5 gated and untied": (tiny_t5, {"feed_forward_proj": "gated-gelu", "tie_word_embeddings": False}),
    "t5 of odd sizes": (tiny_t5, {"d_model": 72, "d_kv": 10, "num_heads": 6, "d_ff": 100, "num_decoder_layers": 1}),
    "marian": (tiny_marian, {}),
    "marian with relu, in a legacy file": (tiny_marian, {"activation_function": "relu", "weights": "legacy"}),
    "marian with two vocabularies": (tiny_marian, {"separate_vocabs": True, "activation_function": "gelu"}),
    "marian of odd sizes": (tiny_marian, {"d_model": 40, "encoder_attention_heads": 2, "decoder_attention_heads": 5}),
}


def errors_against_transformers(folder, runtime_class):
    """Feed references step by step, and compare the five likeliest tokens of each step with the plain model's."""
    vocabulary = Vocabulary.load(folder)
    prefix = vocabulary.source_prefix("en", "de")
    decoder = runtime_class(folder, vocabulary, prefix).decoder()
    model, errors = AutoModelForSeq2SeqLM.from_pretrained(folder, dtype=torch.float32).eval(), []
    for english, german in list(zip(ENGLISH, GERMAN, strict=False))[:5]:
        source = [*prefix, *vocabulary.encode_sources([english])[0], vocabulary.eos]
        target = [*vocabulary.encode_target(german), vocabulary.eos]
        previous = [vocabulary.start, *target[:-1]]
        with torch.no_grad():
            logits = model(torch.tensor([source]), decoder_input_ids=torch.tensor([previous])).logits[0]
        logits[:, [*vocabulary.never, *range(vocabulary.size, logits.shape[1])]] = -torch.inf
        expected, likeliest = logits.log_softmax(-1).topk(5)
        decoder.encode(0, Input(source))
        row, stepped = np.zeros(1, np.intp), []
        for position, token in enumerate(previous):
            prediction = decoder.step(row, row if position else row + START, row + token, 5, False)
            scores = decoder.log_probabilities(np.zeros(5, np.intp), likeliest[position].numpy())
            errors += [
                *(scores - expected[position].numpy()),
                *(prediction.log_probabilities[0] - expected[position].numpy()),
            ]
            stepped.append(decoder.log_probabilities(row, row + target[position])[0])
        decoder.release(0)
        assert decoder.force([(Input(source), target)])[0].log_probabilities == pytest.approx(stepped, abs=1e-3)
    return np.abs(errors)


@pytest.mark.parametrize("kind", CHECKPOINTS)
def test_int8_agrees_with_transformers(kind, tmp_path, private_cache):
    make, settings = CHECKPOINTS[kind]
    errors = errors_against_transformers(make(tmp_path / "model", **settings), Int8Runtime)
    assert errors.mean() < MEAN_ERROR
    assert errors.max() < LARGEST_ERROR


def test_int8_agrees_with_transformers_on_a_published_model(small_model):
    errors = errors_against_transformers(hub.locate(small_model), Int8Runtime)
    assert errors.mean() < MEAN_ERROR
    assert errors.max() < LARGEST_ERROR


@pytest.mark.parametrize("make", [tiny_t5, tiny_marian])
def test_the_transformers_runtime_is_the_plain_model(make, tmp_path):
    assert errors_against_transformers(make(tmp_path / "model"), TransformersRuntime).max() < 1e-3


def test_both_runtimes_give_terms_tags_and_alternatives_through_one_search(small_model):
    lines = ["Press the <b>red</b> button.", "Close the valve before you start.", "Good morning."]
    results = [
        Translator(source="en", target="de", model=small_model, runtime=runtime, n_best=2).translate_batch(
            lines, terms={"valve": "Absperrorgan"}
        )
        for runtime in ("int8", "transformers")
    ]
    assert [each.text for each in results[0]] == [each.text for each in results[1]]
    assert all(len(each.alternatives) == 1 for each in results[1])


@pytest.mark.parametrize("architecture", ["t5", "marian"])
def test_a_translation_depends_on_neither_its_batch_nor_the_threads(architecture, small_model, tmp_path, request):
    model = small_model
    if architecture == "marian":
        request.getfixturevalue("private_cache")
        model = tiny_marian(tmp_path / "model")
    lines = [f"{line[:-1]} ({number})." for number in range(6) for line in ENGLISH]  # enough for slots to be reused

    def texts(lines, threads):
        translator = Translator(source="en", target="de", model=model, threads=threads, runtime="int8")
        return [each.text for each in translator.translate_batch(lines, terms={"valve": "Absperrorgan"})]

    together = texts(lines, threads=1)
    assert texts(lines[::-1], threads=3) == together[::-1]
    assert [texts([line], threads=1)[0] for line in lines[::7]] == together[::7]


def test_a_damaged_conversion_is_made_again(tmp_path, private_cache, senmon):
    arguments = "translate", "--from=en", "--to=de", "--model", tiny_marian(tmp_path / "model"), "--text=Close it."
    first = senmon(*arguments).stdout
    (arrays,) = (files.cache_folder() / "models").glob("*/arrays.bin")
    os.truncate(arrays, 1000)
    assert senmon(*arguments).stdout == first


PROCESSORS = {
    "AVX2 without VNNI": ("haswell", "+avx,+avx2,+fma,+bmi,+popcnt"),
    "AVX-512 without VNNI": ("skylake-avx512", "+avx,+avx2,+fma,+avx512f,+avx512bw,+avx512dq,+avx512vl"),
    "VNNI without AVX-512": ("haswell", "+avx,+avx2,+fma,+avxvnni"),
    "no particular instructions": ("x86-64", ""),
}
EXTREME_PRODUCT = """
import numpy as np
from senmon.engines.neural.int8.conversion import evenly
from senmon.engines.neural.int8.low_rank import END, as_terms, multiply_adapted
from senmon.engines.neural.int8.products import multiply

random = np.random.default_rng(0)
weights, x = (random.choice(np.float32([-1, 1, 1]), shape) for shape in [(128, 256), (12, 256)])
for rows in range(1, 12):
    out = np.zeros((12, 128), np.float32)
    multiply(rows, x, evenly("", weights, np.zeros(128, np.float32)), out)
    assert np.allclose(out[:rows], x[:rows] @ weights.T, atol=1e-3), rows

# Every rank is alike, so that the narrow values are all the largest too.
down, up, linear = np.ones((16, 256), np.float32), weights[:, :16], evenly("", weights, np.zeros(128, np.float32))
update = np.hstack([field.ravel().view(np.uint8) for field in (*as_terms(down, up, 0, linear), END)])
multiply_adapted(11, x, linear, np.full(11, update.ctypes.data), out)
assert np.allclose(out[:11], x[:11] @ (weights + up @ down).T, atol=1e-2)
"""
# Only the kinds whose instructions this machine has can be run on it.
RUNNABLE = [
    name
    for name, (_, features) in PROCESSORS.items()
    if platform.machine() in ("x86_64", "AMD64") and set(features.replace("+", "").split(",")) - {""} <= FEATURES
]


@pytest.mark.parametrize("processor", ["this one", *RUNNABLE])
def test_products_of_the_largest_values_are_exact_on_each_processor(processor):
    settings = dict(zip(("NUMBA_CPU_NAME", "NUMBA_CPU_FEATURES"), PROCESSORS.get(processor, ()), strict=False))
    subprocess.run([sys.executable, "-c", EXTREME_PRODUCT], env=os.environ | settings, check=True)


@pytest.mark.skipif("AVX2 without VNNI" not in RUNNABLE, reason="this processor has no AVX2")
def test_a_cache_that_moves_to_another_processor_still_gives_right_results(small_model, senmon):
    name, features = PROCESSORS["AVX2 without VNNI"]
    arguments = "translate", "--from=en", "--to=de", "--model", small_model, "--text=The house is wonderful."
    done = senmon(*arguments, env={"NUMBA_CPU_NAME": name, "NUMBA_CPU_FEATURES": features})
    assert done.stdout == senmon(*arguments).stdout == "Das Haus ist wunderbar.\n"


def test_scores_and_alignments_depend_on_no_neighbour_bit_for_bit(small_model):
    engine = load_engine(leg_for(small_model, "en", "de"), "int8")
    names = "Zbigniew Kowalczyk", "Oyelaran Adebayo", "Xiuying Zhao", "Nkosazana Dlamini"
    sentences = [Sentence(f"{name} was tweeting about sourdough and kombucha.", aligned=True) for name in names]
    # It is longer, and asks the decoder for more tokens a row.
    neighbour = Sentence(
        "The old man walked along the river and " * 4 + "slept.", (Requirement("Ufer"),), tuple("qxyz" * 5)
    )
    together = engine.translate([*sentences, neighbour], SearchOptions())
    for sentence, found in zip(sentences, together, strict=False):
        (alone,) = engine.translate([sentence], SearchOptions())
        assert [each.score for each in alone] == [each.score for each in found]
        assert np.array_equal(alone[0].alignment.weights, found[0].alignment.weights)


def test_a_wide_beam_takes_fewer_sentences_at_once(small_model, monkeypatch):
    rows, step = [], Int8Decoder.step
    monkeypatch.setattr(
        Int8Decoder, "step", lambda self, slots, *rest: rows.append(len(slots)) or step(self, slots, *rest)
    )
    translator = Translator(source="en", target="de", model=small_model, runtime="int8", n_best=64, threads=1)
    translator.translate_batch([f"Box {number}" for number in range(12)])
    assert 64 < max(rows) <= 512
