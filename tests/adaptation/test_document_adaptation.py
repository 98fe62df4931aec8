"""Adapting to a document while it is translated."""

import re
from itertools import count, product

import pytest
from tiny_models import tiny_t5

from senmon import Request, Workspace
from senmon.engines.neural.training import loop
from senmon.engines.neural.training.recipe import Budget
from senmon.workflows.adaptation.documents import AdaptingTranslator

VERBS = ("Close", "Schließen"), ("Check", "Prüfen"), ("Clean", "Reinigen"), ("Replace", "Ersetzen")
PARTS = ("the valve", "das Ventil"), ("the pump", "die Pumpe"), ("the filter", "den Filter"), ("the pipe", "das Rohr")
PAIRS = {f"{a} {c} today.": f"{b} Sie heute {d}." for (a, b), (c, d) in product(VERBS, PARTS)}
SECRETS = {source.replace("today", "secretly"): target.replace("heute", "heimlich") for source, target in PAIRS.items()}
DOCUMENT = [Request(source.replace("today", "again")) for source in PAIRS]


@pytest.fixture(scope="module")
def model(tmp_path_factory):
    return tiny_t5(tmp_path_factory.mktemp("t5"), num_layers=1)


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.add("pumps", {**PAIRS, "My sister sings.": "Meine Schwester singt."}, source="en", target="de")
    workspace.add("client", SECRETS, source="en", target="de", private=True)
    return workspace


@pytest.fixture
def trained_on(monkeypatch):
    """The sources of each run of training."""
    runs, train = [], loop.train

    def noting(leg, corpus, *others):
        runs.append({pair.source for pair in [*corpus.inside, *corpus.dev]})
        return train(leg, corpus, *others)

    monkeypatch.setattr(loop, "train", noting)
    return runs


@pytest.fixture
def translator(workspace, model):
    budget = Budget(12, count().__next__)
    return AdaptingTranslator(
        workspace, budget=budget, source="en", target="de", model=model, beam=1, runtime="transformers"
    )


def test_a_document_is_adapted_to_on_similar_public_pairs_and_nothing_remains(translator, workspace, trained_on):
    before = translator.translate(DOCUMENT[0].source)
    files = set(workspace.path.rglob("*"))
    results = list(translator.translate_documents([DOCUMENT]))
    assert all(result.engine.endswith("adapted to the document") for result in results)
    assert len(trained_on) == 1
    assert trained_on[0] <= PAIRS.keys()
    assert set(workspace.path.rglob("*")) == files
    assert translator.translate(DOCUMENT[0].source) == before


def test_a_private_domain_adapts_only_the_segments_that_name_it(translator, trained_on):
    document = [*DOCUMENT, *(Request(request.source, "client") for request in DOCUMENT)]
    list(translator.translate_documents([document]))
    public, private = trained_on
    assert public <= PAIRS.keys()
    assert private <= SECRETS.keys()


def test_a_document_like_nothing_stored_is_translated_with_a_warning(translator, trained_on):
    (result,) = translator.translate_documents([[Request("Good morning")]])
    assert "document-not-adapted" in [warning.code for warning in result.warnings]
    assert not trained_on


def test_the_command_adapts_to_files_only(senmon, workspace, model, private_cache):
    (workspace.path / "job.txt").write_text("\n\n".join(request.source for request in DOCUMENT[:3]))
    options = "translate", "--from", "en", "--to", "de", "--model", model, "--adapt-seconds", 1, "--beam", 1
    # Whether one second is enough to gain anything depends on the machine, but the result says which.
    assert re.search("(not )?adapted to (the|this) document", senmon(*options, "job.txt", "--json").stdout)
    assert "Name a file" in senmon(*options, "--text", "Close the valve.", status=2).stderr
