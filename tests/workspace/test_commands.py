import json


def test_learn_list_export_and_forget(senmon, tmp_path):
    (tmp_path / "manual.tsv").write_text("Close the valve.\tVentil zu.\nPump\t\n")
    (tmp_path / "terms.csv").write_text("en;de\nvalve;Ventil\n")
    done = senmon("learn", "pumps", "manual.tsv", "--glossary", "terms.csv", "--from", "en", "--to", "de", "--private")
    assert done.stdout == "pumps (en → de): added 1 pair, 1 term; 0 already there; 1 skipped.\n"
    assert f"Created a workspace in {tmp_path}" in done.stderr
    assert "manual.tsv, line 2: the target is empty" in done.stderr
    assert json.loads(senmon("learn", "pumps", "manual.tsv", "--json").stdout)["already_there"] == {"pair": 1}
    assert "pumps (private)\n  en → de: 1 pair, 1 term\n" in senmon("domains").stdout
    assert "1 term" in senmon("export", "pumps", "-o", "out.tsv").stderr
    assert (tmp_path / "out.tsv").read_text() == "Close the valve.\tVentil zu.\n"
    senmon("forget", "pumps", "--origin", "terms.csv")
    assert json.loads(senmon("domains", "--json").stdout)["origins"] == ["manual.tsv"]
    assert "It has pumps" in senmon("forget", "Pumps", status=1).stderr


def test_a_mistake_gets_a_message_and_leaves_nothing(senmon, tmp_path):
    assert "missing.tsv: no such file" in senmon("learn", "pumps", "missing.tsv", status=1).stderr
    assert "not a language code" in senmon("learn", "pumps", "a.tsv", "--from", "jp", status=1).stderr
    assert "nothing to learn" in senmon("learn", "pumps", status=2).stderr
    assert list(tmp_path.iterdir()) == []
