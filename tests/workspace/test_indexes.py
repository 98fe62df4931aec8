import shutil
import sqlite3
from concurrent.futures import ThreadPoolExecutor
from contextlib import closing

import pytest

from senmon import Workspace
from senmon.workspace import shards
from senmon.workspace.indexes import Scope

TORQUE = "Tighten the bolt to 20 Nm.", "Schraube mit 20 Nm anziehen."
NEAR = "Tighten the bolt to 35 Nm."


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def learn(workspace, tmp_path):
    """Learn through a workspace object of its own, as another process would."""

    def run(domain, pairs, name="pairs.tsv", **options):
        path = tmp_path / name
        path.write_text("".join(f"{source}\t{target}\n" for source, target in pairs), encoding="utf-8")
        Workspace(workspace.path).learn(domain, [path], **{"source": "en", "target": "de", **options})

    return run


def filler(start, count=shards.TAIL):
    return [(f"Shelf {n} holds box {n + 1}", f"Regal {n} hält Kiste {n + 1}") for n in range(start, start + count)]


def targets(workspace, text, *scope, languages=("en", "de"), **options):
    return [str(match.pair.target) for match in workspace.indexes.matches([text], *languages, scope, **options)[0]]


def stored(workspace):
    return workspace.artefacts.names("index-")


def test_an_empty_workspace_has_no_matches_and_stays_empty(workspace):
    assert workspace.indexes.matches([NEAR, ""], "en", "de") == [[], []]
    assert not workspace.path.exists()


def test_a_match_has_its_score_domain_origin_and_codes(workspace, learn):
    learn("pumps", [("Press the <b>red</b> button.", "Den <b>roten</b> Knopf drücken."), TORQUE])
    (match,) = workspace.indexes.matches(["press the green button."], "en", "de", floor=50)[0]
    assert (match.score, match.domain, match.pair.origin) == (80, "pumps", "pairs.tsv")
    assert len(match.pair.target.codes) == 2


def test_pairs_are_found_in_either_direction_and_in_japanese(workspace, learn):
    learn("pumps", [("Close the valve.", "バルブを閉じてください。"), ("It rains.", "雨だ。")], target="ja")
    assert targets(workspace, "バルブを開けてください。", languages=("ja", "en")) == ["Close the valve."]
    assert targets(workspace, "Close the valve.") == []


def test_a_new_pair_is_found_at_once_without_a_rebuild(workspace, learn):
    learn("pumps", filler(0))
    before = stored(workspace)
    assert before
    assert targets(workspace, NEAR) == []
    learn("pumps", [TORQUE])
    assert targets(workspace, NEAR) == [TORQUE[1]]
    assert stored(workspace) == before


def test_every_pair_is_found_as_shards_are_added_and_merged(workspace, learn, monkeypatch):
    monkeypatch.setattr(shards, "SHARD_ROWS", 700)
    pairs = []
    for count in 800, 250, 30, 210, 200, 5:
        pairs += (new := filler(len(pairs), count))
        learn("store", new)
        for reader in workspace, Workspace(workspace.path):
            found = reader.indexes.matches([source for source, _ in pairs[::7]], "en", "de", floor=100)
            assert [[str(match.pair.target) for match in each] for each in found] == [[to] for _, to in pairs[::7]]
    assert len(stored(workspace)) <= 3


def test_a_correction_hides_the_translation_that_it_replaced(workspace, learn):
    learn("pumps", [TORQUE])
    learn("pumps", [(TORQUE[0], "Bolzen mit 20 Nm anziehen.")], name="fix.tsv")
    assert targets(workspace, NEAR) == ["Bolzen mit 20 Nm anziehen."]


def test_a_pair_that_many_domains_hold_appears_once_and_crowds_nothing_out(workspace, learn):
    learn("other", [("Loosen the bolt by 20 mm.", "Schraube um 20 mm lösen.")])
    for number in range(5):
        learn(f"copy{number}", [TORQUE])
    assert targets(workspace, NEAR, limit=2) == [TORQUE[1], "Schraube um 20 mm lösen."]


def test_the_preferred_domain_wins_a_near_tie_but_not_a_clear_loss(workspace, learn):
    long = " ".join(f"word{number}" for number in range(40))
    learn("first", [(f"{long} one two", "erste"), ("Open the big red door.", "Tür eins")])
    learn("second", [(f"{long} one three", "zweite"), ("Open the small blue door.", "Tür zwei")])
    assert targets(workspace, f"{long} one two") == ["erste", "zweite"]
    assert targets(workspace, f"{long} one two", Scope(preferred="second"), limit=1) == ["zweite"]
    assert targets(workspace, "Open the big red door.", Scope(preferred="second"), limit=1) == ["Tür eins"]
    assert targets(workspace, "Open the big red door.", Scope(("second",))) == ["Tür zwei"]


def test_excluded_pairs_are_as_good_as_absent(workspace, learn):
    learn("store", filler(0, 50))
    ids = [number for number, _, _ in workspace.store.pairs_after(0, "en", "de")]
    assert targets(workspace, "Shelf 9 holds box 10", exclude=set(ids[1:])) == ["Regal 0 hält Kiste 1"]


def test_a_private_pair_is_found_only_by_name_and_forget_erases_it(workspace, learn):
    learn("client", [(TORQUE[0], "Zyxquorb anziehen."), *filler(0)], private=True)
    assert targets(workspace, NEAR) == targets(workspace, NEAR, Scope(preferred="client")) == []
    assert workspace.indexes.search("zyxquorb", [("en", "de")]) == []
    assert targets(workspace, NEAR, Scope(("client",))) == ["Zyxquorb anziehen."]
    Workspace(workspace.path).forget("client")
    assert targets(workspace, NEAR, Scope(("client",))) == []
    assert not any(b"zyxquorb" in path.read_bytes().lower() for path in workspace.path.rglob("*") if path.is_file())


def test_forgetting_one_file_keeps_the_others_matches(workspace, learn):
    learn("pumps", [TORQUE], name="old.tsv")
    learn("pumps", filler(0))
    assert targets(workspace, NEAR) == [TORQUE[1]]
    Workspace(workspace.path).forget("pumps", origin="old.tsv")
    assert targets(workspace, NEAR) == []
    assert targets(workspace, "Shelf 3 holds box 4", limit=1) == ["Regal 3 hält Kiste 4"]


def test_an_index_of_pairs_that_a_restored_backup_lacks_is_not_believed(workspace, learn):
    learn("pumps", filler(0, 1))
    with closing(sqlite3.connect(workspace.store.path)) as store, closing(sqlite3.connect(":memory:")) as backup:
        store.backup(backup)
        learn("pumps", filler(1))
        assert targets(workspace, NEAR) == []
        backup.backup(store)
    learn("pumps", [TORQUE, *filler(1000, shards.TAIL - 1)])
    assert targets(workspace, NEAR) == targets(Workspace(workspace.path), NEAR) == [TORQUE[1]]


def test_a_damaged_index_is_built_again(workspace, learn):
    learn("pumps", [TORQUE, *filler(0)])
    for path in workspace.artefacts.folder.glob("index-*/*.bin"):
        path.write_bytes(path.read_bytes()[:100])
    assert targets(workspace, NEAR) == [TORQUE[1]]


def test_index_and_router_live_in_memory_where_they_cannot_be_written(workspace, learn):
    learn("pumps", [TORQUE, *filler(0)])
    shutil.rmtree(workspace.artefacts.folder)
    workspace.artefacts.folder.touch()  # unlike a permission, this stops root too
    assert targets(workspace, NEAR) == [TORQUE[1]]
    assert workspace.routers.current("en").route(["Shelf 7 holds box 9"])[0].domain == "pumps"


def test_threads_get_the_same_matches_as_a_single_caller(workspace, learn):
    learn("store", filler(0))
    shutil.rmtree(workspace.artefacts.folder)
    texts = [f"Shelf {number} holds crate {number}" for number in range(100)]
    with ThreadPoolExecutor(8) as pool:
        together = list(pool.map(lambda text: targets(workspace, text), texts))
    assert together == [targets(workspace, text) for text in texts]
    assert all(together)
