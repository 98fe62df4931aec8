"""What each method makes of a domain's material, and that each one trains a model that translates."""

from dataclasses import replace
from itertools import count, product
from pathlib import Path
from tempfile import mkdtemp

import numpy as np
import pytest
from hypothesis import given
from hypothesis import strategies as st
from tiny_models import ENGLISH, GERMAN, tiny_marian, tiny_t5

from senmon.engines.engine import Hypothesis, SearchOptions, Sentence, Variant
from senmon.engines.neural.adapter import GENERAL, Adapter
from senmon.engines.neural.averaging import average
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.loading import load_engine
from senmon.engines.neural.tensors import read_tensors
from senmon.engines.neural.training.recipe import WHOLE_MODEL, Budget, Example, Part
from senmon.errors import LanguageError, TrainingError, UsageError
from senmon.glossary.matching import Glossary
from senmon.glossary.terms import Term
from senmon.workflows.adaptation.annotation import annotated
from senmon.workflows.adaptation.corpus import BACK_TRANSLATED, corpus_for
from senmon.workflows.adaptation.methods import METHODS, parse, run, scheme_of
from senmon.workflows.adaptation.plan import Material

PAIRS = [Example(*pair) for pair in zip(ENGLISH, GERMAN, strict=True)]
VERBS = ("Close", "Schließen"), ("Check", "Prüfen"), ("Clean", "Reinigen"), ("Replace", "Ersetzen")
PARTS = ("the valve", "das Ventil"), ("the pump", "die Pumpe"), ("the filter", "den Filter"), ("the pipe", "das Rohr")
PUMPS = [Example(f"{a} {c}.", f"{b} Sie {d}.") for (a, b), (c, d) in product(VERBS, PARTS)]
PEOPLE = ("My sister", "Meine Schwester"), ("A child", "Ein Kind"), ("Our guest", "Unser Gast")
DEEDS = ("sings", "singt"), ("sleeps", "schläft"), ("laughs", "lacht"), ("waits", "wartet")
CHAT = [
    Example(f"{a} {c} at {hour}!", f"{b} {d} um {hour}!") for (a, b), (c, d), hour in product(PEOPLE, DEEDS, range(8))
]
REPAIRS = [Example(f"{pair.source[:-1]} now.", f"{pair.target[:-1]} jetzt.") for pair in PUMPS[:4]]


def ticking(seconds):
    """Each look at the clock takes a second, so a run is short and the same on every machine."""
    return Budget(seconds, count().__next__)


def shouting(texts):
    return [Hypothesis(text.upper() + " X", -len(text)) for text in texts]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_t5(tmp_path_factory.mktemp("t5"), num_layers=1)


@pytest.fixture
def material(model, tmp_path):
    (work := tmp_path / "work").mkdir()
    return Material(
        leg=Leg(str(model), "en", "de"),
        domain="pumps",
        pairs=PUMPS[:14],
        dev=PUMPS[14:],
        sources=ENGLISH,
        targets=GERMAN,
        others=lambda: {"chat": CHAT, "repairs": REPAIRS},
        glossary=lambda: Glossary([Term("valve", "Ventil")], "en", "de"),
        forward=shouting,
        backward=lambda: shouting,
        work=work,
        budget=ticking(16),
        judging_seconds=0,
    )


def corpus(text, material):
    scheme = scheme_of(parse(text))
    return corpus_for(scheme, material, scheme.recipe.terms)


def test_lora_is_trained_unless_a_method_names_other_weights():
    assert parse(None) == parse(" ") == ("lora", "averaging")
    assert scheme_of(parse("mixed,regularised")).recipe.parts == {Part.LORA}
    assert scheme_of(parse("continued,mixed")).recipe.parts == WHOLE_MODEL
    assert scheme_of(parse("freeze:encoder,speaker")).recipe.parts == WHOLE_MODEL - {Part.ENCODER} | {Part.BIAS}


def test_values_reach_the_recipe():
    recipe = scheme_of(parse("lora:4, Regularized:0.01,rate:3e-4,leca:no-pointer")).recipe
    assert (recipe.rank, recipe.regularisation, recipe.adapter_rate, recipe.pointer) == (4, 0.01, 3e-4, False)
    assert scheme_of(parse("rate:5e-5,continued")).recipe.model_rate == 5e-5


@given(st.lists(st.sampled_from(sorted(METHODS.keys() - {"passes", "rate", "style"})), max_size=4))
def test_any_methods_combine_in_any_order_or_are_refused(names):
    def outcome(names):
        try:
            return scheme_of(parse(",".join(names)))
        except UsageError as error:
            return str(error)

    assert outcome(names) == outcome(names[::-1])


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("lroa", "Did you mean lora"),
        ("mixed,batch-weighting", "both decide the domain's share"),
        ("leca,append", "both decide how terms"),
        ("continued,interpolation", "Use averaging"),
        ("speaker,leca", "Add lora"),
        ("lora:8,lora:4", "given twice"),
        ("lora:2.5", "a whole number above 0"),
        ("mixed:nan", "above 0 and below 1"),
        ("freeze:attention", "embeddings, encoder, decoder and output"),
        ("freeze:embeddings+encoder+decoder+output", "up to three"),
        ("adapters:3", "takes no value"),
        ("rate", "it is missing"),
    ],
)
def test_a_senseless_choice_is_explained(text, message):
    with pytest.raises(UsageError, match=message):
        parse(text)


@pytest.mark.parametrize(
    ("text", "lacking", "message"),
    [
        ("mixed", {"others": dict}, "pairs of other domains"),
        ("style:legal", {}, "Choose among chat, repairs"),
        ("forward-translation", {"sources": []}, "--from en"),
        ("back-translation", {"targets": []}, "--from de"),
        ("lora", {"pairs": []}, "forward-translation, back-translation or source-selection"),
        ("back-translation", {"backward": lambda: lambda texts: [None] * len(texts)}, "None of the sentences"),
    ],
)
def test_missing_material_is_named(material, text, lacking, message):
    with pytest.raises(TrainingError, match=message):
        corpus(text, replace(material, **lacking))


def test_a_missing_reverse_model_is_reported_before_anything_is_translated(material):
    def backward():
        raise LanguageError("No model")

    with pytest.raises(LanguageError):
        corpus("forward-translation,back-translation", replace(material, backward=backward, forward=pytest.fail))


def test_other_domains_are_not_read_unless_a_method_needs_them(material):
    assert not corpus("lora,regularised", replace(material, others=pytest.fail, backward=pytest.fail)).outside


def test_the_methods_with_tags_differ_in_tags_and_in_sampling(material):
    def shape(text):
        made = corpus(text, material)
        assert {pair.tag for pair in [*made.inside, *made.dev]} == {"pumps"}
        tags = [pair.tag for pair in made.outside]
        return {tag: tags.count(tag) for tag in tags}, made.inside_share

    assert shape("tags") == ({"chat": 96, "repairs": 4}, None)
    assert shape("multi-domain") == ({"chat": 96, "repairs": 96}, 1 / 3)
    assert shape("mixed") == ({GENERAL: 100}, 0.5)
    assert shape("style:repairs") == ({"repairs": 4}, 0.5)


def test_weights_favour_the_domain_and_what_is_like_it(material):
    fixed = corpus("domain-weighting:3", material)
    assert ({pair.weight for pair in fixed.inside}, {pair.weight for pair in fixed.outside}) == ({3}, {1})
    weights = {pair.source: pair.weight for pair in corpus("sentence-weighting", material).outside}
    assert 1 >= min(weights[pair.source] for pair in REPAIRS) > max(weights[pair.source] for pair in CHAT) >= 0


@pytest.mark.parametrize("text", ["selection:4", "source-selection:4"])
def test_selection_keeps_the_pairs_that_are_like_the_domain(material, text):
    assert set(corpus(text, replace(material, sources=[], targets=[])).outside) == set(REPAIRS)


def test_the_dev_set_decides_how_much_is_selected(material):
    material = replace(material, sources=[], targets=[])
    assert (
        len(corpus("selection", material).outside) <= 5 < len(corpus("selection", replace(material, dev=CHAT)).outside)
    )


def test_source_text_alone_is_enough_for_selection(material):
    alone = replace(material, pairs=[], targets=[], sources=[pair.source for pair in PUMPS])
    assert set(corpus("source-selection:4", alone).inside) == set(REPAIRS)


def test_a_huge_corpus_is_sampled_the_same_way_each_time(material):
    material = replace(material, others=lambda: {"chat": [Example(str(number), "x") for number in range(50_000)]})
    first, second = (corpus("mixed", material).outside for _ in range(2))
    assert first == second
    assert len(set(first)) == 10_000


def test_forward_translation_keeps_the_better_half(material):
    made = corpus("forward-translation", replace(material, pairs=[])).inside
    assert sorted(len(pair.source) for pair in made) == sorted(map(len, ENGLISH))[:6]


def test_back_translations_are_tagged_and_matched_by_as_many_real_pairs(material):
    inside = corpus("back-translation", replace(material, pairs=PUMPS[:5])).inside
    assert {pair.target for pair in inside if pair.tag == BACK_TRANSLATED} == set(GERMAN)
    real = [pair for pair in inside if pair.tag == GENERAL]
    assert (len(real), set(real)) == (len(GERMAN), set(PUMPS[:5]))


def test_a_translation_that_repeats_a_dev_sentence_is_left_out(material):
    def backward(texts):
        return [Hypothesis(material.dev[0].source.lower() if text == GERMAN[0] else "Other.") for text in texts]

    made = corpus("back-translation", replace(material, pairs=[], backward=lambda: backward)).inside
    assert {pair.target for pair in made} == set(GERMAN[1:])


def test_translating_stops_with_its_time_and_a_resumed_run_gets_the_same_pairs(material):
    material = replace(material, pairs=[], targets=[f"Satz {number}" for number in range(5000)])
    first = corpus("back-translation", material)
    assert 0 < len(first.inside) < 500
    assert corpus("back-translation", replace(material, backward=lambda: pytest.fail)) == first


def test_annotation_gives_the_dictionary_form_of_the_longest_term_that_the_target_has():
    glossary = Glossary([Term("pad", "Belag"), Term("brake pad", "Bremsbelag"), Term("valve", "Ventil")], "en", "de")
    pairs = [
        Example("Check the brake pads.", "Prüfen Sie die Bremsbeläge."),
        Example("Close the valve.", "Schließen Sie den Hahn."),
    ]
    assert annotated(pairs, glossary, "en", "de") == [pairs[0]._replace(hints=(("Bremsbelag", (10, 20)),))]


def test_without_a_glossary_terms_come_from_the_pairs_and_the_plain_pairs_stay(material):
    plural = [Example(f"{a} the valves.", f"{b} Sie die Ventile.") for a, b in VERBS]
    pairs = PUMPS[:14] + plural * 2
    inside = corpus("append", replace(material, pairs=pairs, glossary=lambda: Glossary([], "en", "de"))).inside
    assert [pair for pair in inside if not pair.hints] == pairs
    assert {phrase for pair in inside for phrase, span in pair.hints if pair.source[slice(*span)] == "valves"} == {
        "Ventil"
    }


def test_an_averaged_adapter_has_that_share_of_the_change(model, tmp_path):
    down, up = np.random.default_rng(0).normal(size=(2, 8, 8))
    Adapter({"encoder.0.query.down": down, "encoder.0.query.up": up}, terms="leca").save(tmp_path / "trained")
    average(model, tmp_path / "trained", 0.25, tmp_path / "fresh")
    mixed = Adapter.load(tmp_path / "fresh")
    product = mixed.weights["encoder.0.query.up"] @ mixed.weights["encoder.0.query.down"]
    assert np.allclose(product, 0.25 * up @ down, atol=1e-5)
    assert mixed.terms == "leca"
    average(model, tmp_path / "trained", 0.5, tmp_path / "later", start=tmp_path / "fresh")
    assert np.allclose(Adapter.load(tmp_path / "later").weights["encoder.0.query.up"], 0.625 * up, atol=1e-5)


@pytest.mark.parametrize("write", [tiny_t5, tiny_marian])
def test_an_averaged_model_lies_between_the_original_and_the_trained_one(material, tmp_path, write):
    original = write(tmp_path / "original")
    (mixed,) = run(parse("continued,averaging:0.7"), replace(material, leg=Leg(str(original), "en", "de")))
    before, after, between = map(read_tensors, (original, material.work / "trained", mixed.folder))
    assert any(not np.array_equal(before[name], after[name]) for name in before)
    for name in before:
        assert np.allclose(between[name], 0.3 * before[name] + 0.7 * after[name], atol=1e-6)


def test_as_many_blends_are_offered_as_can_be_judged_in_the_time_left(material):
    def shares(text, seconds):
        found = run(parse(text), replace(material, budget=ticking(60), judging_seconds=seconds))
        return [Adapter.load(each.folder).share for each in found]

    assert shares("interpolation", 0) == [0.7, 0.85, 0.5, 1]
    assert shares("interpolation", 60) == [0.7]
    assert shares("interpolation:0.4", 0) == [0.4]


@pytest.mark.parametrize(("passes", "share"), [(1, "(100%)"), (5, "(70%)")])
def test_averaging_takes_back_more_of_a_longer_run(material, passes, share):
    assert run(parse(f"averaging,passes:{passes}"), replace(material, budget=ticking(60)))[0].label.endswith(share)


@pytest.mark.parametrize("part", ["embeddings", "output"])
def test_freezing_one_of_two_tied_parts_freezes_their_matrix(material, model, part):
    before, after = read_tensors(model), read_tensors(run(parse(f"freeze:{part}+encoder"), material)[0].folder)
    changed = {name.partition(".")[0] for name in before if not np.array_equal(before[name], after[name])}
    assert changed == {"decoder"}


@pytest.mark.parametrize(
    ("text", "plain"),
    [("regularised", "lora"), ("cost-weighting", "domain-weighting:1"), ("dynamic-weighting", "batch-weighting:0.1")],
)
def test_a_method_that_lives_in_the_loop_changes_what_is_learnt(material, tmp_path, text, plain):
    def losses(text):
        work = Path(mkdtemp(dir=tmp_path))
        found = run(parse(f"{text},passes:4,rate:1e-4"), replace(material, work=work, budget=ticking(1e9)))
        return found[0].record.dev_losses

    assert losses(plain) == losses(plain) != losses(text)


def test_an_adapter_that_reads_terms_still_does_after_further_training(material, tmp_path):
    (later := tmp_path / "later").mkdir()
    start = run(parse("leca"), material)[0].folder
    assert Adapter.load(run(parse("lora"), replace(material, work=later, start=start))[0].folder).terms == "leca"


@pytest.mark.parametrize(
    "text",
    [
        *sorted(METHODS.keys() - {"passes", "rate", "style"}),
        "style:chat",
        "adapters,mixed,regularised,back-translation,leca",
    ],
)
def test_every_method_trains_a_model_that_translates(material, text):
    candidate = run(parse(text), material)[0]
    losses = candidate.record.dev_losses
    assert min(losses[1:]) < losses[0]
    is_whole = scheme_of(parse(text)).trains_whole_model
    engine = load_engine(
        replace(material.leg, model=str(candidate.folder)) if is_whole else material.leg, "transformers"
    )
    sentence = Sentence(PUMPS[0].source, variant=Variant(None if is_whole else candidate.folder, candidate.tag))
    plain = load_engine(material.leg, "transformers").translate([Sentence(sentence.text)], SearchOptions(beam=1))
    assert engine.translate([sentence], SearchOptions(beam=1))[0][0].score != plain[0][0].score
