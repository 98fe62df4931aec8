"""Trained models stay for exactly as long as the entries that they were trained on."""

import pytest

from senmon import Workspace
from senmon.errors import TrainingError, UsageError, WorkspaceError

LANGUAGES = {"source": "en", "target": "de"}
DETAILS = {"kind": "neural", **LANGUAGES, "report": {"bleu": 1.0}}


@pytest.fixture
def shop(tmp_path):
    workspace = Workspace(tmp_path / "shop")
    workspace.add("pumps", {"Close the valve.": "Ventil schließen."}, **LANGUAGES)
    workspace.add("leases", {"Pay the rent.": "Miete zahlen."}, **LANGUAGES)
    return workspace


def provenance(workspace, *domains):
    return workspace.trained.provenance(workspace.store.shelves(domains=domains))


def keep(workspace, name, *domains, text="weights"):
    with workspace.trained.write("engines", name, provenance(workspace, *domains), DETAILS) as folder:
        (folder / "model").write_text(text)


def names(workspace):
    return [engine.name for engine in workspace.engines.all()]


def on_disk(workspace):
    return sorted(path.read_text() for path in workspace.path.rglob("model"))


def test_forgetting_erases_the_engines_that_learnt_from_it_and_no_others(shop):
    keep(shop, "both", "pumps", "leases", text="of both")
    keep(shop, "one", "pumps", text="of pumps")
    shop.forget("leases", erased=(erased := []))
    assert (erased, names(shop), on_disk(shop)) == (["the engine both"], ["one"], ["of pumps"])


def test_forgetting_leaves_what_the_owner_keeps_under_trained(shop):
    for place in "patents/checkpoint-500/weights", "patents/checkpoint-600", "engines/mine/work", "a/b/2024":
        (shop.path / "trained" / place).mkdir(parents=True)
        (shop.path / "trained" / place / "model").write_text("mine")
    shop.forget("leases")
    assert on_disk(shop) == ["mine"] * 4


def test_an_engine_outlives_a_file_that_it_never_saw_or_that_another_file_repeats(shop, tmp_path):
    for name in "first.tsv", "copy.tsv":
        (tmp_path / name).write_text("Start the pump.\tPumpe starten.\n")
        shop.learn("pumps", tmp_path / name, **LANGUAGES)
    keep(shop, "kept", "pumps")
    shop.add("pumps", {"Stop the pump.": "Pumpe anhalten."}, origin="later")
    shop.forget("pumps", "later")
    shop.forget("pumps", "first.tsv")
    assert names(shop) == ["kept"]
    shop.forget("pumps", "copy.tsv")
    assert on_disk(shop) == []


def test_a_failed_retraining_leaves_the_engine_and_a_good_one_replaces_it(shop):
    keep(shop, "own", "pumps", text="old")
    with pytest.raises(OSError, match="full"), shop.trained.write("engines", "own", frozenset(), DETAILS) as folder:
        (folder / "model").write_text("half")
        raise OSError("full")
    assert on_disk(shop) == ["old"]
    keep(shop, "own", "pumps", text="new")
    assert on_disk(shop) == ["new"]


def test_nothing_is_kept_of_text_that_is_forgotten_during_a_run(shop):
    held = provenance(shop, "leases")
    with pytest.raises(TrainingError, match="forgotten"), shop.trained.work("engines", "own", held, {}) as folder:
        shop.forget("leases")
        folder.mkdir(parents=True)
        (folder / "model").write_text("state")
    assert on_disk(shop) == []


def test_a_stopped_run_keeps_its_state_until_its_settings_change_or_its_text_is_forgotten(shop):
    def stopped(**settings):
        run = shop.trained.work("engines", "own", provenance(shop, "leases"), settings)
        with pytest.raises(KeyboardInterrupt), run as folder:
            found = on_disk(shop)
            (folder / "model").write_text("state")
            raise KeyboardInterrupt
        return found

    assert [stopped(minutes=1), stopped(minutes=1), stopped(minutes=2)] == [[], ["state"], []]
    assert (shop.engines.unfinished(), names(shop)) == (["own"], [])
    shop.forget("leases")
    assert on_disk(shop) == []


def test_two_runs_cannot_share_a_name(shop):
    def run():
        return shop.trained.work("engines", "own", frozenset(), {})

    with run(), pytest.raises(TrainingError, match="Another process"), run():
        pass


def test_an_engine_turns_private_with_any_of_its_domains(shop):
    keep(shop, "both", "pumps", "leases")
    assert shop.engines.get("both").serves([])
    shop.learn("leases", private=True)
    engine = shop.engines.get("both")
    assert engine.serves(["leases"])
    with pytest.raises(UsageError, match="--domain leases"):
        engine.check("en", "de", ["pumps"])


@pytest.mark.parametrize("name", ["", "..", "../engines", "a/b", ".hidden", "x" * 300, "OWN"])
def test_a_name_cannot_reach_another_folder(shop, name):
    keep(shop, "own", "pumps")
    with pytest.raises(UsageError):
        shop.engines.check_new_name(name)
    with pytest.raises(WorkspaceError, match="It has own"):
        shop.engines.remove(name)
    assert names(shop) == ["own"]


def test_engines_are_listed_and_removed_from_the_command_line(shop, senmon):
    keep(shop, "own", "pumps")
    assert "own: neural, en → de" in senmon("-w", shop.path, "engines").stdout
    senmon("-w", shop.path, "engines", "remove", "own")
    assert on_disk(shop) == []
