import json

import pytest

from senmon import Workspace
from senmon.exchange.reading import read_terms


def write(path, *rows):
    path.write_text("".join(f"{row}\n" for row in ("en\tde\tstatus", *rows)), encoding="utf-8")
    return path


def termbase(path, *concepts):
    def section(language, terms):
        return f'<langSet xml:lang="{language}">{"".join(f"<tig><term>{t}</term></tig>" for t in terms)}</langSet>'

    entries = [f"<termEntry>{section('en', [source])}{section('de', own)}</termEntry>" for source, *own in concepts]
    path.write_text("\n".join(['<martif xml:lang="en"><text><body>', *entries, "</body></text></martif>"]))
    return path


def conflicts_in(path):
    read_terms(path, "en", "de", conflicts=(conflicts := []))
    return conflicts


@pytest.mark.parametrize(
    ("rows", "kind", "is_contradiction"),
    [
        (["mobile\tHandy", "Mobile\tHandy\tbanned"], "banned", True),
        (["\tHandy\tbanned", "mobile\tHandy"], "banned", True),
        (["Teams\t\tdo not translate", "Teams\tGruppen"], "untranslated", True),
        (["valve\tVentil", "valve\tKlappe"], "synonyms", False),
    ],
)
def test_both_lines_are_named_and_both_entries_kept(tmp_path, rows, kind, is_contradiction):
    file, workspace = write(tmp_path / "terms.tsv", *rows), Workspace(tmp_path)
    for (conflict,) in conflicts_in(file), workspace.learn("pumps", glossary=file).conflicts:
        assert (conflict.kind, conflict.is_contradiction) == (kind, is_contradiction)
        assert "terms.tsv, line 2" in conflict.message and "terms.tsv, line 3" in conflict.message
    assert len(workspace.store.terms("pumps", "en", "de")) == 2


@pytest.mark.parametrize(
    "rows",
    [
        ["valve\tVentil|Klappe"],
        ["valve\tVentil", "valve\tVentil"],
        ["valve\tVentil", "valve\tKlappe\tpreferred"],
        ["valve\tVentil", "valve\tKlappe\tbanned", "flap\tKlappe"],
        ["Polish\tpolnisch", "polish\tpolieren"],
    ],
)
def test_entries_that_leave_a_way_to_choose_are_not_reported(tmp_path, rows):
    assert conflicts_in(write(tmp_path / "terms.tsv", *rows)) == []


def test_a_termbase_s_senses_contradict_but_its_synonyms_do_not(tmp_path):
    concepts = ("bank", "Bank"), ("valve", "Ventil", "Klappe"), ("valve", "Ventil"), ("bank", "Ufer")
    (conflict,) = conflicts_in(termbase(tmp_path / "terms.tbx", *concepts))
    assert (conflict.kind, conflict.source, conflict.place) == ("concepts", "bank", "entry 4, line 5")
    assert "entry 1, line 2" in conflict.message


def test_of_two_files_the_one_that_applies_is_named(tmp_path):
    first, second = write(tmp_path / "a.tsv", "valve\tVentil"), write(tmp_path / "b.tsv", "valve\tKlappe")
    workspace = Workspace(tmp_path)
    for files in [first, second], [second, first]:
        (conflict,) = workspace.learn("pumps", glossary=files).conflicts
        (term,) = workspace.store.terms("pumps", "en", "de")
        assert conflict.is_contradiction and f"{term.origin} applies" in conflict.message


def test_a_correction_is_pointed_out_unless_it_edits_its_own_file(tmp_path):
    workspace = Workspace(tmp_path)
    workspace.learn("pumps", glossary=write(tmp_path / "a.tsv", "valve\tHahn"))
    assert workspace.learn("pumps", glossary=write(tmp_path / "a.tsv", "valve\tVentil")).conflicts == []
    (conflict,) = workspace.learn("pumps", glossary=write(tmp_path / "b.tsv", "valve\tVentil\tbanned")).conflicts
    assert (conflict.kind, conflict.is_contradiction) == ("replaced", False)
    assert "a.tsv" in conflict.message


def test_the_commands_report_contradictions_and_strict_counts_them(senmon, tmp_path):
    write(tmp_path / "terms.tsv", "mobile\tHandy", "mobile\tHandy\tbanned")
    write(tmp_path / "synonyms.tsv", "valve\tVentil", "valve\tKlappe")
    translate = "translate", "--from", "en", "--to", "de", "--text", "42", "--strict", "--glossary"
    assert "warning: terms.tsv, line 3: [glossary-conflict]" in senmon(*translate, "terms.tsv", status=3).stderr
    assert "note: synonyms.tsv, line 3" in senmon(*translate, "synonyms.tsv").stderr
    done = senmon("learn", "phones", "--glossary", "terms.tsv", "--json")
    assert "terms.tsv, line 3" in done.stderr
    assert [each["kind"] for each in json.loads(done.stdout)["conflicts"]] == ["banned"]
