"""The ways in which terms reach a model: hints, constrained search, and the choice between them."""

import json
import re

import numpy as np
import pytest
import tiny_models
from engines import EchoEngine, ScriptedEngine
from hypothesis import Phase, given, settings
from hypothesis import strategies as st
from tiny_models import random_adapter, tiny_marian, tiny_t5

from senmon import Term, Translator, Workspace
from senmon.engines.engine import Hint, Requirement, SearchOptions, Sentence
from senmon.engines.neural.catalogue import Leg
from senmon.engines.neural.loading import load_engine
from senmon.engines.pivot import Pivot
from senmon.errors import UsageError
from senmon.glossary.terms import Status

ALLOCATIONS = "vdba", "dba", "grid"
JAPANESE = [
    "ポンプを始動する前に弁を閉じてください。",
    "子猫が水を飲みます。",
    "圧力をもう一度確認します。",
    "犬が庭にいる。",
]


class Taught(ScriptedEngine):
    def __init__(self, answer, kind="phrases"):
        super().__init__(answer)
        self.hint_kind = lambda variant: kind


def obeying(field):
    """An answer that has the sentence's hints, or its requirements, and no other term."""
    return lambda sentence: " ".join(["Schließe", *(each.phrase for each in getattr(sentence, field)), "bitte jetzt."])


def english_to_german(engine, **options):
    return Translator(source="en", target="de", engine=engine, **options)


def with_leca(folder):
    random_adapter(folder, "lora", "tokens", "segments", "gate", terms="leca").save(folder)
    return folder


def test_a_model_that_expects_terms_gets_them_on_its_first_try():
    engine = Taught(obeying("hints"))
    result = english_to_german(engine).translate("Close the valve now.", terms=[("valve", "Hahn"), ("", "sofort")])
    assert result.text == "Schließe Hahn sofort bitte jetzt."
    (sentence,) = engine.asked
    assert (sentence.text, sentence.required) == ("Close the valve now.", ())
    assert sentence.hints == (Hint("Hahn", (10, 15)), Hint("sofort"))


def test_the_search_repairs_what_a_hinted_model_leaves_out():
    engine = Taught(obeying("required"))
    result = english_to_german(engine).translate("Close the valve now.", terms={"valve": "Hahn"})
    assert (result.text, result.warnings) == ("Schließe Hahn bitte jetzt.", [])
    assert [(bool(each.hints), bool(each.required)) for each in engine.asked] == [(True, False), (True, True)]


@pytest.mark.parametrize(("kind", "hints"), [("phrases", [[], ["Dichtungen"]]), ("lemmas", [["Dichtung"]])])
def test_a_plural_is_hinted_as_a_dictionary_form_only_to_a_model_that_inflects(kind, hints):
    engine = Taught(obeying("hints"), kind)
    assert english_to_german(engine).translate("Close the gaskets now.", terms={"gasket": "Dichtung"}).terms[0].met
    assert [[hint.phrase for hint in each.hints] for each in engine.asked] == hints


@pytest.mark.parametrize(
    ("source", "target", "plural"),
    [("feature", "Feature", "Feature"), ("system", "System", "Systeme"), ("origin", "Ursprung", "Ursprung")],
)
def test_no_plural_is_made_up(source, target, plural):
    engine = Taught(obeying("hints"))
    english_to_german(engine).translate(f"Close the {source}s now.", terms={source: target})
    assert engine.asked[-1].hints[0].phrase == plural


def test_a_hint_follows_its_source_past_a_stand_in_and_goes_with_the_memory(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add(
        "pumps", {"Close the {name} valve today.": "Ventil {name} heute schließen."}, source="en", target="de"
    )
    engine = Taught(lambda sentence: "Schließe jetzt den Hahn X1.")
    translator = Translator(workspace, source="en", target="de", engine=engine, domain="pumps")
    assert "Hahn {name}" in translator.translate("Close the {name} valve now.", terms={"valve": "Hahn"}).text
    assert engine.asked[0].matches
    assert {each.text[slice(*each.hints[0].span)] for each in engine.asked if "now" in each.text} == {"valve"}


def test_a_pivot_expects_terms_if_its_second_engine_does():
    first, second = EchoEngine(), Taught(obeying("hints"))
    translator = Translator(source="fr", target="de", engine=Pivot(first, second, "en"))
    assert "Hahn" in translator.translate("Fermez la vanne vite.", terms={"vanne": "Hahn"}).text
    assert [each.hints for each in (*first.asked, *second.asked)] == [(), (Hint("Hahn"),)]


@pytest.mark.parametrize(
    ("method", "hinted", "forced"),
    [("none", False, False), ("input", True, False), ("search", False, True), ("both", True, True)],
)
@pytest.mark.parametrize("source", ["valve", ""])
def test_a_method_gives_terms_only_in_its_own_way_and_says_whether_they_were_met(method, hinted, forced, source):
    engine = Taught(obeying("required"))
    result = english_to_german(engine, term_method=method).translate("Close the valve now.", terms=[(source, "Hahn")])
    (sentence,) = engine.asked
    assert (sentence.text, bool(sentence.hints), bool(sentence.required)) == ("Close the valve now.", hinted, forced)
    assert ("Hahn" in result.text) == result.terms[0].met == forced
    assert [warning.code for warning in result.warnings] == ([] if forced else ["term"])


@pytest.mark.parametrize("option", ["allocation", "term_method"])
def test_an_unknown_method_is_refused_with_the_choices(option):
    with pytest.raises(UsageError, match="Choose one of"):
        english_to_german(EchoEngine(), **{option: "best"})


def test_the_command_line_selects_the_method_and_the_allocation(senmon, small_model, tmp_path):
    (tmp_path / "terms.tsv").write_text("valve\tAbsperrorgan\n", encoding="utf-8")
    command = "translate", "--from", "en", "--to", "de", "--model", small_model, "--glossary", "terms.tsv", "--json"
    for method, met in ("none", False), ("search", True):
        done = senmon(*command, "--term-method", method, "--allocation", "grid", stdin="Close the valve.\n")
        result = json.loads(done.stdout)
        assert result["terms"][0]["met"] == ("Absperrorgan" in result["text"]) == met


def test_terms_that_a_free_try_would_hardly_have_are_shown_at_once():
    engine = EchoEngine()
    terms = {"brake pad": "Scheibenbremsbelagsatz", "wear": "Verschleißerscheinung"}
    english_to_german(engine).translate("Check the brake pad for wear.", terms=terms)
    assert engine.asked[0].text == "Check the Scheibenbremsbelagsatz for Verschleißerscheinung."


def test_the_search_takes_the_synonym_that_the_model_prefers(small_model):
    translator = Translator(source="en", target="de", model=small_model, term_method="search")
    result = translator.translate("Close the valve.", terms=[("valve", "Absperrorgan"), ("valve", "Ventil")])
    assert (result.text, result.terms[0].target) == ("Schließen Sie das Ventil.", "Ventil")


def test_a_synonym_that_the_model_can_spell_is_shown_before_one_that_it_cannot(translator):
    result = translator.translate("Close the valve now.", terms=[("valve", "Ω-Hahn"), ("valve", "Absperrorgan")])
    assert "Absperrorgan" in result.text


def test_a_term_does_not_count_where_it_translates_another_word(translator):
    line = "Open the door and close the hatch."
    assert translator.translate(line).text.count("Tür") == 1
    assert translator.translate(line, terms={"hatch": "Tür"}).text.count("Tür") == 2


def test_a_shown_term_keeps_its_sources_plural(translator):
    assert "Absperrungen" in translator.translate("Close both valves.", terms={"valve": "Absperrung"}).text


def test_a_long_sentence_keeps_a_phrase_in_the_clause_that_has_it():
    clauses = [f"we check the {part} of the old machine in the hall every single day" for part in "abcdefg"]
    result = english_to_german(Taught(lambda each: each.text.replace("the g", "Zahnrad").upper())).translate(
        "; ".join(clauses) + ".", terms=[("", "Zahnrad")]
    )
    assert result.text.count("ZAHNRAD") == 1
    assert [term.met for term in result.terms] == [True]


def test_hints_never_make_a_sentence_too_long(tmp_path, private_cache):
    engine = load_engine(Leg(str(with_leca(tiny_marian(tmp_path / "model", max_position_embeddings=64))), "en", "de"))
    assert engine.hint_kind(None) == "phrases"
    sentence = Sentence(tiny_models.ENGLISH[0], hints=tuple(Hint(each) for each in tiny_models.GERMAN), aligned=True)
    ((best, *_),) = engine.translate([sentence], SearchOptions())
    assert best.alignment.source[-1][1] == len(sentence.text)
    assert np.allclose(best.alignment.weights.sum(axis=1), 1)


@pytest.mark.parametrize("allocation", ALLOCATIONS)
def test_japanese_phrases_are_forced_without_spaces(tmp_path, private_cache, monkeypatch, allocation):
    monkeypatch.setattr(tiny_models, "GERMAN", JAPANESE)
    engine = load_engine(Leg(str(tiny_marian(tmp_path / "model", languages=("en", "ja"))), "en", "ja"))
    required = (
        Requirement("子猫"),
        Requirement("圧力", (0, 5)),
        Requirement("Ω", None, ("ポンプ",)),
        Requirement("子猫"),
    )
    options = SearchOptions(beam=2, allocation=allocation, term_method="search")
    ((best, *_),) = engine.translate([Sentence(tiny_models.ENGLISH[0], required, banned=("犬",))], options)
    assert best.text.count("子猫") >= 2
    assert "圧力" in best.text
    assert "ポンプ" in best.text
    assert "犬" not in best.text


def test_a_term_of_a_japanese_source_is_hinted_at_its_place():
    engine = Taught(lambda sentence: "We check the stock level.")
    Translator(source="ja", target="en", engine=engine).translate("在庫を確認します。", terms={"在庫": "stock level"})
    assert engine.asked[0].hints == (Hint("stock level", (0, 2)),)


def test_each_term_is_in_the_text_or_the_result_says_that_it_is_not(tmp_path, private_cache):
    plain = tiny_marian(tmp_path / "marian"), tiny_t5(tmp_path / "t5")
    taught = with_leca(tiny_marian(tmp_path / "leca-marian", seed=1)), with_leca(tiny_t5(tmp_path / "leca-t5", seed=1))
    word = st.text("bcdfghßΩ", min_size=2, max_size=6).map(lambda letters: f"Q{letters}k")
    term = st.builds(
        Term,
        st.sampled_from(["valve", "pump", "water", ""]),
        st.lists(word, min_size=1, max_size=2).map(" ".join),
        st.sampled_from([Status.REQUIRED] * 4 + [Status.BANNED]),
    )

    @settings(max_examples=60, phases=[Phase.generate])  # shrinking would take minutes
    @given(
        st.sampled_from([*plain, *taught]),
        st.integers(1, 12),
        st.sampled_from(ALLOCATIONS),
        st.sampled_from(["auto", "auto", "none", "input", "search", "both"]),
        st.lists(term, min_size=1, max_size=5, unique_by=lambda each: each.target[:3]),
    )
    def check(model, beam, allocation, method, terms):
        options = {"model": model, "beam": beam, "allocation": allocation, "term_method": method}
        translator = Translator(source="en", target="de", **options)
        result = translator.translate("The pump sends water from the valve to the other valve.", terms=terms)
        text, codes = re.sub(r"\W+", " ", result.text.lower()), {warning.code for warning in result.warnings}
        required = [each for each in terms if each.status == Status.REQUIRED]
        places = {each.source or each.target for each in required}
        assert len(result.terms) == len(places) + ("valve" in places)
        for use in result.terms:
            uses = sum(other.met and other.target == use.target for other in result.terms)
            assert text.count(use.target.lower()) >= uses
            assert use.met or ("term" in codes and method in ("none", "input"))
        is_banned = any(each.target.lower() in text.split() for each in terms if each not in required)
        assert not is_banned or "banned-term" in codes

    check()
