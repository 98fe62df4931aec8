"""Routing as a translator does it: engines, records, and domains that were taught in another language."""

import json

import pytest
from engines import EchoEngine, ScriptedEngine

from senmon import Request, Translator, Workspace
from senmon.errors import ModelError
from senmon.pipeline import roster
from senmon.routing.router import Turn
from senmon.workflows.route import Desk, Question

CLINIC = ["頭痛がひどいので診察をお願いします。", "この薬は食後に服用してください。", "発熱と咳の症状があります。"]
HOTEL = ["禁煙のツインルームを予約したいです。", "チェックアウトは何時ですか。", "宿泊料金に朝食は含まれますか。"]
FEVER, BREAKFAST, WEATHER = (
    "I have had a headache and a fever since yesterday.",
    "Is breakfast included?",
    "It is sunny.",
)
JAPANESE = {
    FEVER: "昨日から頭痛と発熱があります。",
    BREAKFAST: "宿泊に朝食は付きますか。",
    WEATHER: "晴れ。",
    "Yes.": "はい。",
}


def learn(workspace, domain, records, language):
    path = workspace.path.parent / f"{domain}.jsonl"
    path.write_text("\n".join(json.dumps(each if isinstance(each, dict) else {"source": each}) for each in records))
    workspace.learn(domain, [path], source=language)


@pytest.fixture
def desk(tmp_path):
    workspace = Workspace(tmp_path / "desk")
    learn(workspace, "clinic", CLINIC, "ja")
    learn(workspace, "hotel", HOTEL, "ja")
    return workspace


@pytest.fixture
def engine():
    return ScriptedEngine(lambda sentence: JAPANESE[sentence.text])


def test_exactly_one_engine_is_called_and_empty_input_gets_no_domain(desk, monkeypatch):
    engines = {name: EchoEngine() for name in (None, "clinic", "hotel")}
    monkeypatch.setattr(roster.Roster, "serving", lambda _, choice: roster.Served(engines[choice.domain], "echo"))
    texts = [JAPANESE[FEVER], JAPANESE[BREAKFAST], JAPANESE[WEATHER], ""]
    results = Translator(desk, source="ja", target="en").translate_batch(texts)
    assert [each.domain for each in results] == ["clinic", "hotel", None, None]
    for name, text in zip(("clinic", "hotel", None), texts, strict=False):
        assert {sentence.text for sentence in engines[name].asked} == {text}


def test_english_is_routed_through_a_draft_that_is_not_translated_again(desk, engine):
    results = Translator(desk, source="en", target="ja", engine=engine).translate_batch([FEVER, BREAKFAST, WEATHER])
    assert [each.domain for each in results] == ["clinic", "hotel", None]
    assert [each.text for each in results] == [JAPANESE[each.source] for each in results]
    assert len(engine.asked) == 3


def test_earlier_turns_count_in_either_language_and_are_drafted_once(desk, engine):
    translator = Translator(desk, source="en", target="ja", engine=engine)
    translator.translate(FEVER)
    assert translator.translate("Yes.", context=[FEVER]).domain == "clinic"
    assert translator.translate("Yes.", context=[HOTEL[2]]).domain == "hotel"
    assert [sentence.text for sentence in engine.asked].count(FEVER) == 1


def test_the_other_partys_language_is_no_change_of_subject(desk):
    translator = Translator(desk, source="ja", target="en", engine=EchoEngine())
    context = [CLINIC[2], "Could you tell me how long that is going to take, and what it will cost me?"]
    assert translator.translate("はい。", context=context).domain == "clinic"


def test_domains_taught_in_english_keep_their_text_beside_drafted_ones(desk):
    learn(desk, "pumps", ["Open the inlet valve slowly.", "The pump must not run dry."], "en")
    engine = ScriptedEngine(lambda sentence: JAPANESE.get(sentence.text, "バルブが漏れる。"))
    results = Translator(desk, source="en", target="ja", engine=engine).translate_batch(["The valve leaks.", FEVER])
    assert [each.domain for each in results] == ["pumps", "clinic"]


def test_a_named_domain_or_another_target_needs_no_draft(desk):
    engine = ScriptedEngine(lambda sentence: "Ja.")
    assert Translator(desk, source="en", target="de", engine=engine).translate("Yes.", context=[FEVER]).domain is None
    Translator(desk, source="en", target="ja", engine=engine).translate("Yes.", context=[FEVER], domain="hotel")
    assert {sentence.text for sentence in engine.asked} == {"Yes."}


def test_route_notices_english_and_explains_the_draft(desk, engine, monkeypatch):
    monkeypatch.setattr(roster.Roster, "serving", lambda *_: roster.Served(engine, engine.name))
    questions = [Question(Turn(FEVER)), Question(Turn(JAPANESE[BREAKFAST]))]
    english, japanese = Desk(desk, None, None, None, pytest.fail).answer(questions, explained=True)
    assert (english.route.domain, english.draft) == ("clinic", JAPANESE[FEVER])
    assert {"頭痛", "発熱"} <= english.explanation.words.keys()
    assert (japanese.route.domain, japanese.draft) == ("hotel", None)


def test_with_no_engine_for_a_draft_route_warns_once_and_translate_fails(desk, tmp_path):
    warnings, missing = [], str(tmp_path / "no-model")
    router = Desk(desk, "en", None, missing, warnings.append)
    routes = [answer.route for _ in range(2) for answer in router.answer([Question(Turn(FEVER))])]
    assert [(route.domain, sorted(route.scores)) for route in routes] == [(None, ["clinic", "hotel"])] * 2
    assert len(warnings) == 1
    assert "only ja examples" in warnings[0]
    with pytest.raises(ModelError):
        Translator(desk, source="en", target="ja", model=missing).translate(FEVER)


def test_signals_are_learnt_from_records_and_a_clear_text_overrules_them(tmp_path):
    workspace = Workspace(tmp_path / "desk")
    for domain, things in ("clinic", "dentist vaccination surgeon"), ("hotel", "suite bunk penthouse"):
        texts = [
            f"Please {verb} my {thing} booking." for verb in ("cancel", "confirm", "move") for thing in things.split()
        ]
        learn(workspace, domain, [{"source": text, "signals": {"venue": domain[0]}} for text in texts], "en")
    translator = Translator(Workspace(workspace.path), source="en", target="de", engine=EchoEngine())
    assert translator.translate("Please cancel my booking.", signals={"venue": "c"}).domain == "clinic"
    assert (
        translator.translate_batch([Request("Please cancel my booking.", signals={"venue": "h"})])[0].domain == "hotel"
    )
    assert translator.translate("My dentist and my surgeon.", signals={"venue": "h"}).domain == "clinic"
