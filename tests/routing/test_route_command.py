import json
import subprocess
import sys

import pytest

from senmon import Workspace

VALVE = "Close the valve before you start the pump."


@pytest.fixture
def workspace(tmp_path):
    workspace = Workspace(tmp_path)
    pumps = {"Open the inlet valve.": "Einlassventil öffnen.", "The pump is off.": "Die Pumpe ist aus."}
    workspace.add("pumps", pumps, source="en", target="de")
    workspace.add("bees", terms={"hive": "Bienenstock", "honey": "Honig"}, source="en", target="de")
    return workspace


def objects(done):
    return [json.loads(line) for line in done.stdout.splitlines()]


def test_each_line_in_gives_one_line_out(senmon, workspace):
    lines = senmon("route", stdin=f"{VALVE}\n\nHello.\nThe <b>hive</b> is full of honey.").stdout.splitlines()
    assert [line.split("\t")[0] for line in lines] == ["pumps", "none", "none", "bees"]


def test_a_record_brings_its_context_but_not_its_label(senmon, workspace, tmp_path):
    records = [{"source": "Yes.", "context": [VALVE]}, {"source": "Yes.", "domain": "bees"}]
    (tmp_path / "turns.jsonl").write_text("\n".join(map(json.dumps, records)))
    first, second = objects(senmon("route", "turns.jsonl", "--json"))
    assert (first["domain"], second["domain"]) == ("pumps", None)
    assert set(second) == {"domain", "confidence", "scores"}
    assert set(second["scores"]) == {"pumps", "bees"}


def test_each_line_is_routed_in_its_own_language(senmon, workspace, tmp_path):
    workspace.add("clinic", {"頭痛と発熱があります。": "I have a headache and a fever."}, source="ja", target="en")
    (tmp_path / "lines.txt").write_text(f"昨日から頭痛と発熱が続いています。\r\n{VALVE}\r\n", encoding="utf-16")
    assert [each["domain"] for each in objects(senmon("route", "lines.txt", "--json"))] == ["clinic", "pumps"]


def test_an_answer_comes_before_the_input_ends(workspace):
    command = [sys.executable, "-m", "senmon", "-w", workspace.path, "route"]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as process:
        print(VALVE, file=process.stdin, flush=True)
        assert process.stdout.readline().startswith("pumps\t")


def test_with_no_domains_it_abstains_and_says_why(senmon):
    done = senmon("route", "--json", stdin=VALVE)
    assert objects(done) == [{"domain": None, "confidence": 0, "scores": {}}]
    assert "senmon learn" in done.stderr


def test_a_bad_record_is_named_by_its_line(senmon, workspace, tmp_path):
    (tmp_path / "turns.jsonl").write_text('{"source": "Yes."}\n{"text": "No."}\n')
    assert "turns.jsonl, line 2" in senmon("route", "turns.jsonl", status=1).stderr


def test_explain_adds_the_deciding_words_to_the_line(senmon, workspace):
    domain, _, reasons = senmon("route", "--explain", stdin="The hive is full.").stdout.split("\t")
    assert domain == "bees"
    assert reasons.startswith("bees: hive +")


def test_a_report_scores_each_domain_and_draws_the_confusions(senmon, workspace, tmp_path):
    rows = [
        (VALVE, "pumps"),
        ("The hive leaks honey.", "Pumps"),
        ("Honey!", "bees"),
        ("Hello.", "weather"),
        ("Hi", None),
    ]
    (tmp_path / "gold.jsonl").write_text("\n".join(json.dumps({"source": a, "domain": b}) for a, b in rows))
    done = senmon("route", "gold.jsonl", "--picture", "confusion.svg", "--json")
    report = json.loads(done.stdout)
    assert report["domains"]["pumps"] == {"precision": 1, "recall": 0.5, "f": pytest.approx(2 / 3), "texts": 2}
    assert (report["labels"], report["confusion"]) == (["bees", "pumps", "none"], [[1, 0, 0], [1, 1, 0], [0, 0, 1]])
    assert report["likeliest_macro_f"] == pytest.approx(2 / 3)
    assert "weather" in done.stderr
    assert ">pumps<" in (tmp_path / "confusion.svg").read_text(encoding="utf-8")


def test_a_report_without_labels_says_what_it_needs(senmon, workspace, tmp_path):
    (tmp_path / "lines.txt").write_text(VALVE)
    assert "lines.txt has no labels" in senmon("route", "lines.txt", "--report", status=1).stderr
