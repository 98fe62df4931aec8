"""Adapters in the int8 runtime: against the Transformers runtime, in mixed batches, and when something is wrong."""

import os
import shutil
from dataclasses import replace

import numpy as np
import pytest
import torch
from tiny_models import ENGLISH, GERMAN, random_adapter, tiny_marian, tiny_t5

from senmon import files
from senmon.engines.engine import Hint, Requirement, SearchOptions, Sentence, Variant
from senmon.engines.neural import hub
from senmon.engines.neural.adapter import FILE_NAME, Adapter
from senmon.engines.neural.catalogue import leg_for
from senmon.engines.neural.inputs import Inputs
from senmon.engines.neural.int8.runtime import Int8Runtime
from senmon.engines.neural.int8.simd import LARGEST_WEIGHT
from senmon.engines.neural.interpolation import InterpolatingRuntime
from senmon.engines.neural.loading import load_engine
from senmon.engines.neural.network import Network
from senmon.engines.neural.runtime import LONGEST, START
from senmon.engines.neural.transformers_runtime import TransformersRuntime
from senmon.engines.neural.vocabulary import Vocabulary
from senmon.errors import ModelError

MEAN_ERROR, LARGEST_ERROR = 0.1, {127: 0.6, 63: 0.9}[LARGEST_WEIGHT]  # as without adapters

CHECKPOINTS = {
    "t5": (tiny_t5, {}),
    "odd t5": (tiny_t5, {"d_model": 72, "d_kv": 10, "num_heads": 6, "d_ff": 100, "feed_forward_proj": "gated-gelu"}),
    "marian": (tiny_marian, {}),
    "odd marian": (tiny_marian, {"d_model": 40, "encoder_attention_heads": 2, "decoder_attention_heads": 5}),
}
EVERYTHING = "lora", "bottlenecks", "tokens", "segments", "gate", "output_bias"
ADAPTERS = {
    "lora": (["lora"], {}),
    "narrow lora on two products": (["lora"], {"rank": 4, "products": ("value", "cross_query"), "strength": 0.6}),
    "wide lora": (["lora"], {"rank": 40}),
    "bottlenecks": (["bottlenecks"], {"rank": 20}),
    "output bias": (["output_bias"], {}),
    "tags": (["tokens", "segments"], {"tags": ("", "pumps")}),
    "inline terms": (["segments"], {"terms": "append"}),
    "leca": (["tokens", "segments", "gate"], {"terms": "leca"}),
    "everything": (EVERYTHING, {"terms": "leca", "tags": ("", "pumps")}),
}
HINTS = Hint("Ventil", (10, 15)), Hint("die Pumpe")


class Model:
    """A checkpoint in both runtimes."""

    def __init__(self, folder):
        self.folder, self.vocabulary = folder, Vocabulary.load(folder)
        prefix = self.vocabulary.source_prefix("en", "de")
        self.inputs = Inputs(self.vocabulary, prefix, LONGEST)
        self.int8, self.reference = (
            InterpolatingRuntime(kind(folder, self.vocabulary, prefix), self.vocabulary.start)
            for kind in (Int8Runtime, TransformersRuntime)
        )

    def pairs(self, adapter, count=3):
        return [
            (
                self.inputs.of(english, adapter, "pumps", HINTS),
                [*self.vocabulary.encode_target(german), self.vocabulary.eos],
            )
            for english, german in list(zip(ENGLISH, GERMAN, strict=True))[:count]
        ]

    def read(self, runtime, pair):
        """Feed a reference step by step. Yield the decoder and its prediction at each."""
        (source, target), decoder, row = pair, runtime.decoder(), np.zeros(1, np.intp)
        decoder.encode(0, source)
        for position, token in enumerate([self.vocabulary.start, *target[:-1]]):
            yield decoder, decoder.step(row, row if position else row + START, row + token, 5, False)

    def errors(self, pairs, expected_pairs=None):
        """Those of the int8 runtime, on the reference's five likeliest tokens of each step."""
        errors = []
        for pair, expected_pair in zip(pairs, expected_pairs or pairs, strict=True):
            stepped, steps = [], zip(self.read(self.int8, pair), self.read(self.reference, expected_pair), strict=True)
            for token, ((decoder, found), (_, expected)) in zip(pair[1], steps, strict=True):
                asked = np.array([token, *found.tokens[0], *expected.tokens[0]], np.intp)
                scores = decoder.log_probabilities(np.zeros(len(asked), np.intp), asked)
                assert scores[1:6] == pytest.approx(found.log_probabilities[0].clip(max=0), abs=1e-4)
                errors += [scores[6:] - expected.log_probabilities[0]]
                errors += [found.log_probabilities[0] - expected.log_probabilities[0]]
                stepped.append(scores[0])
            assert self.int8.decoder().force([pair])[0].log_probabilities == pytest.approx(stepped, abs=1e-3)
        return np.abs(errors)


def trained(folder):
    """Marked as a workspace marks its models, so that its conversion stays inside."""
    (folder / files.TRAINED_MANIFEST).touch()
    return folder


@pytest.fixture(scope="module", params=CHECKPOINTS)
def model(request, tmp_path_factory):
    make, settings = CHECKPOINTS[request.param]
    return Model(trained(make(tmp_path_factory.mktemp("model"), **settings)))


@pytest.fixture(scope="module")
def checkpoint(tmp_path_factory):
    return trained(tiny_marian(tmp_path_factory.mktemp("model")))


def engine_of(folder):
    return load_engine(leg_for(str(folder), "en", "de"), "int8")


def saved(adapter, folder):
    adapter.save(folder)
    return Variant(folder, "pumps")


def scores(engine, sentences, threads=1):
    found = engine.translate(sentences, SearchOptions(threads=threads))
    return [[(each.text, each.score, each.alignment and each.alignment.weights.tolist()) for each in n] for n in found]


def assert_within_tolerance(errors):
    assert errors.mean() < MEAN_ERROR
    assert errors.max() < LARGEST_ERROR


@pytest.mark.parametrize("kind", ADAPTERS)
def test_both_runtimes_agree_on_each_kind_of_adapter(model, kind):
    kinds, settings = ADAPTERS[kind]
    pairs = model.pairs(random_adapter(model.folder, *kinds, **settings), 2)
    assert_within_tolerance(model.errors(pairs))
    adapted, plain = (model.int8.decoder().force(each)[0].log_probabilities for each in (pairs, model.pairs(None)))
    assert np.abs(adapted - plain).mean() > 1.5 * MEAN_ERROR  # or agreeing would prove nothing


def test_both_runtimes_agree_on_a_published_model_whose_logits_are_estimated(small_model):
    model = Model(hub.locate(small_model))
    adapter = random_adapter(model.folder, *EVERYTHING, strength=0.1, terms="leca")
    adapter.weights["output_bias"][30_000] = 20  # a token that the estimate alone would never list
    assert_within_tolerance(model.errors(model.pairs(adapter, 1)))
    adapter = Adapter({"output_bias": 3 * adapter.weights["output_bias"]})
    assert {found.tokens[0, 0] for _, found in model.read(model.int8, model.pairs(adapter)[0])} == {30_000}


def test_an_untrained_adapter_changes_nothing(model):
    fresh = random_adapter(model.folder, "lora", "bottlenecks", "segments", "output_bias", strength=0)
    adapted, plain = (model.int8.decoder().force(model.pairs(adapter)) for adapter in (fresh, None))
    assert all(map(np.array_equal, sum(adapted, ()), sum(plain, ())))


def test_lora_is_the_same_as_merging_it_into_the_weights(model, tmp_path):
    adapter, network = random_adapter(model.folder, "lora"), Network(model.folder, model.vocabulary)
    for name, linear in network.products.items():
        linear.weight.data += torch.from_numpy(adapter.weights[f"{name}.up"] @ adapter.weights[f"{name}.down"])
    shutil.copytree(model.folder, tmp_path, dirs_exist_ok=True)
    network.model.save_pretrained(tmp_path)
    merged = Model(tmp_path)
    apart, together = (
        np.concatenate([each.log_probabilities for each in own.reference.decoder().force(model.pairs(added))])
        for own, added in ((model, adapter), (merged, None))
    )
    assert apart == pytest.approx(together, rel=1e-5, abs=1e-5)
    merged.int8 = model.int8
    assert_within_tolerance(merged.errors(model.pairs(adapter, 2), model.pairs(None, 2)))


def test_the_pointer_gives_a_distribution_and_copies_only_text(model):
    adapter = random_adapter(model.folder, "tokens", "gate", terms="leca")
    adapter.weights["gate"][-1] = -30  # it can only copy
    pair, everything = model.pairs(adapter)[0], np.arange(model.vocabulary.size)
    for decoder, _ in model.read(model.int8, pair):
        probabilities = np.exp(decoder.log_probabilities(0 * everything, everything))
        assert probabilities[list({token for token in pair[0].tokens[:-1] if token >= 0})].sum() == pytest.approx(
            1, 1e-3
        )
        assert probabilities.sum() == pytest.approx(1, 1e-3)


@pytest.mark.parametrize("runtime", ["int8", "reference"])
def test_a_share_mixes_probabilities_with_those_of_the_model_as_it_is(model, runtime):
    runtime, everything = getattr(model, runtime), np.arange(model.vocabulary.size)
    adapter = random_adapter(model.folder, "lora", "tokens", tags=("", "pumps"), share=0.3)
    (adapted, target), (general, _) = model.pairs(adapter)[0], model.pairs(None)[0]
    pairs = [(source, target) for source in (adapted._replace(general=general), adapted, general)]
    for steps in zip(*(model.read(runtime, pair) for pair in pairs), strict=True):
        mixed, own, other = (np.exp(decoder.log_probabilities(0 * everything, everything)) for decoder, _ in steps)
        assert mixed == pytest.approx(0.3 * own + 0.7 * other, abs=1e-4)
        assert steps[0][1].tokens[0].tolist() == np.argsort(-mixed)[:5].tolist()
    mixed, own, other = (np.exp(each.log_probabilities) for each in runtime.decoder().force(pairs))
    assert mixed == pytest.approx(0.3 * own + 0.7 * other, rel=1e-3)


def test_a_batch_mixes_adapters_and_no_sentence_feels_the_others(model, tmp_path):
    variants = [None]
    for seed, (kinds, settings) in enumerate(ADAPTERS.values()):
        adapter = random_adapter(model.folder, *kinds, seed=seed, share=0.5 if seed % 4 == 0 else 1, **settings)
        variants.append(saved(adapter, tmp_path / str(seed)))
    sentences = [
        Sentence(text, hints=HINTS, aligned=True, variant=variant) for text in ENGLISH[:2] for variant in variants
    ]
    sentences.append(Sentence(ENGLISH[2], (Requirement("Miete"),), tuple("qxyz" * 9), variant=variants[1]))
    sentences.append(Sentence(ENGLISH[3], matches=((ENGLISH[3], GERMAN[3]),), variant=variants[-1]))
    engine = engine_of(model.folder)
    alone = [scores(engine, [sentence])[0] for sentence in sentences]
    assert scores(engine, sentences) == alone == scores(engine, sentences[::-1], threads=3)[::-1]
    assert len({found[0][1] for found in alone}) == len(sentences)


def test_a_checkpoints_own_adapter_serves_by_default_and_has_the_rest_of_a_share(checkpoint, tmp_path):
    folder = shutil.copytree(checkpoint, tmp_path / "model")
    sentence = Sentence(ENGLISH[0], hints=HINTS)
    plain = scores(engine_of(folder), [sentence])
    own = random_adapter(folder, *EVERYTHING, terms="leca", tags=("", "pumps"))
    named = saved(own, tmp_path / "own")
    own.save(folder)
    silent = saved(random_adapter(folder, "lora", seed=1, share=0), tmp_path / "silent")
    sentences = [replace(sentence, variant=each) for each in (Variant(None, "pumps"), named, silent)]
    by_default, by_name, by_share = scores(engine_of(folder), sentences)
    assert by_default == by_name != plain[0]
    assert by_share[0][:2] == by_default[0][:2]


def test_an_adapter_that_is_replaced_is_read_again(checkpoint, tmp_path):
    engine, found = engine_of(checkpoint), []
    for seed in 0, 1, 0:
        variant = saved(random_adapter(checkpoint, "lora", seed=seed), tmp_path)
        found.append(scores(engine, [Sentence(ENGLISH[0], variant=variant)]))
    assert found[0] == found[2] != found[1]


def test_a_loaded_adapter_outlives_its_file(checkpoint, tmp_path):
    adapter = random_adapter(checkpoint, "tokens", tags=("", "pumps"), terms="leca", share=0.25)
    adapter.save(tmp_path)
    loaded = Adapter.load(tmp_path)
    (tmp_path / FILE_NAME).unlink()
    assert (loaded.tags, loaded.terms, loaded.share) == (("", "pumps"), "leca", 0.25)
    assert np.array_equal(loaded.weights["tokens"], adapter.weights["tokens"])
    assert Adapter.load(tmp_path) is None


DOWN, UP = np.ones((4, 64), np.float32), np.ones((64, 4), np.float32)
FAULTS = {
    "cannot be read": shutil.rmtree,
    "is damaged": lambda folder: os.truncate(folder / FILE_NAME, 300),
    "is damaged .*not numbers": Adapter({"gate": np.full(129, np.nan)}).save,
    "is damaged .*settings": Adapter(share=1.5).save,
    r"gate has the shape \(9,\)": Adapter({"gate": np.ones(9)}).save,
    r"key.up has the shape \(32, 4\)": Adapter({"encoder.0.key.down": DOWN, "encoder.0.key.up": UP[:32]}).save,
    "lacks decoder.1.value.up": Adapter({"decoder.1.value.down": DOWN}).save,
    "lacks tokens": Adapter(tags=("", "pumps")).save,
    "no place for encoder.5": Adapter({"encoder.5.key.down": DOWN, "encoder.5.key.up": UP}).save,
    "no place for .*feed_gate": Adapter(
        {"encoder.0.feed_gate.down": DOWN, "encoder.0.feed_gate.up": UP.repeat(2, 0)}
    ).save,
    "output_bias is for 7 tokens": Adapter({"output_bias": np.ones(7)}).save,
}


@pytest.mark.parametrize("message", FAULTS)
def test_a_faulty_adapter_is_named_and_leaves_the_engine_working(checkpoint, tmp_path, message):
    engine, variant = engine_of(checkpoint), saved(random_adapter(checkpoint, "lora"), tmp_path / "pumps")
    before = scores(engine, [Sentence(ENGLISH[0])])
    FAULTS[message](variant.adapter)
    with pytest.raises(ModelError, match=f"pumps.{FILE_NAME}.*{message}"):
        scores(engine, [Sentence(ENGLISH[0]), Sentence(ENGLISH[1], variant=variant)])
    assert scores(engine, [Sentence(ENGLISH[0])]) == before


def test_a_trained_models_conversion_stays_with_it_and_out_of_the_cache(tmp_path, private_cache):
    folder, sentences = trained(tiny_marian(tmp_path / "candidate")), [Sentence(ENGLISH[0])]
    before = scores(engine_of(folder), sentences)
    moved = folder.rename(tmp_path / "active")
    assert scores(engine_of(moved), sentences) == before
    assert len(list(moved.rglob("arrays.bin"))) == 1
    assert not (files.cache_folder() / "models").exists()


def test_a_trained_model_whose_conversion_cannot_be_written_still_translates(checkpoint, tmp_path, private_cache):
    folder, sentences = trained(tiny_marian(tmp_path / "model")), [Sentence(ENGLISH[0])]
    (folder / files.CONVERTED).touch()  # unlike permissions, this stops the administrator too
    assert scores(engine_of(folder), sentences) == scores(engine_of(checkpoint), sentences)
    assert not (files.cache_folder() / "models").exists()
