import csv
import io
import tempfile
from dataclasses import replace
from pathlib import Path

import openpyxl
import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

from senmon import Term, Workspace
from senmon.errors import UsageError
from senmon.glossary.terms import Status
from senmon.memory.exact import parse_pair
from senmon.memory.pairs import Pair
from senmon.text.markup import Code, Markup, Role

PIECES = [*"\t\n\r\"'=-@#,;|\\ ×ü1\u2028", '""', "a", "<b>", "</b>", "en", "de", "source", '{"senmon":', "_x000D_"]
TEXTS = st.lists(st.sampled_from(PIECES), min_size=1, max_size=5).map("".join).filter(str.strip)
BOLD = Code(7, Role.OPEN, ""), Code(7, Role.CLOSE, "")


def pair(source, target, context="", language="de"):
    return Pair(*parse_pair(source, target), "en", language, context)


def contents(workspace):
    return [
        replace(entry, origin="")
        for language in ("de", "fr")
        for entry in [
            *(found for _, _, found in workspace.store.pairs_after(0, "en", language)),
            *workspace.store.terms("pumps", "en", language),
        ]
    ]


def assert_round_trip(name, pairs=(), terms=()):
    with tempfile.TemporaryDirectory() as folder:
        first, second, path = Workspace(f"{folder}/a"), Workspace(f"{folder}/b"), Path(folder, name)
        first.add("pumps", pairs, terms=terms, source="en", target="de")
        written = first.export("pumps", path).written.total()
        second.learn("pumps", **{"glossary" if terms else "files": path}, source="en", target="de")
        assert contents(second) == contents(first)
        if name.endswith(".tsv"):
            assert len(path.read_text(encoding="utf-8").splitlines()) == written + bool(terms)
        del first, second  # Windows deletes no open file


@pytest.mark.parametrize("name", ["out.tsv", "out.csv"])
@given(st.lists(st.builds(pair, TEXTS, TEXTS, st.just("") | TEXTS), min_size=1, max_size=4))
@example([pair("en", "de"), pair("source", "target")])
@example([pair('"Yes"', '"Ja"')])
@example([pair('"It rains.', "Es regnet."), pair('It pours."', "Es gießt.")])
def test_any_pairs_are_learnt_back_exactly(name, pairs):
    assert_round_trip(name, pairs)


@pytest.mark.parametrize("name", ["out.tsv", "out.csv"])
@settings(max_examples=40)
@given(st.lists(st.builds(Term, st.just("") | TEXTS, TEXTS, st.sampled_from(Status), st.just("") | TEXTS), min_size=1))
def test_any_terms_are_learnt_back_exactly(name, terms):
    assert_round_trip(name, terms=terms)


@pytest.mark.parametrize("name", ["out.tsv", "out.csv", "out.xlsx", "out.jsonl", "OUT.TSV.GZ"])
def test_codes_contexts_dates_and_languages_survive(name):
    coded = Pair(Markup((BOLD[0], "Stop", BOLD[1])), Markup((BOLD[0], "Halt", BOLD[1])), "en", "de")
    dated = replace(pair("Open", "Öffnen", "menu"), date="2020-01-02T03:04:05Z")
    assert_round_trip(name, [coded, dated, pair("=1+1", "a\tb\r\n"), pair("Yes", "Oui", language="fr")])


def test_the_standard_formats_survive():
    assert_round_trip("out.tmx", [pair("Close the <b>valve</b>", "<b>Ventil</b> zu\n", "menu"), pair("a & b", "c")])
    terms = [Term("valve", "Ventil", note="main"), Term("mobile", "Handy", Status.BANNED), Term("API", "API")]
    assert_round_trip("out.tbx", terms=terms)
    assert_round_trip("out.xlsx", terms=terms)


def test_a_plain_memory_comes_back_byte_for_byte(workspace, learn, tmp_path):
    text = '"Stop," he said.\t"Halt", sagte er.\n"Yes"\t"Ja"\nC:\\new\t<b>C:\\neu</b>\n'
    text += "- if you are allergic (hypersensitive)\t- bei Allergie\n--force is needed\t--force ist nötig\n"
    learn("in.tsv", text)
    workspace.export("pumps", tmp_path / "out.tsv")
    assert (tmp_path / "out.tsv").read_bytes() == text.encode()


@pytest.mark.parametrize("name", ["out.tsv", "out.tmx"])
def test_the_same_translation_wins_after_an_export(workspace, recall, tmp_path, name):
    for target in "Eins", "Zwei", "Eins":
        workspace.add("pumps", {"One": target}, source="en", target="de")
    workspace.export("pumps", tmp_path / name)
    workspace.learn("copy", tmp_path / name)
    assert recall("One", "copy") == "Eins"


def test_an_edit_in_an_exported_file_outranks_its_details(workspace, recall, tmp_path):
    workspace.add("pumps", {"-Stop": "-Halt"}, source="en", target="de")
    path = tmp_path / "out.tsv"
    workspace.export("pumps", path)
    path.write_text(path.read_text().replace("'-Halt", "'-Stopp"))
    workspace.learn("pumps", path)
    assert recall("-Stop") == "-Stopp"


def test_no_cell_becomes_a_formula(workspace, tmp_path):
    texts = ["=1+1", "+1", "-1", "@SUM(A1)", " =1", '"=1"', "\t=1", "- SUM(A1)", '- LINK ("x")', "+ cmd|x!A0"]
    workspace.add("pumps", [(text, text) for text in texts], source="en", target="de")
    for name, separator in ("out.tsv", "\t"), ("out.csv", ","):
        workspace.export("pumps", tmp_path / name)
        rows = csv.reader(io.StringIO((tmp_path / name).read_text("utf-8-sig")), delimiter=separator)
        assert not [cell for row in rows for cell in row if cell.lstrip().startswith(tuple("=+-@"))]
    workspace.export("pumps", tmp_path / "out.xlsx")
    sheet = openpyxl.load_workbook(tmp_path / "out.xlsx").active
    assert (sheet["A2"].value, sheet["A2"].data_type) == ("=1+1", "s")


def test_an_export_says_what_its_format_cannot_hold(workspace, learn, tmp_path):
    learn("talk.jsonl", '{"source": "Hi", "context": ["Hello"]}\n')
    with pytest.raises(UsageError, match="has examples"):
        workspace.export("pumps", tmp_path / "out.tmx")
    workspace.add("pumps", {"One": "Eins"}, terms={"valve": "Ventil"}, source="en", target="de")
    assert workspace.export("pumps", tmp_path / "out.tsv").left_out == {"term": 1, "example": 1}
    assert workspace.export("pumps", tmp_path / "out.tsv", glossary=True).written == {"term": 1}
    assert workspace.export("pumps", tmp_path / "out.jsonl").left_out == {}
    assert workspace.learn("pumps", tmp_path / "out.jsonl").already_there == {"pair": 1, "term": 1, "example": 1}


@pytest.mark.parametrize(
    ("name", "glossary"), [("o.tmx", False), ("o.tbx", True), ("o.jsonl", False), ("o.jsonl", True)]
)
def test_origins_survive_and_either_the_first_file_or_the_export_can_be_forgotten(
    workspace, learn, tmp_path, name, glossary
):
    learn("a.tsv", "valve\tVentil\n", glossary=glossary)
    learn("b.tsv", "pump\tPumpe\n", glossary=glossary)
    workspace.export("pumps", tmp_path / name)
    copy = Workspace(tmp_path / "copy")
    copy.learn("pumps", tmp_path / name)
    revision = copy.store.revision()
    copy.learn("pumps", tmp_path / name)
    assert copy.store.revision() == revision
    assert [row.origin for row in copy.store.rows(copy.store.shelves())] == ["a.tsv", "b.tsv"]
    assert copy.forget("pumps", "a.tsv") == copy.forget("pumps", tmp_path / name) == 1
    assert copy.domains() == []
    workspace.learn("pumps", tmp_path / name)
    assert workspace.forget("pumps", tmp_path / "a.tsv") == 1
