"""The term guarantee, judged from the text."""

import re

import pytest
from engines import ScriptedEngine
from hypothesis import given, settings
from hypothesis import strategies as st
from tiny_models import tiny_marian

from senmon import Request, Term, Translator
from senmon.glossary.terms import Status


def test_a_term_takes_its_source_words_place(translator):
    result = translator.translate("Close the valve before you start.", terms={"valve": "Absperrorgan"})
    assert re.fullmatch(r"\w+ [\w ]*Absperrorgan,? \w[\w ]+\.", result.text)
    assert result.text.count("Absperrorgan") == 1
    assert "Ventil" not in result.text
    assert [(term.source, term.target, term.met) for term in result.terms] == [("valve", "Absperrorgan", True)]
    assert not result.warnings


def test_a_word_that_the_model_has_never_seen_causes_no_loop(translator):
    text = translator.translate("The pump is off.", terms={"pump": "Zyxquorb"}).text
    assert text.count("Zyxquorb") == 1
    assert text.endswith(".")
    assert len(words := text.split()) == len(set(words)) < 7


def test_a_translation_that_has_its_term_already_is_left_alone(translator):
    free = translator.translate("The pump is off.").text
    assert "Pumpe" in free
    assert translator.translate("The pump is off.", terms={"pump": "Pumpe"}).text == free


def test_each_sentence_of_a_batch_gets_its_own_terms_and_no_others(translator):
    parts = ["valve", "pump", "hose", "filter", "motor", "belt", "gear", "shaft", "seal", "bolt", "fan", "tank"]
    many = [Term(part, f"Quorb{letter}teil") for part, letter in zip(parts, "abcdefghiklm", strict=True)]
    none, one, twelve = translator.translate_batch(
        [
            "Check the valve.",
            Request("Check the valve.", terms=[Term("valve", "Absperrorgan")]),
            Request(f"Check the {', the '.join(parts[:-1])} and the tank.", terms=many),
        ]
    )
    assert none.text == translator.translate("Check the valve.").text
    assert "Absperrorgan" in one.text
    assert "Quorb" not in one.text
    assert re.findall(r"Quorb\wteil", twelve.text) == [term.target for term in many]
    assert "Absperrorgan" not in twelve.text


def test_terms_are_found_in_capitals_and_keep_their_roles(translator):
    terms = {"lessor": "Leasinggeber", "lessee": "Leasingnehmer"}
    text = translator.translate("THE LESSOR PAYS THE LESSEE.", terms=terms).text
    assert re.fullmatch(r"DER LEASINGGEBER \w+ DE[NM] LEASINGNEHMER\.", text)


def test_an_acronym_is_not_the_word_that_it_spells(translator):
    result = translator.translate("Is it an IT fault?", terms={"IT": "EDV"})
    assert result.text.count("EDV") == len(result.terms) == 1


def test_an_inflected_term_counts_and_no_base_form_is_added(translator):
    result = translator.translate("Replace both gaskets.", terms={"gasket": "Dichtung"})
    assert re.findall(r"Dichtung\w*", result.text) == ["Dichtungen"]
    assert result.terms[0].met


def test_a_russian_case_ending_counts():
    engine = ScriptedEngine(lambda sentence: "Работа без каски запрещена.")
    translator = Translator(source="en", target="ru", engine=engine)
    result = translator.translate("Work without a helmet is banned.", terms={"helmet": "каска"})
    assert (result.text, result.terms[0].met, len(engine.asked)) == ("Работа без каски запрещена.", True, 1)


def test_terms_are_found_without_spaces_but_not_inside_another_name():
    engine = ScriptedEngine(lambda s: f"We check the {'stock level' if 'stock' in s.text else 'stock'} in the API.")
    translator = Translator(
        source="ja", target="en", engine=engine, glossary={"在庫": "stock level", "API": "API", "京都": "Kyoto"}
    )
    found, absent = translator.translate_batch(["新しいAPIで在庫を確認します。", "東京都に住む。"])
    assert [(term.target, term.met) for term in found.terms] == [("API", True), ("stock level", True)]
    assert not absent.terms


def test_the_longest_entry_wins_at_word_boundaries(translator):
    terms = {"brake": "Bremse", "brake pad": "Bremsbelag", "cat": "Katze", "C++": "C++"}
    pad, language = translator.translate_batch(["Check the (brake pad) in this category.", "Use C++."], terms=terms)
    assert [term.target for term in pad.terms] == ["Bremsbelag"]
    assert "(Bremsbelag)" in pad.text
    assert "Katze" not in pad.text
    assert "C++" in language.text
    assert language.terms[0].met


@pytest.mark.parametrize("term", ["Ω-Ring™", "Öldichtung", "密封", "A<B"])
def test_a_term_that_the_vocabulary_cannot_spell_comes_out_exactly(translator, term):
    result = translator.translate("Replace the seal before you start.", terms={"seal": term})
    assert re.search(rf"\w {re.escape(term)},? \w", result.text)
    assert not result.warnings


def test_a_source_term_that_the_model_cannot_read_is_still_found(translator):
    assert "Omegaring" in translator.translate("Replace the Ω-ring today.", terms={"Ω-ring": "Omegaring"}).text


def test_a_banned_word_is_absent(translator):
    assert re.search("Handy|Mobiltelefon", translator.translate("Charge your mobile.").text)
    bans = [Term("mobile", word, Status.BANNED) for word in ("Handy", "Mobiltelefon")]
    result = translator.translate("Charge your mobile.", terms=bans)
    assert not re.search("Handy|Mobiltelefon", result.text)
    assert not result.warnings


def test_every_occurrence_uses_the_term_and_is_counted(translator):
    lines = [f"The dispatcher {does}." for does in ("is late", "called us", "has the list", "left at six", "agrees")]
    lines += [f"{ask} the dispatcher." for ask in ("Ask", "We pay", "Please inform", "I have never met")]
    lines.append("One dispatcher replaces the other dispatcher.")
    results = translator.translate_batch(lines, terms={"dispatcher": "Disponent"})
    assert [each.text.count("Disponent") for each in results] == [1] * 9 + [2]
    assert [sum(term.met for term in each.terms) for each in results] == [1] * 9 + [2]


def test_a_phrase_without_a_source_appears_once_in_a_line_of_several_sentences(translator):
    result = translator.translate("We go home. It is late in the evening.", terms=[{"target": "Feierabend"}])
    assert result.text.count("Feierabend") == 1
    assert [(term.source, term.met) for term in result.terms] == [(None, True)]


def test_a_term_outranks_the_pattern_that_would_protect_its_source(translator):
    terms = {"README.md": "LIESMICH.md", "count": "Zähler"}
    text = translator.translate("Open README.md and read {count} lines.", terms=terms).text
    assert "LIESMICH.md" in text
    assert "{count}" in text
    assert "Zähler" not in text


def test_alternatives_keep_the_terms(small_model):
    translator = Translator(source="en", target="de", model=small_model, n_best=3)
    result = translator.translate("Close the valve before you start.", terms={"valve": "Absperrorgan"})
    assert len({result.text, *result.alternatives}) == 3
    assert all("Absperrorgan" in text for text in result.alternatives)


def test_a_term_is_put_in_its_place_with_a_warning_if_an_engine_ignores_everything():
    translator = Translator(source="en", target="de", engine=ScriptedEngine(lambda _: "Schließe das bitte jetzt."))
    result = translator.translate("Close the valve right now.", terms={"valve": "Absperrorgan"})
    assert re.fullmatch(r"Schließe .*Absperrorgan .*bitte jetzt\.", result.text)
    assert [warning.code for warning in result.warnings] == ["term-placement"]


def test_terms_hold_even_on_a_model_that_writes_noise(tmp_path, private_cache):
    model = tiny_marian(tmp_path / "model")
    target = st.text("abcdefghäßΩ", min_size=3, max_size=9).map(lambda word: "Q" + word)

    @settings(max_examples=15)
    @given(st.integers(1, 5), st.dictionaries(st.sampled_from(["valve", "pump", "water"]), target, min_size=1))
    def check(beam, terms):
        translator = Translator(source="en", target="de", model=model, beam=beam)
        result = translator.translate("The pump sends water to the valve.", terms=terms)
        assert all(term.lower() in result.text.lower() for term in terms.values())
        assert [term.met for term in result.terms] == [True] * len(terms)

    check()


def test_a_phrase_without_a_source_may_be_one_that_the_model_cannot_spell(translator):
    result = translator.translate("We bought a new ring for the pump.", terms=[{"target": "Ω-Ring"}])
    assert result.text.count("Ω-Ring") == 1


@pytest.mark.parametrize("phrase", ["X1", "A/B-Test"])
def test_a_phrase_may_look_like_a_stand_in_or_hold_punctuation(translator, phrase):
    result = translator.translate("Select the file %s and click Open.", terms=[{"target": phrase}])
    assert result.text.count(phrase) == result.text.count("%s") == 1


def test_a_term_never_swallows_a_placeholder(translator):
    assert "%s" in translator.translate("The file %s is missing.", terms={"file %s": "Akte"}).text
    assert "Akte %s" in translator.translate("The file %s is missing.", terms={"file %s": "Akte %s"}).text


@pytest.mark.parametrize("phrases", [["node.js"], ["São Paulo"], ["São Paulo", "node.js", "reisen"]])
def test_a_phrase_that_is_copied_from_the_source_is_not_added_again(translator, phrases):
    result = translator.translate("We fly to São Paulo for node.js.", terms=[{"target": each} for each in phrases])
    assert result.text.count("São") == result.text.count("node.js") == 1
    assert [term.met for term in result.terms] == [True] * len(phrases)


def test_a_phrase_that_a_text_without_words_cannot_take_is_reported(translator):
    result = translator.translate("4711", terms=[{"target": "Duft"}])
    assert (result.text, [term.met for term in result.terms]) == ("4711", [False])
    assert [warning.code for warning in result.warnings] == ["term"]


def test_alternatives_keep_a_phrase_that_the_best_translation_had_by_itself(small_model):
    translator = Translator(source="en", target="de", model=small_model, n_best=4)
    result = translator.translate("Press the red button.", terms=[{"target": "Knopf"}])
    assert all("Knopf" in text for text in (result.text, *result.alternatives))


@pytest.mark.parametrize(
    ("text", "source", "target"),
    [
        ("Check the Temp. Sensor first.", "Temp. Sensor", "Temperaturfühler"),
        ("{n, plural, one {Open README.md now} other {Open all}}", "README.md", "LIESMICH.md"),
    ],
)
def test_a_term_is_found_across_a_full_stop_and_inside_a_plural_branch(translator, text, source, target):
    assert translator.translate(text, terms={source: target}).text.count(target) == 1


def test_a_request_takes_terms_in_the_same_forms_as_a_call(translator):
    (result,) = translator.translate_batch([Request("Open the valve.", terms={"valve": "Hahn"})])
    assert "Hahn" in result.text


def test_a_term_with_a_pasted_object_character_is_reported_as_missing(translator):
    result = translator.translate("Press the button.", terms={"button": "Drücker\ufffc"})
    assert [warning.code for warning in result.warnings] == ["term"]


def test_a_term_may_have_a_number_attached(translator):
    result = translator.translate("Open the valve44 add-on today.", terms={"valve": "Ωventil"})
    assert "Ωventil44" in result.text
    assert result.terms[0].met
