import json

import pytest

from senmon import SenmonError, Workspace
from senmon.exchange.entries import Languages
from senmon.workflows.search import search_memory

PUMPS = {
    "Open the inlet valve slowly.": "Das Einlassventil langsam öffnen.",
    "Open the door.": "Die Tür öffnen.",
    "The valve leaks.": "Das Ventil ist undicht.",
}


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add("pumps", PUMPS, source="en", target="de", origin="manual")
    workspace.add("pumps", {"Close the valve.": "バルブを閉じます。"}, source="en", target="ja")
    workspace.add("client", {"A secret valve.": "Ein geheimes Ventil."}, source="en", target="de", private=True)
    return workspace


def sources(workspace, text, *languages, domains=(), limit=10):
    return [str(match.pair.source) for match in search_memory(workspace, text, Languages(*languages), domains, limit)]


def test_either_side_is_searched_with_whole_words_first(workspace):
    assert sources(workspace, "VENTIL") == ["The valve leaks.", "Open the inlet valve slowly."]
    assert sources(workspace, "バルブ") == ["Close the valve."]


def test_fuzzy_matches_follow_the_pairs_that_hold_the_phrase(workspace):
    assert sources(workspace, "open the inlet") == ["Open the inlet valve slowly.", "Open the door."]
    assert sources(workspace, "open the inlet", limit=1) == ["Open the inlet valve slowly."]


def test_languages_narrow_the_search_and_turn_the_pairs(workspace):
    assert sources(workspace, "valve", None, "ja") == ["Close the valve."]
    assert sources(workspace, "leaks", "de") == ["Das Ventil ist undicht."]


def test_a_pair_appears_once_when_both_directions_were_learnt(workspace):
    workspace.add("bees", {"Honig": "honey"}, source="de", target="en")
    assert len(sources(workspace, "leaks")) == 1


def test_a_private_domain_is_searched_only_by_name(workspace):
    assert sources(workspace, "secret") == []
    assert sources(workspace, "secret", domains=["client"]) == ["A secret valve."]


@pytest.mark.parametrize(
    ("text", "languages", "domains", "message"),
    [(" ", (), (), "nothing to search"), ("valve", ("fr",), (), "--from"), ("valve", (), ["pump"], "no domain 'pump'")],
)
def test_a_search_that_cannot_find_anything_says_why(workspace, text, languages, domains, message):
    with pytest.raises(SenmonError, match=message):
        sources(workspace, text, *languages, domains=domains)


def test_the_command_shows_score_domain_and_origin(senmon, workspace):
    assert (
        senmon("search", "leaks").stdout == " 25  pumps  manual\n     The valve leaks.\n     Das Ventil ist undicht.\n"
    )
    found = json.loads(senmon("search", "geheim", "--domain", "pumps,client", "--json").stdout)
    assert (found["target"], found["domain"], found["to"]) == ("Ein geheimes Ventil.", "client", "de")
