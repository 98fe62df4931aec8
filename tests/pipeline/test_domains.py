"""Whose data applies, and what a translator makes of a workspace."""

import subprocess
import sys
from concurrent.futures import ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path

import pytest
from engines import EchoEngine
from tiny_models import tiny_marian

from senmon import Request, Translator, Workspace
from senmon.errors import LanguageError, UsageError, WorkspaceError

EXAMPLES = Path(__file__).parents[2] / "examples"
ABOUT_PUMPS = "Check the valve of the pump for leaks."
ABOUT_NOTHING = "My sister saw a valve at the zoo yesterday with her happy children."


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    for name in "pumps", "contracts":
        workspace.learn(
            name, [EXAMPLES / f"{name}.tsv"], glossary=EXAMPLES / f"{name}.glossary.tsv", source="en", target="de"
        )
    workspace.add(
        "contracts", {"See above.": "Siehe oben im Vertrag."}, terms={"valve": "Vertragsventil", "leak": "Datenleck"}
    )
    workspace.add("pumps", {"See above.": "Siehe oben an der Pumpe."})
    return workspace


def targets(result):
    return [term.target for term in result.terms]


def test_a_sure_router_brings_its_domains_glossary_only(workspace):
    result = Translator(workspace, engine=EchoEngine()).translate(ABOUT_PUMPS)
    assert (result.domain, result.confidence > 0.5) == ("pumps", True)
    assert "Absperrarmatur" in result.text
    assert "Datenleck" not in result.text


def test_when_the_router_abstains_each_term_comes_from_the_likeliest_domain_that_lists_it(workspace):
    result = Translator(workspace, engine=EchoEngine()).translate(ABOUT_NOTHING)
    scores = workspace.routers.current("en").route([ABOUT_NOTHING])[0].scores
    assert result.domain is None
    assert targets(result) == ["Absperrarmatur" if scores["pumps"] > scores["contracts"] else "Vertragsventil"]


def test_named_domains_apply_in_their_order_and_none_turns_all_off(workspace):
    translator = Translator(workspace, engine=EchoEngine())
    assert translator.translate("See above.", domain="contracts,pumps").text == "Siehe oben im Vertrag."
    assert translator.translate("See above.", domain="pumps, contracts").text == "Siehe oben an der Pumpe."
    named = translator.translate(ABOUT_PUMPS, domain="contracts")
    assert (named.domain, named.confidence, targets(named)) == ("contracts", None, ["Vertragsventil", "Datenleck"])
    for text in "See above.", ABOUT_PUMPS:
        plain = translator.translate(text, domain="none")
        assert (plain.text, plain.domain, plain.terms, plain.matches) == (text, None, [], [])


def test_common_terms_and_given_terms_always_apply_and_the_nearest_wins(workspace):
    workspace.add("common", terms={"zoo": "Tierpark", "valve": "Allerweltsventil"})
    translator = Translator(workspace, engine=EchoEngine(), glossary={"sister": "Schwesterherz", "children": "Kinder"})
    result = translator.translate(ABOUT_NOTHING, domain="none", terms={"children": "Gören"})
    assert targets(result) == ["Schwesterherz", "Allerweltsventil", "Tierpark", "Gören"]
    assert "Absperrarmatur" in targets(translator.translate(ABOUT_NOTHING, domain="pumps"))


def test_an_approved_translation_needs_no_engine_even_for_one_sentence_of_a_line(workspace):
    engine = EchoEngine()
    translator = Translator(workspace, engine=engine, domain="pumps")
    whole = translator.translate("See above.")
    assert (whole.engine, whole.matches[0].score, whole.matches[0].origin, engine.asked) == (
        "memory",
        100,
        "corrections",
        [],
    )
    assert translator.translate("Hello there.  See above.").text == "Hello there.  Siehe oben an der Pumpe."


def test_an_approved_translation_that_breaks_the_glossary_is_flagged_and_not_rewritten(workspace):
    workspace.add("pumps", {"Oil the valve.": "Den Hahn ölen."})
    result = Translator(workspace, engine=EchoEngine()).translate("Oil the valve.", domain="pumps")
    assert (result.text, [each.code for each in result.warnings], result.terms[0].met) == (
        "Den Hahn ölen.",
        ["term"],
        False,
    )


def test_a_running_translator_sees_what_is_learnt_and_forgotten(workspace):
    translator = Translator(workspace, engine=EchoEngine(), domain="pumps")
    assert translator.translate("Mind the gnu.").text == "Mind the gnu."
    Workspace(workspace.path).add(
        "pumps", {"Mind the gnu.": "Vorsicht, Gnu."}, terms={"yak": "Grunzochse"}, origin="zoo"
    )
    assert translator.translate("Mind the gnu. Feed the yak.").text == "Vorsicht, Gnu. Feed the Grunzochse."
    Workspace(workspace.path).forget("pumps", origin="zoo")
    assert translator.translate("Mind the gnu. Feed the yak.").text == "Mind the gnu. Feed the yak."


def test_a_private_domain_is_used_only_when_named_and_leaves_no_trace(workspace, small_model):
    secret = {"Tighten the lid of the pump to 20 Nm.": "Den Zaubertopfdeckel der Pumpe mit 20 Nm anziehen."}
    workspace.add("client", secret, terms={"lid": "Zaubertopfdeckel"}, private=True)
    translator = Translator(workspace, model=small_model)
    for text in *secret, "Tighten the lid of the pump to 25 Nm.":
        assert "Zaubertopf" in translator.translate(text, domain="client").text
        for domain in "auto", "pumps", "none":
            assert "Zaubertopf" not in str(translator.translate(text, domain=domain).to_json())
    workspace.forget("client")
    assert not any(b"Zaubertopf" in path.read_bytes() for path in workspace.path.rglob("*") if path.is_file())


def test_concurrent_requests_get_what_they_would_get_alone(workspace, small_model):
    translator = Translator(workspace, model=small_model)
    wishes = [("pumps", {}), ("contracts", {}), ("none", {"pump": "Zyxquorb"}), ("auto", {"leak": "Loch"})] * 3

    def translate(wish):
        return translator.translate(ABOUT_PUMPS, domain=wish[0], terms=wish[1])

    with ThreadPoolExecutor(6) as pool:
        concurrent = list(pool.map(translate, wishes))
    assert concurrent == list(map(translate, wishes))
    assert len({each.text for each in concurrent}) == 4


def test_a_documents_unsure_segment_follows_its_neighbours_but_a_line_does_not(workspace):
    texts = [ABOUT_PUMPS, "Hello.", "Tighten the screws of the impeller."]
    translator = Translator(workspace, engine=EchoEngine())
    assert [each.domain for each in translator.translate_documents([list(map(Request, texts))])] == ["pumps"] * 3
    assert translator.translate_batch(texts)[1].domain is None


def test_a_domain_may_have_a_model_of_its_own(workspace, tmp_path, private_cache):
    general, own = tiny_marian(tmp_path / "general"), tiny_marian(tmp_path / "own", seed=1)
    (tmp_path / "senmon.toml").write_text('[models]\nen-de = "general"\n[domains.pumps.models]\nen-de = "own"\n')
    results = Translator(Workspace(tmp_path)).translate_batch([ABOUT_PUMPS, "Hello there."])
    assert [Path(each.engine) for each in results] == [own, general]


def test_a_pair_without_a_model_goes_through_english_and_says_so(tmp_path, private_cache):
    tiny_marian(tmp_path / "first", languages=("nl", "en"))
    tiny_marian(tmp_path / "second", seed=1)
    (tmp_path / "senmon.toml").write_text('[models]\nnl-en = "first"\nen-de = "second"\n')
    translator = Translator(Workspace(tmp_path), source="nl", target="de")
    result = translator.translate("Sluit de <b>klep</b> van {name}.", terms={"klep": "Absperrorgan"})
    assert result.engine == f"{tmp_path / 'first'} + {tmp_path / 'second'}, through en"
    assert all(kept in result.text for kept in ("Absperrorgan", "<b>", "</b>", "{name}"))


def test_languages_come_from_the_workspace_or_the_text(workspace):
    backwards = Translator(workspace, source="de", engine=EchoEngine())
    assert (backwards.translate("Siehe oben im Vertrag.").text, backwards.target) == ("See above.", "en")
    detected = Translator(target="de", engine=EchoEngine())
    detected.translate("Je voudrais réserver une table pour deux personnes.")
    assert detected.source == "fr"
    with pytest.raises(UsageError, match="--to"):
        Translator(source="en").translate("Hello.")


def test_mistakes_are_named(workspace):
    with pytest.raises(WorkspaceError, match=r"no domain 'pump'.*contracts, pumps"):
        Translator(workspace, engine=EchoEngine()).translate("Hello.", domain="pump")
    with pytest.raises(LanguageError, match="en to sw"):
        Translator(source="en", target="sw").translate("Hello.")
    with pytest.raises(UsageError, match="beam"):
        Translator(beam=10_000)
    with pytest.raises(UsageError, match="not a term"):
        Translator(workspace).translate("Hello.", terms=["valve"])


def test_an_endless_stream_is_answered():
    lines = (f"Line {number} is here." for number in count())
    results = Translator(source="en", target="de", engine=EchoEngine(), threads=1).translate_stream(lines)
    assert [each.text for each in islice(results, 2)] == ["Line 0 is here.", "Line 1 is here."]


OFFLINE = """
import sys

def refuse(event, arguments):
    if event.startswith("socket."):
        print("network:", event, arguments)
        raise OSError("the network is off")

sys.addaudithook(refuse)
import senmon

print(senmon.Translator(senmon.Workspace(sys.argv[1]), model=sys.argv[2], runtime="int8").translate(sys.argv[3]).text)
print(sorted({"torch", "transformers", "huggingface_hub"} & set(sys.modules)))
"""


def test_a_cached_model_needs_neither_the_network_nor_pytorch(workspace, small_model):
    command = [sys.executable, "-X", "utf8", "-c", OFFLINE, workspace.path, small_model, ABOUT_PUMPS]
    text, imported = subprocess.check_output(command, encoding="utf-8").splitlines()
    assert "Absperrarmatur" in text
    assert imported == "[]"


def test_a_malformed_message_in_the_memory_harms_no_translation(workspace):
    broken = "You have {n, plural, one {# pump} other {# pumps} today."
    workspace.add("pumps", {broken: "Heute {n, plural, one {# Pumpe}"})
    results = Translator(workspace, engine=EchoEngine(), domain="pumps").translate_batch(
        [broken, "You have one pump today."]
    )
    assert [each.engine for each in results] == ["memory", "echo"]
