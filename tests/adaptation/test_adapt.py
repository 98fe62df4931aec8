"""Whole runs of `adapt`, on a tiny model and a language small enough for it to learn in seconds."""

import errno
import json
import random
import re
import shutil
from itertools import count, permutations
from string import ascii_uppercase
from types import SimpleNamespace

import pytest
from tiny_models import random_adapter, tiny_marian

from senmon import Translator, Workspace, adapt, roll_back
from senmon.engines.neural.identity import content_fingerprint
from senmon.errors import LanguageError, TrainingError, UsageError, WorkspaceError
from senmon.workflows.adaptation import methods
from senmon.workflows.adaptation.holding_out import held_out
from senmon.workflows.adaptation.library import Library
from senmon.workflows.testsets import hold_out
from senmon.workspace.adaptations import Adaptation

pytestmark = pytest.mark.usefixtures("private_cache")

NOUNS = {"valve": "Ventil", "pump": "Pumpe", "filter": "Filter", "motor": "Motor", "rent": "Miete", "file": "Datei"}
VERBS = {"Close": "Schließen", "Replace": "Ersetzen", "Open": "Öffnen", "Clean": "Reinigen", "Touch": "Berühren"}
PAIRS = [
    (f"{verb} the {first} and the {second}.", f"{VERBS[verb]} Sie {NOUNS[first]} und {NOUNS[second]}.")
    for verb in VERBS
    for first, second in permutations(NOUNS, 2)
]
SECRET = "Close the zebra.", "Quagga verriegeln."


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path / "acme")
    workspace.add("pumps", PAIRS, source="en", target="de")
    tiny_marian(workspace.path / "base")
    (workspace.path / "senmon.toml").write_text('[models]\nen-de = "base"\n')
    return Workspace(workspace.path)


@pytest.fixture
def run(workspace, tmp_path):
    general = tmp_path / "general.tsv"
    general.write_text(
        "".join(f"Zebras gallop to {at}ville\tZebras rennen nach {at}dorf\n" for at in ascii_uppercase[:20])
    )

    def run(domain="pumps", **options):
        options = {"minutes": 1, "method": "lora,rate:0.03,passes:40", "general": general, "clock": ticking} | options
        return adapt(workspace, domain, **options)

    return run


@pytest.fixture
def offered(run, monkeypatch):
    """What a run would train on."""

    def stop(names, material):
        raise TrainingError(SimpleNamespace(material=material, others=material.others()))

    def offered(domain="pumps", **options):
        with monkeypatch.context() as patch, pytest.raises(TrainingError) as stopped:
            patch.setattr(methods, "run", stop)
            run(domain, **options)
        return stopped.value.args[0]

    return offered


def ticking(ticks=count()):  # noqa: B008
    """A clock that moves when it is read, which is once a step. Runs are then the same on any machine."""
    return next(ticks) / 2


def active(workspace):
    return workspace.adaptations.of("pumps")[:1]


def files_of(workspace):
    return [path for path in (workspace.path / "trained").rglob("*") if path.is_file() and path.name != ".lock"]


def test_an_interrupted_run_resumes_and_its_gain_is_served_until_it_is_rolled_back(workspace, run):
    translator, work = Translator(workspace, memory="off"), workspace.adaptations.run_folder("pumps", "en", "de")
    before, refused = translator.translate(PAIRS[0][0]).text, []

    def interrupting():
        if (work / "run.safetensors").exists():
            with pytest.raises(TrainingError, match="Another process") as second:
                run()
            refused.append(second)
            raise KeyboardInterrupt
        return ticking()

    with pytest.raises(KeyboardInterrupt):
        run(clock=interrupting)
    assert refused and translator.translate(PAIRS[0][0]).text == before

    report = run()
    assert report.activated and report.resumed and report.verdict.training.resumed
    scores = json.loads(json.dumps(report.to_json()))["suites"]
    assert scores["domain"]["bleu"]["before"] + 20 < scores["domain"]["bleu"]["after"]
    assert scores["general"]["adapted"] == 0 and scores["general"]["bleu"]["difference"]["value"] == 0
    assert scores["forced"]["adapted"] == 20
    result = translator.translate(PAIRS[0][0])
    assert result.text.startswith("Schließen Sie") and result.engine.endswith("adapted to pumps")
    workspace.add("pumps", [(f"Touch {number} pumps.", f"{number} Pumpen berühren.") for number in range(2, 9)])
    again = {item.reference for item in hold_out(workspace.store, "en", "de", ["pumps"], active(workspace)).items}
    spared = {row.target for row in workspace.store.rows_by_id(active(workspace)[0].held_out)}
    assert again and all(target in spared or "Pumpen" in target for target in again)
    roll_back(workspace, "pumps")
    assert translator.translate(PAIRS[0][0]).text == before and not files_of(workspace)


def test_a_memory_with_shuffled_targets_is_reported_and_not_activated(workspace, run):
    targets = random.Random(0).sample([target for _, target in PAIRS], len(PAIRS))
    workspace.add("jumbled", zip([source for source, _ in PAIRS], targets, strict=True))
    report = run("jumbled", minutes=0.5)
    losses = report.verdict.training.dev_losses
    assert min(losses) < losses[0] / 2  # which is why the loss alone is no evidence
    assert not report.activated and "belong together" in report.verdict.refusal and not files_of(workspace)


def test_no_held_out_pair_or_repeat_of_one_is_trained_on_nor_any_private_pair(workspace, offered):
    workspace.add("pumps", [(source.upper(), f"{target}!") for source, target in PAIRS], origin="shouted")
    workspace.add("copies", [*PAIRS, ("Pay the rent.", "Miete zahlen.")])
    workspace.add("client", [SECRET], private=True)
    for domain, method in ("pumps", "mixed"), ("common", "lora"):
        found = offered(domain, method=method)
        taught = [*found.material.pairs, *(pair for pairs in found.others.values() for pair in pairs)]
        sources = {pair.source.lower() for pair in taught}
        assert "pay the rent." in sources and SECRET[0].lower() not in sources
        assert len(found.material.dev) >= 20 and sources.isdisjoint(pair.source.lower() for pair in found.material.dev)


def test_pairs_are_taught_as_the_engine_reads_them_and_as_last_corrected(workspace, offered, tmp_path):
    (dev := tmp_path / "dev.tsv").write_text("".join(f"{source}\t{target}\n" for source, target in PAIRS[:20]))
    workspace.add("pumps", {"Open %s now. Then close {name}.": "Jetzt %s öffnen. Dann {name} schließen."})
    for target in "Falsch pumpen.", "Richtig pumpen.", "Anders pumpen.", "Richtig pumpen.":
        workspace.add("pumps", {"Pump it.": target})
    taught = {pair[:2] for pair in offered(dev=dev).material.pairs} - set(PAIRS)
    assert taught == {
        ("Open X1 now.", "Jetzt X1 öffnen."),
        ("Then close X1.", "Dann X1 schließen."),
        ("Pump it.", "Richtig pumpen."),
    }


def test_a_domain_without_translations_is_judged_on_the_closest_pairs_of_the_others(workspace, offered, tmp_path):
    (text := tmp_path / "notes.txt").write_text("".join(f"Clean the tank {number} today.\n" for number in range(100)))
    workspace.learn("notes", text, source="en")
    material = offered("notes", method=None).material
    assert len(material.sources) == 100 and not material.pairs
    assert sum(pair.source.startswith("Clean") for pair in material.dev) >= 0.4 * len(material.dev)  # a fifth of all


def test_too_little_data_is_an_error_before_any_work(workspace, run):
    workspace.add("few", PAIRS[:30])
    workspace.add("terms", terms={"valve": "Ventil"})
    for domain, message in ("few", "few has 30 pairs .* needs 100"), ("terms", "terms has no pairs"):
        with pytest.raises(TrainingError, match=message):
            run(domain)
    with pytest.raises(WorkspaceError, match="no domain 'pump'"):
        run("pump")
    with pytest.raises(UsageError, match="--minutes"):
        run(minutes=0)
    workspace.add("pivoted", PAIRS, source="ja", target="ro")
    with pytest.raises(LanguageError, match="two in turn"):
        run("pivoted")
    assert not files_of(workspace)


@pytest.fixture
def earlier(workspace, tmp_path):
    """The files of an active adaptation, which changes nothing."""
    base = workspace.path / "base"
    random_adapter(base, "output_bias", strength=0).save(folder := tmp_path / "earlier")
    place = folder, frozenset(), "pumps", "en", "de", "speaker", "./base", content_fingerprint(base)
    workspace.adaptations.activate(Adaptation(*place, scores={"dev": ""}))
    return {path: path.read_bytes() for path in files_of(workspace)}


def test_a_full_disk_is_an_error_that_changes_nothing(workspace, run, earlier, monkeypatch):
    def fill(names, material):
        (material.work / "half").write_text("written")
        raise OSError(errno.ENOSPC, "No space left on device", str(material.work / "half"))

    monkeypatch.setattr(methods, "run", fill)
    with pytest.raises(TrainingError, match=r"No space left on device\. Nothing was changed"):
        run()
    monkeypatch.setattr(shutil, "disk_usage", lambda path: SimpleNamespace(free=1000))
    with pytest.raises(TrainingError, match="MB free"):
        run()
    assert {path: path.read_bytes() for path in files_of(workspace)} == earlier


def test_a_diverging_loss_is_an_error_that_changes_nothing(workspace, run, earlier):
    with pytest.raises(TrainingError, match="diverged"):
        run(method="continued,rate:0.99,passes:40", minutes=3)
    assert {path: path.read_bytes() for path in files_of(workspace)} == earlier


def test_the_command_shows_the_scores_before_and_after(workspace, senmon):
    shown = senmon("-w", "acme", "adapt", "pumps", "--minutes", 0.05).stdout
    for row in "pumps", "General text", "General text, as pumps":
        assert re.search(rf"(?m)^{row} +\d+ +BLEU( +\d+\.\d\d){{2}} +[+-]\d", shown), shown
    assert ("Activated" in shown) == bool(active(workspace))


def test_only_the_pairs_that_common_is_judged_on_count_as_held_out(workspace):
    for name in "north", "south":
        workspace.add(name, [(f"Open {name} gate {number}.", f"Tor {name} {number} öffnen.") for number in range(2000)])
    held = held_out(Library(workspace, "common", "en", "de"), [], frozenset(), None, None)
    assert {row.target for row in workspace.store.rows_by_id(held.dev_ids)} == {item.reference for item in held.dev}


@pytest.mark.parametrize("method", ["lora,leca,rate:0.03,passes:40", "continued,rate:0.005,passes:40"])
def test_a_domain_starts_from_common_and_is_erased_with_any_domain_that_common_pooled(workspace, run, method):
    workspace.add("leases", {"Pay the rent.": "Miete zahlen."})
    pooled = run("common", method=method)
    assert pooled.verdict.refusal is None and ("terms" in pooled.verdict.suites) == ("leca" in method)
    assert pooled.verdict.suites["general"].adapted == 20

    workspace.add("polite", [(source, f"Bitte {target}") for source, target in PAIRS], private=True)
    report = run("polite", minutes=0.7)
    assert report.verdict.refusal is None
    assert report.verdict.training.dev_losses[0] < pooled.verdict.training.dev_losses[0] / 2
    assert ("terms" in report.verdict.suites) == ("leca" in method)
    translator = Translator(workspace, memory="off")
    found = [translator.translate(PAIRS[0][0], domain=wish).text for wish in ("polite", "auto", "pumps")]
    assert [text.startswith("Bitte") for text in found] == [True, False, False]
    workspace.forget("leases")
    assert not files_of(workspace)
