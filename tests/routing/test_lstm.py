import json
import subprocess
import sys
from itertools import product

import numpy as np
import pytest
import torch

from senmon import Workspace
from senmon.errors import TrainingError
from senmon.routing import lstm_training
from senmon.routing.calibration import best_scale, log_softmax
from senmon.routing.lstm import END, Lstm
from senmon.routing.quality import Confusion
from senmon.workflows.training.router import train_router

# The two domains have the same words and pairs of words. Only their order tells them apart.
PLACES = "harbour", "station", "museum", "market", "castle"
OUTWARD = [f"The hotel then the {a} then the {b} then the airport then" for a, b in product(PLACES, repeat=2)]
INWARD = [f"The airport then the {a} then the {b} then the hotel then" for a, b in product(PLACES, repeat=2)]
BEES = ["The queen bee lays eggs in the hive.", "Harvest the honey in late summer."]


def learn(workspace, domain, lines, **options):
    path = workspace.path.parent / f"{domain}-{len(lines)}.txt"
    path.write_text("\n".join(lines), encoding="utf-8")
    workspace.learn(domain, [path], source="en", **options)


@pytest.fixture
def workspace(tmp_path, monkeypatch):
    monkeypatch.setattr(lstm_training, "WIDTH", 16)
    monkeypatch.setattr(lstm_training, "_RATE", 0.02)
    monkeypatch.setattr(lstm_training, "_MOST_ROUNDS", 8)
    workspace = Workspace(tmp_path / "desk")
    learn(workspace, "outward", OUTWARD)
    learn(workspace, "inward", INWARD)
    return workspace


def second_opinion(workspace):
    return workspace.routers.current("en").judge.second


def test_a_sentence_gets_the_same_probabilities_alone_in_a_padded_batch_and_without_pytorch():
    torch.manual_seed(0)
    network = lstm_training.Network(5, 3).eval()
    texts = [[2, END], [3, 0, 4, 2, 2, 3, END], [END]]
    with torch.no_grad():
        network.embedding.weight.mul_(20)
        batch = network(texts).softmax(1).numpy()
        alone = np.concatenate([network([text]).softmax(1) for text in texts])
    lstm = Lstm(network.exported(["valve", "pump", "seal"]), "en")
    served = np.exp([log_softmax(lstm.logits(text)) for text in ("valve", "pump unseen seal valve valve pump", "")])
    assert np.abs(batch[0] - batch[1]).max() > 1e-3
    assert alone == pytest.approx(batch, abs=1e-5)
    assert served == pytest.approx(batch, abs=1e-5)
    assert served.sum(1) == pytest.approx(1)


def test_precision_recall_and_f_are_counted_for_each_domain():
    confusion = Confusion.of("AAAB", "AABB")
    assert confusion.qualities["A"] == pytest.approx((1, 2 / 3, 0.8, 3))
    assert confusion.qualities["B"] == pytest.approx((0.5, 1, 2 / 3, 1))
    assert confusion.macro_f == pytest.approx((0.8 + 2 / 3) / 2)


def test_the_temperature_undoes_overconfidence():
    random = np.random.default_rng(0)
    logits = random.normal(size=(4000, 3))
    gold = (logits + random.gumbel(size=logits.shape)).argmax(1)
    assert best_scale(2 * logits, gold) == pytest.approx(0.5, rel=0.1)


def test_auto_keeps_the_lstm_where_order_decides_and_it_serves_without_pytorch(workspace):
    trained = train_router(workspace, "en")
    assert trained.classifier != "linear"
    assert trained.results["lstm"].confusion.macro_f == 1
    program = "import sys; sys.modules['torch'] = None; from senmon.cli import main; main()"
    command = [sys.executable, "-c", program, "-w", workspace.path, "route", "--json"]
    done = subprocess.run(command, input=f"{OUTWARD[7]}\n{INWARD[7]}", capture_output=True, text=True, check=True)
    routes = workspace.routers.current("en").route([OUTWARD[7], INWARD[7]])
    assert [route.domain for route in routes] == ["outward", "inward"]
    assert [json.loads(line)["scores"] for line in done.stdout.splitlines()] == [route.scores for route in routes]
    train_router(Workspace(workspace.path), "en", "linear")
    assert second_opinion(workspace) is None


def test_the_lstm_serves_on_as_the_workspace_changes_and_goes_with_its_text(workspace):
    train_router(workspace, "en", "lstm")
    learn(workspace, "bees", BEES)
    routes = workspace.routers.current("en").route([OUTWARD[3], INWARD[3], "The hive is full of honey."])
    assert [route.domain for route in routes] == ["outward", "inward", "bees"]
    workspace.forget("bees")
    assert second_opinion(workspace).weight == 1
    learn(workspace, "inward", [f"Gate {number} is open." for number in range(75)])
    assert second_opinion(workspace).weight == 0.5
    workspace.learn("inward", private=True)
    assert second_opinion(workspace) is None
    erased = []
    workspace.forget("outward", erased=erased)
    assert erased == ["the router's LSTM for en"]
    assert not list(workspace.path.rglob("*.safetensors"))


def test_too_little_text_is_refused_and_private_text_does_not_count(workspace):
    workspace.learn("inward", private=True)
    with pytest.raises(TrainingError, match=r"two shared domains.*outward has 25"):
        train_router(workspace, "en")


def test_the_command_reports_each_domain(senmon, workspace):
    report = json.loads(senmon("-w", workspace.path, "train", "router", "--classifier", "linear", "--json").stdout)
    assert (report["language"], report["classifier"]) == ("en", "linear")
    assert set(report["held_out"]["linear"]["domains"]) == {"inward", "outward"}
