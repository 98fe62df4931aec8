import json
import warnings
from dataclasses import replace
from itertools import product
from xml.etree import ElementTree

import pytest

import senmon as library
from senmon.errors import InputError, ModelError, UsageError, WorkspaceError
from senmon.metrics.bootstrap import Difference
from senmon.ngram.distance import Comparison
from senmon.workflows.distance.picture import draw
from senmon.workflows.distance.trial import Trial, hold_out_stretches
from senmon.workflows.distance.verdict import Facts, judge

ACTIONS = {"Close": "zusperren", "Open": "aufsperren", "Check": "begutachten", "Clean": "säubern", "Oil": "schmieren"}
PLACES = {"inlet": "Zulauf", "outlet": "Ablauf", "main": "Haupt", "spare": "Reserve", "front": "Bug", "rear": "Heck"}
PARTS = ["valve", "pump", "seal", "pipe", "filter", "gauge", "hose"]
PUMPS = [
    (f"{action} the {place} {part}.", f"Bitte das {PLACES[place]} {part.title()} {ACTIONS[action]}.")
    for action, place, part in product(ACTIONS, PLACES, PARTS)
]
CHAT = [
    " ".join(words) for words in product(["I like", "We want", "They need"], ["a", "this"], ["film", "song", "tea"])
]


@pytest.fixture(scope="module")
def workspace(tmp_path_factory):
    workspace = library.Workspace(tmp_path_factory.mktemp("workspace"))
    workspace.add("pumps", PUMPS, source="en", target="de")
    workspace.add("会話", [(text, "Ja.") for text in CHAT], source="en", target="de")
    workspace.add("valves", PUMPS[::7], source="en", target="de")
    workspace.add("secret", PUMPS[::5], source="en", target="de", private=True)
    return workspace


def measure(workspace, domain="pumps", **options):
    return library.measure_distance(workspace, domain, **{"trial_pairs": 0} | options)


def test_other_domains_come_nearest_first_and_private_ones_only_by_name(workspace):
    assert list(measure(workspace).comparisons) == ["valves", "会話"]
    assert list(measure(workspace, against="secret").comparisons) == ["secret"]


def test_a_domain_whose_wording_the_model_lacks_is_worth_adapting_to(workspace, small_model, senmon):
    report = json.loads(senmon("-w", workspace.path, "distance", "pumps", "--model", small_model, "--json").stdout)
    assert report["trial"]["pairs"] == 30
    assert report["trial"]["bleu"] < report["trial"]["bleu"] + report["trial"]["memory_gain"]["low"] < 100
    assert report["verdict"]["answer"] == "yes"
    assert report["verdict"]["command"] == f"senmon adapt pumps --from en --to de --model {small_model}"


def test_a_lone_domain_of_examples_gets_an_answer_and_a_picture(senmon, tmp_path):
    (tmp_path / "notes.txt").write_text("\n".join(source for source, _ in PUMPS))
    library.Workspace(tmp_path).learn("notes", tmp_path / "notes.txt", source="en")
    shown = senmon("distance", "notes", "--plot", "notes.png").stdout
    assert "(general language)" in shown
    assert "far from the general language" in shown
    assert shown.endswith("Next: senmon learn notes FILE --from en --to LANGUAGE\n")
    assert (tmp_path / "notes.png").read_bytes().startswith(b"\x89PNG")
    assert ".svg" in senmon("distance", "notes", "--plot", "notes.bmp", status=2).stderr


def test_names_are_drawn_as_they_are_written(workspace, tmp_path, monkeypatch, caplog):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "$a_^$.txt").write_text("\n".join(CHAT))
    report = measure(workspace, against=["$a_^$.txt", "会話"])
    assert report.comparisons["$a_^$.txt"] == report.comparisons["会話"]
    with warnings.catch_warnings(action="error", category=UserWarning):
        draw(report, tmp_path / "picture.svg")
        draw(report, tmp_path / "picture.PDF")
    assert {"$a_^$.txt", "会話"} <= set(ElementTree.parse(tmp_path / "picture.svg").getroot().itertext())
    assert (tmp_path / "picture.PDF").read_bytes().startswith(b"%PDF")
    assert not caplog.records


def test_the_other_side_of_the_pairs_can_be_measured(workspace):
    facts = measure(workspace, source="de").facts
    assert (facts.source, facts.target, facts.pairs) == ("de", "en", len(PUMPS))


def test_mistakes_are_named(workspace, tmp_path):
    (tmp_path / "short.txt").write_text("One.\nOne.\nTwo.\n")
    with pytest.raises(InputError, match=r"short\.txt has 2 different sentences"):
        measure(workspace, against=tmp_path / "short.txt")
    with pytest.raises(InputError, match="0 different sentences in fr"):
        measure(workspace, source="fr")
    with pytest.raises(WorkspaceError, match="no domain 'pump'"):
        measure(workspace, against="pump")
    with pytest.raises(UsageError, match="0 or more"):
        measure(workspace, trial_pairs=-1)
    with pytest.raises(ModelError):
        measure(workspace, trial_pairs=5, model=tmp_path)


def test_held_out_pairs_get_no_help_from_their_neighbours_or_repeats(workspace):
    rows = list(workspace.store.pairs_after(0, "en", "de", ["pumps"]))
    rows += [(1000 + number, domain, pair) for number, domain, pair in rows[19:24]]
    held = hold_out_stretches(lambda: iter(rows), len(rows), 20)
    places = [place for place, (*_, pair) in enumerate(rows[:210]) if pair in held.pairs]
    assert len(places) == 20
    assert {rows[place + step][0] for place in places for step in (-2, -1, 0, 1, 2)} <= held.excluded
    assert [number in held.excluded for number, *_ in rows[210:]] == [True, True, True, True, False]


@pytest.mark.parametrize(
    ("excess", "gain", "changes", "answer", "command"),
    [
        (0.35, 1.5, {}, "yes", "senmon adapt 'my pumps'"),
        (0.1, 4, {}, "yes", "senmon adapt"),
        (0.35, 0.2, {}, "maybe", "senmon adapt"),
        (0.1, 1.5, {}, "maybe", "senmon adapt"),
        (0.1, 0.2, {"general": None}, "maybe", "senmon adapt"),
        (0.1, 0.2, {}, "no", "senmon translate"),
        (0.35, 4, {"pairs": 50}, "not-yet", "senmon learn"),
        (0.35, 4, {"misaligned": ["old.tsv"]}, "not-yet", "senmon forget 'my pumps' --origin old.tsv"),
        (0.35, 0, {"trial": None, "no_engine": "None is listed."}, "not-yet", "senmon train neural"),
    ],
)
def test_the_verdict_weighs_wording_gain_and_data(excess, gain, changes, answer, command):
    trial = Trial(300, 30.0, Difference(gain, gain - 1, gain + 1, 0.1), 0.1)
    facts = Facts("my pumps", "en", "de", None, 2000, [], Comparison(9000, None, None, excess), trial, None)
    verdict = judge(replace(facts, **changes))
    assert verdict.answer == answer
    assert verdict.command.startswith(command)
