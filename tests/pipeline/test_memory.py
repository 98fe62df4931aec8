"""How near matches guide a translation, and what they may never change."""

import re
from functools import partial

import pytest
from engines import EchoEngine, ScriptedEngine

from senmon import Translator, Workspace
from senmon.workflows.evaluate import evaluate

MEMORY = {
    "Tighten to 20 Nm.": "Mit 20 Nm festziehen.",
    "Replace the filter every week.": "Tauschen Sie den Einsatz jede Woche.",
    "Check the impeller of pump {name} for wear.": "Das Laufrad der Pumpe {name} auf Verschleiß prüfen.",
}


@pytest.fixture
def knowing(tmp_path):
    def translator(pairs, **options):
        workspace = Workspace(tmp_path)
        workspace.add("pumps", pairs, source="en", target="de")
        return Translator(workspace, source="en", target="de", domain="pumps", threads=1, **options)

    return translator


def test_a_correction_applies_at_once(knowing, small_model):
    pairs = {f"Close valve {number}.": f"Ventil {number} schließen." for number in range(200)}
    translator = knowing(pairs, model=small_model)
    assert translator.translate("Bleed the pump.").engine != "memory"
    knowing({"Bleed the pump.": "Kreiselpumpe entlüften."})
    result = translator.translate("Bleed the pump.")
    assert (result.text, result.engine) == ("Kreiselpumpe entlüften.", "memory")


@pytest.mark.parametrize("runtime", ["int8", "transformers"])
def test_a_near_match_gives_its_wording_but_not_its_number(knowing, small_model, runtime):
    if runtime == "transformers":
        pytest.importorskip("transformers")
    result = knowing(MEMORY, model=small_model, runtime=runtime).translate("Tighten to 35 Nm.")
    assert result.text == "Mit 35 Nm festziehen."
    assert (result.matches[0].source, result.matches[0].origin) == ("Tighten to 20 Nm.", "corrections")


def test_the_glossary_outranks_the_memory(knowing, small_model):
    translator, text = knowing(MEMORY, model=small_model), "Check the impeller of pump {name} for damage."
    assert "Laufrad" in translator.translate(text).text
    result = translator.translate(text, terms={"impeller": "Flügelrad"})
    assert "Flügelrad" in result.text
    assert "Laufrad" not in result.text


def test_placeholders_and_tags_are_the_sentences_own(knowing, small_model):
    result = knowing(MEMORY, model=small_model).translate("Check the <b>impeller</b> of pump {id} for wear.")
    assert result.text == "Das <b>Laufrad</b> der Pumpe {id} auf Verschleiß prüfen."


def test_a_guided_translation_does_not_depend_on_its_batch(knowing, small_model):
    translator = knowing(MEMORY, model=small_model)
    texts = ["Tighten to 35 Nm.", "Replace the filter every day.", "It rains.", "Check the impeller for wear."]
    assert translator.translate_batch(texts) == [translator.translate(text) for text in texts]


@pytest.mark.parametrize(
    ("source", "target", "old", "new", "stale", "fresh"),
    [
        ("The dose is 5 mg per day.", "Die Tagesdosis liegt bei 5 mg.", "mg", "ml", "mg", "ml"),
        ("The goods are shipped from Munich.", "Der Versand erfolgt ab München.", "Munich", "Cologne", "Münch", "Köln"),
        ("The maximum pressure is 6 bar.", "Der Höchstdruck beträgt 6 bar.", "maximum", "minimum", "Höchst", "[Mm]in"),
        ("The cable is connected.", "Die Leitung steckt.", "connected", "disconnected", "steckt", "getrennt|abge"),
        ("Do not open the cover.", "Die Haube nicht öffnen.", "Do not open", "Open", "nicht", "[Öö]ffn"),
        ("Remove the cover.", "Haube abnehmen.", "the cover", "the rear cover", "^Haube", "[Hh]int|[Rr]ück"),
    ],
)
def test_a_near_match_leaves_nothing_stale(knowing, small_model, source, target, old, new, stale, fresh):
    text = knowing({source: target}, model=small_model).translate(source.replace(old, new)).text
    assert re.search(fresh, text)
    assert not re.search(stale, text)


@pytest.mark.parametrize("heeds_doubt", [True, False])
def test_a_misled_translation_is_redone_and_only_then_given_up(knowing, heeds_doubt):
    def answer(sentence):
        if not sentence.matches:
            return "Wechseln Sie den Filter jeden Monat." if "month" in sentence.text else "Den Filter jede Woche."
        return f"Tauschen Sie den Einsatz {'jeden Monat' if sentence.doubted and heeds_doubt else 'jede Woche'}."

    text = knowing(MEMORY, engine=ScriptedEngine(answer)).translate("Replace the filter every month.").text
    assert text == ("Tauschen Sie den Einsatz jeden Monat." if heeds_doubt else "Wechseln Sie den Filter jeden Monat.")


def test_a_match_with_another_negation_is_shown_but_not_used(knowing):
    engine = EchoEngine()
    assert knowing(MEMORY, engine=engine).translate("Never replace the filter every week.").matches
    assert not any(sentence.matches for sentence in engine.asked)


def test_a_pair_that_is_no_translation_has_no_say(knowing, small_model):
    translator = knowing({"Tighten to 20 Nm.": "Der Vertrag endet im Herbst."}, model=small_model)
    assert (
        translator.translate("Tighten to 35 Nm.").text == translator.translate("Tighten to 35 Nm.", domain="none").text
    )


@pytest.mark.parametrize("slips", [False, True])
def test_a_memory_that_slips_by_a_row_part_way_is_reported(tmp_path, slips):
    sizes = [number**2 % 23 + 1 for number in range(400)]
    sources = [f"Step {number}:" + " the pump" * size for number, size in enumerate(sizes)]
    targets = [source.replace("the pump", "die Pumpe").replace("Step", "Schritt") for source in sources]
    if slips:
        del targets[300]
    file = tmp_path / "memory.tsv"
    file.write_text("\n".join(map("{}\t{}".format, sources, targets)), encoding="utf-8")
    workspace = Workspace(tmp_path / "acme")
    assert len(workspace.learn("pumps", [file], source="en", target="de").misaligned) == slips
    notices = evaluate(workspace, None, partial(Translator, workspace, engine=EchoEngine())).notices
    assert [notice.code for notice in notices] == ["misaligned"] * slips


def test_one_sentence_of_a_longer_pair_guides_a_sentence(tmp_path, small_model):
    workspace = Workspace(tmp_path)
    pair = {"Open the lid first. Tighten to 20 Nm.": "Zuerst den Deckel öffnen. Mit 20 Nm festziehen."}
    workspace.add("pumps", pair, source="en", target="de")
    result = Translator(workspace, model=small_model).translate("Tighten to 35 Nm.", domain="pumps")
    assert (result.text, result.matches[0].source) == ("Mit 35 Nm festziehen.", "Tighten to 20 Nm.")


def test_a_shuffled_file_guides_nothing(tmp_path):
    sources = [f"Check {'the very ' * (n % 9)}pump {n}." for n in range(90)]
    targets = [f"Die {'sehr große ' * (n // 10)}Pumpe {n} prüfen." for n in range(90)]
    workspace = Workspace(tmp_path)
    workspace.add("pumps", zip(sources, targets, strict=True), source="en", target="de")
    line = f"{sources[3]} Check the very pump 500."
    result = Translator(workspace, engine=EchoEngine()).translate(line, domain="pumps")
    assert (result.text, result.matches) == (line, [])
