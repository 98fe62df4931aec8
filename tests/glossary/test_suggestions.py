import json
from itertools import product

import pytest

from senmon import Workspace, suggest_terms
from senmon.errors import WorkspaceError
from senmon.glossary.mining.pairs import aligned_terms
from senmon.glossary.terms import Status, Term

PARTS = [
    ("gasket", "Dichtung", "Dichtungen", "ガスケット"),
    ("drive shaft", "Antriebswelle", "Antriebswellen", "駆動軸"),
    ("nozzle", "Düse", "Düsen", "ノズル"),
    ("impeller", "Laufschaufel", "Laufschaufeln", "羽根車"),
    ("coupling", "Kupplung", "Kupplungen", "継手"),
]
ACTIONS = [("Check", "Prüfen", "確認"), ("Clean", "Reinigen", "清掃"), ("Replace", "Ersetzen", "交換")]
GERMAN = [
    pair
    for (part, one, many, _), (verb, german, _) in product(PARTS, ACTIONS)
    for pair in (
        (f"{verb} the {part}.", f"{german} Sie die {one}."),
        (f'=2+2: {verb} "all {part}s.', f"=2+2: {german} Sie alle {many}."),
    )
]
JAPANESE = [
    (f"{verb} the {part}.", f"{name}を{ja}します。") for (part, *_, name), (verb, _, ja) in product(PARTS, ACTIONS)
]


def memory(folder, pairs, target="de"):
    workspace = Workspace(folder)
    workspace.add("pumps", pairs, source="en", target=target)
    return workspace


def entries(workspace, **options):
    return {(each.source, each.target) for each in suggest_terms(workspace, "pumps", **options).entries}


def test_nouns_and_compounds_are_proposed_in_their_dictionary_forms(tmp_path):
    workspace = memory(tmp_path, GERMAN)
    assert entries(workspace) == {part[:2] for part in PARTS}
    assert entries(workspace, source="de") == {(german, english) for english, german, *_ in PARTS}


def test_japanese_terms_are_proposed_without_the_verbs(tmp_path):
    assert entries(memory(tmp_path, JAPANESE, "ja")) == {(part[0], part[3]) for part in PARTS}


def test_counts_and_consistency_describe_the_memory(tmp_path):
    others = [("Check one nozzle.", "Prüfen Sie ein Mundstück."), ("Clean one nozzle.", "Reinigen Sie ein Mundstück.")]
    (nozzle,) = (e for e in suggest_terms(memory(tmp_path, GERMAN + others), "pumps").entries if e.source == "nozzle")
    assert (nozzle.target, nozzle.count, nozzle.consistency) == ("Düse", 8, 0.75)
    assert (nozzle.example, nozzle.example_translation) in GERMAN


def test_what_the_glossaries_translate_or_ban_is_left_out(tmp_path):
    workspace = memory(tmp_path, GERMAN)
    workspace.add("pumps", terms=[Term("gasket", "Dichtring"), Term("nozzle", "Düse", Status.BANNED)])
    workspace.add("common", terms={"impeller": "Laufrad"})
    assert {source for source, _ in entries(workspace)} == {"drive shaft", "coupling"}


@pytest.mark.parametrize("name", ["terms.tsv", "terms.csv", "terms.xlsx"])
def test_the_table_is_learnt_as_it_is(tmp_path, name):
    workspace = memory(tmp_path, GERMAN)
    suggest_terms(workspace, "pumps").write(tmp_path / name)
    summary = workspace.learn("pumps", glossary=tmp_path / name)
    assert (summary.skipped, summary.conflicts) == ([], [])
    assert {(term.source, term.target) for term in workspace.store.terms("pumps", "en", "de")} == {p[:2] for p in PARTS}
    assert entries(workspace) == set()


def test_the_command_prints_json_and_writes_no_formula(senmon, tmp_path):
    memory(tmp_path, GERMAN)
    done = senmon("terms", "suggest", "pumps", "-o", "terms.tsv", "--json", "--limit", "2")
    assert [json.loads(line)["count"] for line in done.stdout.splitlines()] == [6, 6]
    table = (tmp_path / "terms.tsv").read_text(encoding="utf-8")
    assert "\t'=2+2" in table and "\t=" not in table and '"' not in table
    assert ".xlsx" in senmon("terms", "suggest", "pumps", "-o", "terms.pdf", status=2).stderr


def test_a_domain_without_a_memory_is_named(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add("pumps", terms={"valve": "Ventil"}, source="en", target="de")
    with pytest.raises(WorkspaceError, match="pumps has no pairs"):
        suggest_terms(workspace, "pumps")


def test_each_pair_s_terms_have_their_places_and_dictionary_forms():
    source, target = pair = GERMAN[7]
    found = aligned_terms([*GERMAN, ("", "."), pair], "en", "de")
    assert found[-2] == []
    terms = [(source[slice(*each.source_span)], target[slice(*each.target_span)], each.lemma) for each in found[-1]]
    assert ("drive shafts", "Antriebswellen", "Antriebswelle") in terms
