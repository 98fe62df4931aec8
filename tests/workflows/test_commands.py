import json
import subprocess
import sys

import pytest

PAIRS = {"Close the valve.": "Das Absperrorgan schließen.", "Start the pump.": "Die Pumpe anfahren."}


@pytest.fixture
def translate(senmon, small_model):
    def run(*arguments, **options):
        return senmon("translate", "--from", "en", "--to", "de", "--model", small_model, *arguments, **options)

    return run


@pytest.fixture
def memory(senmon, tmp_path):
    (tmp_path / "memory.tsv").write_text("".join(f"{a}\t{b}\n" for a, b in PAIRS.items()), encoding="utf-8")
    senmon("learn", "pumps", "memory.tsv", "--from", "en", "--to", "de")


def test_a_waiting_program_gets_each_answer_at_once(tmp_path, small_model):
    command = [sys.executable, "-m", "senmon", "translate", "--from", "en", "--to", "de", "--model", small_model]
    with subprocess.Popen(command, stdin=subprocess.PIPE, stdout=subprocess.PIPE, cwd=tmp_path) as process:
        answers = []
        for line in b"The house is small.\r\n", b"\n", b"Thank you.\n":
            process.stdin.write(line)
            process.stdin.flush()
            answers.append(process.stdout.readline().decode())
        process.stdin.close()
        assert process.stdout.read() == b""
    assert "Haus" in answers[0]
    assert answers[1] == "\n"
    assert "dank" in answers[2].lower()
    assert process.returncode == 0


def test_records_bring_their_terms_and_get_alternatives(translate, tmp_path):
    record = {"source": "Close the valve first.", "terms": [{"source": "valve", "target": "Absperrorgan"}]}
    (tmp_path / "in.jsonl").write_text(f'{json.dumps(record)}\n\n{{"source": "The house is small."}}\n')
    translate("in.jsonl", "-o", "out.jsonl", "--n-best", "3")
    first, second = map(json.loads, (tmp_path / "out.jsonl").read_text(encoding="utf-8").splitlines())
    assert "Absperrorgan" in first["text"]
    assert second["alternatives"]


@pytest.mark.usefixtures("memory")
def test_a_folder_job_reports_what_it_could_not_do_and_an_idle_update_needs_no_model(translate, senmon, tmp_path):
    (tmp_path / "en").mkdir()
    for name, text in {"a.md": "# Close the valve.\n\nThe house is small.\n", "bad.json": "{", "b.png": ""}.items():
        (tmp_path / "en" / name).write_text(text)
    done = translate("en", "-o", "de", "--report", "review.json", "--json", "--update", status=1)
    assert "bad.json: line 1" in done.stderr
    assert "b.png" in done.stderr
    assert [json.loads(line)["place"] for line in done.stdout.splitlines()] == ["line 1", "line 3"]
    assert (tmp_path / "de/a.md").read_text(encoding="utf-8").startswith("# Das Absperrorgan schließen.\n\nDas Haus")
    assert json.loads((tmp_path / "review.json").read_bytes())["summary"]["warnings"] == {"failed": 1}
    senmon("translate", "en/a.md", "-o", "de/", "--update", "--model", tmp_path / "no such model")


@pytest.mark.usefixtures("memory")
def test_strict_exits_with_3_after_writing_the_output(translate, tmp_path):
    (tmp_path / "terms.tsv").write_text("valve\tVentil\n")
    (tmp_path / "job.txt").write_text("Start the pump.\n\nClose the valve.\n")
    done = translate("job.txt", "--glossary", "terms.tsv", "--strict", status=3)
    assert done.stdout == "Die Pumpe anfahren.\n\nDas Absperrorgan schließen.\n"
    assert done.stderr.startswith("warning: job.txt, line 3: [")


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        (["a.txt", "--text", "Hello."], "not both"),
        (["a.txt", "--update"], "-o PATH"),
        (["a.txt", "-o", "./a.txt"], "is an input"),
        (["--text", "Hello.", "-o", "b.json", "--report", "b.json"], "Two results"),
        (["a.txt", "-o", "b.docx"], "End the name in .txt"),
        (["--text", "Hello.", "-o", "folder/"], "is a folder"),
        (["a.docx"], "-o PATH"),
    ],
)
def test_wrong_usage_changes_nothing(senmon, tmp_path, arguments, cause):
    (tmp_path / "a.txt").write_text("Hello.")
    assert cause in senmon("translate", "--to", "de", *arguments, status=2).stderr
    assert {path.name: path.read_text() for path in tmp_path.iterdir()} == {"a.txt": "Hello."}


@pytest.mark.usefixtures("memory")
def test_evaluate_compares_with_the_general_engine(senmon, small_model):
    done = senmon("evaluate", "memory.tsv", "--model", small_model, "--json")
    result = json.loads(done.stdout)
    assert result["general"]["chrf"] < result["chrf"] == pytest.approx(100)
    assert "tok:13a" in result["signatures"]["bleu"]
    assert "2 of the 2 test segments are in the memory" in done.stderr


def test_score_prints_percentages_and_refuses_unequal_files(senmon, tmp_path):
    (tmp_path / "ours").write_bytes(b"\xef\xbb\xbfDas Ventil ist jetzt zu.\r\nDanke\xe2\x80\xa8sehr.")
    (tmp_path / "theirs").write_bytes(b"Das Ventil ist jetzt zu.\nDanke sehr.\n\n")
    scores = json.loads(senmon("score", "ours", "--reference", "theirs", "--to", "de", "--json").stdout)
    assert [scores[name] for name in ("bleu", "chrf", "ter", "ribes")] == pytest.approx([100, 100, 0, 100])
    (tmp_path / "theirs").write_text("Eine Zeile.\n")
    assert (
        "ours has 2 lines, but theirs has 1"
        in senmon("score", "ours", "--reference", "theirs", "--to", "de", status=1).stderr
    )


def test_a_glossary_row_that_cannot_be_used_is_reported(senmon, tmp_path):
    (tmp_path / "terms.tsv").write_text("valve\tVentil\nAquaMax\t\n", encoding="utf-8")
    done = senmon("translate", "--from=en", "--to=de", "--glossary=terms.tsv", "--text=4711", "--strict", status=3)
    assert "terms.tsv, line 2: [skipped]" in done.stderr
