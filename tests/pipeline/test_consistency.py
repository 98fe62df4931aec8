import json
import re

import numpy as np
import pytest
from engines import EchoEngine

from senmon import Request, Translator, Workspace
from senmon.engines.engine import Alignment, Hypothesis

WORDS = {"The": "Der", "calls": "ruft", "waits": "wartet", "sleeps": "schläft", "reads": "liest"}
RENDERINGS = {
    "dispatcher": {"calls": "Disponent", "waits": "Verteiler", "sleeps": "Verteiler", "reads": "Disponent"},
    "man": {"calls": "Mensch", "waits": "Mann", "sleeps": "Mann"},
}
DOCUMENT = ["The dispatcher calls.", "The dispatcher waits.", "The dispatcher sleeps."]


class Fickle(EchoEngine):
    """Translates word by word, and lets the verb choose among a noun's renderings."""

    def translate(self, sentences, options):
        self.asked += sentences
        return [[self.hypothesis(sentence)] for sentence in sentences]

    def hypothesis(self, sentence):
        verb = sentence.text.split()[-1].strip(".")
        known = WORDS | {noun: own.get(verb, noun) for noun, own in RENDERINGS.items()}
        text = re.sub(r"\w+", lambda word: known.get(word[0], word[0]), sentence.text)
        source, target = ([word.span() for word in re.finditer(r"\w+", each)] for each in (sentence.text, text))
        return Hypothesis(text, alignment=Alignment(source, target, np.eye(len(source), dtype=np.float32)))


def translator(workspace=None, **options):
    return Translator(workspace, source="en", target="de", **{"engine": Fickle(), "consistent": True} | options)


def nouns(results):
    return [result.text.split()[1] for result in results]


def test_the_majority_wins_and_only_the_others_are_translated_again():
    engine = Fickle()
    results = translator(engine=engine).translate_batch(DOCUMENT)
    assert nouns(results) == ["Verteiler"] * 3
    assert all("calls" in sentence.text for sentence in engine.asked[3:])
    for result in results:
        assert result.to_json()["held"] == [{"source": "dispatcher", "target": "Verteiler", "met": True}]
        assert result.terms == result.warnings == []


def test_without_the_option_nothing_is_held():
    results = translator(consistent=False).translate_batch(DOCUMENT)
    assert nouns(results) == ["Disponent", "Verteiler", "Verteiler"]
    assert "held" not in results[0].to_json()


def test_ordinary_words_keep_their_senses():
    results = translator().translate_batch([text.replace("dispatcher", "man") for text in DOCUMENT])
    assert nouns(results) == ["Mensch", "Mann", "Mann"]


def test_each_document_has_its_own_choice():
    documents = DOCUMENT, [*DOCUMENT[:2], "The dispatcher reads."]
    results = translator().translate_documents([list(map(Request, each)) for each in documents])
    assert nouns(results) == ["Verteiler"] * 3 + ["Disponent"] * 3


def test_a_glossary_s_entry_is_left_to_the_glossary():
    results = translator(glossary={"dispatcher": "Planer"}).translate_batch(DOCUMENT)
    assert nouns(results) == ["Planer"] * 3
    assert [(len(result.terms), result.held) for result in results] == [(1, [])] * 3


@pytest.mark.parametrize(("domain", "noun"), [("rail", "Disponent"), ("none", "Verteiler")])
def test_the_rendering_of_the_memory_in_use_outranks_the_majority(tmp_path, domain, noun):
    workspace = Workspace(tmp_path)
    workspace.add(
        "rail", {"Ask a dispatcher.": "Fragen Sie einen Disponenten."}, source="en", target="de", private=True
    )
    assert nouns(translator(workspace, domain=domain).translate_batch(DOCUMENT)) == [noun] * 3


def test_a_retry_that_fails_is_dropped_and_the_result_says_so():
    class Stubborn(Fickle):
        def hypothesis(self, sentence):
            return super().hypothesis(sentence) if sentence.text in DOCUMENT else Hypothesis("Der der der der der der")

    first, *_ = translator(engine=Stubborn()).translate_batch(DOCUMENT)
    assert (first.text, [use.met for use in first.held], first.warnings) == ("Der Disponent ruft.", [False], [])


def test_the_command_unifies_a_real_model_s_renderings_and_reports_them(senmon, small_model, tmp_path):
    lines = [
        "They had 348 different kinds of jam.",
        "People were more likely to buy a jar of jam.",
        "I like strawberry cake, but jam is too sweet.",
        "",
    ]
    options = "--from", "en", "--to", "de", "--model", small_model, "--json", "--report", "report.html"
    done = senmon("translate", *options, "--consistent", stdin="\n".join(lines) + "\n")
    results = list(map(json.loads, done.stdout.splitlines()))
    (target,) = {use["target"] for result in results for use in result["held"] if use["source"] == "jam"}
    assert all(target.lower() in result["text"].lower() for result in results[:3])
    assert f"jam → {target} 3" in (tmp_path / "report.html").read_text(encoding="utf-8")
