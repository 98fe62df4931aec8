import pytest

from senmon import Workspace

PUMPS = ["Open the inlet valve slowly.", "The pump must not run dry.", "Replace the impeller every year."]
BEES = ["The queen bee lays eggs in the hive.", "Harvest the honey in late summer.", "A swarm left the hive."]


@pytest.fixture
def workspace(tmp_path):
    return Workspace(tmp_path / "workspace")


@pytest.fixture
def learn(workspace, tmp_path):
    """Learn through a workspace object of its own, as another process would."""

    def run(domain, lines, name="lines.txt", **options):
        path = tmp_path / name
        path.write_text("\n".join(lines), encoding="utf-8")
        Workspace(workspace.path).learn(domain, [path], source="en", **options)

    return run


def route(workspace, text, language="en"):
    return workspace.routers.current(language).route([text])[0]


def test_an_empty_workspace_routes_nothing_and_stays_empty(workspace):
    assert route(workspace, PUMPS[0]).scores == {}
    assert not workspace.path.exists()


def test_the_router_follows_what_is_learnt_and_forgotten_elsewhere(workspace, learn):
    learn("pumps", PUMPS)
    assert route(workspace, "The hive is full of honey.").domain is None
    learn("bees", BEES)
    assert route(workspace, "The hive is full of honey.").domain == "bees"
    assert len(workspace.artefacts.names("router-")) == 1
    Workspace(workspace.path).forget("bees")
    assert list(route(workspace, "The hive is full of honey.").scores) == ["pumps"]


def test_a_stored_router_answers_as_a_newly_trained_one(workspace, learn):
    learn("pumps", PUMPS)
    learn("bees", BEES)
    stored = route(workspace, "The valve of the hive.")
    workspace.artefacts.erase()
    assert route(Workspace(workspace.path), "The valve of the hive.") == stored


def test_private_domains_and_common_change_no_route(workspace, learn):
    learn("pumps", PUMPS)
    before = route(workspace, "The valve of the hive.")
    learn("client", BEES, private=True)
    learn("common", BEES)
    workspace.artefacts.erase()
    assert route(Workspace(workspace.path), "The valve of the hive.") == before


def test_a_domain_that_is_made_private_leaves_the_router(workspace, learn):
    learn("bees", BEES)
    assert route(workspace, BEES[0]).domain == "bees"
    learn("bees", BEES, private=True)
    assert route(workspace, BEES[0]).scores == {}


def test_one_sentence_retrains_a_small_domain_but_not_a_large_one(workspace, learn):
    learn("pumps", PUMPS)
    learn("store", [f"Shelf {number} is full." for number in range(200)])
    before = workspace.artefacts.names("router-")
    learn("store", ["The forklift is parked."])
    assert workspace.artefacts.names("router-") == before
    learn("pumps", ["Grease the bearing and the gasket."])
    assert route(workspace, "The gasket needs grease.").domain == "pumps"


def test_glossaries_and_either_side_of_pairs_teach_the_router(workspace, learn, tmp_path):
    learn("pumps", ["Close the valve of the pump.\tDas Ventil der Pumpe schließen."], name="pairs.tsv", target="de")
    (tmp_path / "terms.tsv").write_text("keel\tKiel\nmainsail\tGroßsegel\n", encoding="utf-8")
    workspace.learn("sailing", [], glossary=tmp_path / "terms.tsv", source="en", target="de")
    assert route(workspace, "Hoist the mainsail.", "en-GB").domain == "sailing"
    assert route(workspace, "Das Großsegel ist nass.", "de").domain == "sailing"
    assert route(workspace, "Das Ventil der Pumpe klemmt.", "de").domain == "pumps"
