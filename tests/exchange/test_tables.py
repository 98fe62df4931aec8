import csv
import gzip
import io
import tracemalloc
import zipfile

import openpyxl
import pytest
from hypothesis import given
from hypothesis import strategies as st

from senmon.errors import InputError, LanguageError
from senmon.exchange import reading, spreadsheets, tables
from senmon.exchange.entries import Languages

PAIRS = [("Close the valve.", "Ventil schließen."), ("Size", "Größe")]
BODY = "Close the valve.\tVentil schließen.\nSize\tGröße\n"
SWAPPED = "Ventil schließen.\tClose the valve.\nGröße\tSize\n"


@pytest.fixture
def read(tmp_path):
    def read(content, name="memory.tsv", source="en", target="de", skipped=None):
        (tmp_path / name).write_bytes(content.encode() if isinstance(content, str) else content)
        pairs = reading.read_pairs(tmp_path / name, source, target, skipped)
        return [(str(pair.source), str(pair.target)) for pair in pairs]

    return read


def workbook(**sheets):
    book, stream = openpyxl.Workbook(), io.BytesIO()
    for title, rows in sheets.items():
        sheet = book.create_sheet(title)
        for row in rows:
            sheet.append(row)
    book.save(stream)
    return stream.getvalue()


@pytest.mark.parametrize("name", ["memory.tsv", "MEMORY.CSV"])
@pytest.mark.parametrize(
    "content",
    [
        BODY,
        BODY.replace("\n", "\r\n\r\n").encode("utf-16"),
        BODY.replace("\t", ";").encode("cp1252"),
        "sep=|\n" + BODY.replace("\t", "|"),
        "Source Text,TARGET\n" + BODY.replace("\t", ","),
        "Pump manual\n\t\nEN_us\tde-DE\n" + BODY,
        "Pump manual\n\n" + BODY,
        "Deutsch\tEnglish (United States)\n" + SWAPPED,
        "Translation (de)\tSource (en)\n" + SWAPPED,
        "id\ten\tfr\tde\tnote\n1\tClose the valve.\tFermez.\tVentil schließen.\t\n2\tSize\t\tGröße\tnoun\n",
        "1\tClose the valve.\tVentil schließen.\n2\tSize\tGröße\n",
        '"Close the valve."\t"Ventil schließen."\n"Size"\t"Größe"\n',
        gzip.compress(BODY.encode()),
        BODY.replace("ö", "o\u0308"),
    ],
)
def test_a_table_reads_the_same_however_it_was_saved(read, content, name):
    assert read(content, name) == PAIRS


@pytest.mark.parametrize(
    "text",
    [
        '"Stop," he said.\t"Halt", sagte er.\n"Yes."\t"Ja."\n',
        '"Yes."\t"Ja."\nNo.\tNein.\n',
        '"It rains.\t"Es regnet.\nIt pours."\tEs gießt."\n',
        '"It rains.\tEs regnet.\nIt pours."\tEs gießt.\n',
        '"Why?""Because."\t„Warum?“\n5" pipe\t5"-Rohr\n',
        "Source\tQuelle\nEnglish\tEnglisch\nno\tnein\nman\tMann\nGerman shepherd\tDutch oven\n",
    ],
)
def test_real_sentences_read_exactly_as_split_at_tabs(read, text):
    assert read(text) == [tuple(line.split("\t")) for line in text.splitlines()]


@given(
    st.lists(st.tuples(*[st.text('ab ",;\n\t').map(lambda text: f"x{text}y")] * 2), min_size=1),
    st.sampled_from("\t,;"),
)
def test_what_a_spreadsheet_quotes_is_read_back(rows, separator):
    text = io.StringIO()
    csv.writer(text, delimiter=separator).writerows([("en", "de"), ('a "b"', "c"), *rows])
    lines = tables.read_delimited(io.BytesIO(text.getvalue().encode()), "file", Languages(), tabs=separator == "\t")
    assert [tuple(line.cells) for line in lines] == [('a "b"', "c"), *rows]


@pytest.mark.parametrize(
    ("name", "content", "message"),
    [
        ("a.tsv", BODY + "\nOnly one\n", "line 4: only one column"),
        ("a.tsv", "Only one\n" + BODY, "line 1: only one column"),
        ("a.tsv", "Hello, world\nGood morning, Tom\n", "line 1: only one column"),
        ("a.csv", "One,Eins\nTwo\n", "line 2: only one column"),
        ("a.csv", "One,Eins\nYes, please,Ja\nTwo,Zwei\n", "line 2: 3 columns"),
        ("a.csv", 'One,Eins\n"Two,Zwei\nThree,Drei\n', "line 2: a cell cannot be read"),
        ("a.tsv", 'One\tEins\t{"senmon": {"codes": 1, "texts": ["One", "Eins"]}}\n', "line 1: .* damaged"),
        ("a.xlsx", BODY, "not a readable workbook"),
        ("a.tsv.gz", gzip.compress(BODY.encode())[:-9], "cannot be unpacked"),
        ("a.en", BODY, "--aligned"),
    ],
)
def test_a_broken_table_is_refused_with_its_place(read, name, content, message):
    with pytest.raises(InputError, match=message):
        read(content, name)


def test_an_empty_cell_is_a_reported_skip(read):
    skipped = []
    assert read(BODY + "Pump\t\n\tPumpe\n", skipped=skipped) == PAIRS
    assert [(skip.place, skip.reason) for skip in skipped] == [
        ("line 3", "the target is empty"),
        ("line 4", "the source is empty"),
    ]


def test_a_header_settles_the_languages_or_contradicts_them(read):
    assert read("en\tde\n" + BODY, source=None, target=None) == PAIRS
    assert read("de\ten\n" + SWAPPED, source=None) == PAIRS
    assert read("en\tid\nYes\tYa\n", target="id-ID") == [("Yes", "Ya")]
    for header, source, target, message in [
        ("en\tfr", "en", "de", "no column for de"),
        ("English\tPortuguese (Portugal)", "en", "pt-BR", "no column for pt-BR"),
        ("en\tzh-CN\tzh-TW", "en", "zh", "ambiguous"),
        ("en\tde\tfr", "en", None, "which column is the target"),
        ("source\ttarget", None, None, "--from and --to"),
    ]:
        with pytest.raises(LanguageError, match=message):
            read(f"{header}\n{BODY}", source=source, target=target)


def test_a_workbook_gives_every_sheet_with_a_fitting_header(read):
    skipped = []
    content = workbook(
        About=[["Made by", "the pump team"]],
        First=[["Pump manual"], [], [None, "German", "English"], [None, *PAIRS[0][::-1]], [None, "#N/A", "Pump"]],
        French=[["en", "fr"], ["Size", "Taille"]],
        Second=[["en", "de"], PAIRS[1], [4711, 4711]],
    )
    assert read(content, "a.xlsx", skipped=skipped) == [*PAIRS, ("4711", "4711")]
    assert [skip.place for skip in skipped] == ["sheet About", "sheet First, row 5", "sheet French"]


def test_excels_unicode_text_is_a_table(read):
    assert read(BODY.encode("utf-16"), "memory.txt") == PAIRS


def test_a_file_that_unpacks_beyond_reason_is_refused(read, monkeypatch):
    with pytest.raises(InputError, match="unpacks to more than"):
        read(gzip.compress(b"a" * 60_000_000), "a.tsv.gz")
    monkeypatch.setattr(spreadsheets, "MAX_UNPACKED_BYTES", 1000)
    with pytest.raises(InputError, match="unpacks to more than"):
        read(workbook(First=PAIRS), "a.xlsx")


def test_entities_in_a_workbook_are_refused(read):
    stream = io.BytesIO(workbook(First=PAIRS))
    with zipfile.ZipFile(stream, "a") as archive:
        archive.writestr("xl/worksheets/sheet9.xml", '<!DOCTYPE a [<!ENTITY b "c">]><a>&b;</a>')
    with pytest.raises(InputError, match="entities"):
        read(stream.getvalue(), "a.xlsx")


@pytest.mark.parametrize(
    ("language", "text"), [("de", "Die Pumpe ist aus, und das Ventil ist zu."), ("ja", "ポンプは止まっています。")]
)
def test_swapped_columns_are_noticed_where_no_header_names_them(read, language, text):
    content = f"{text}\tThe pump is off, and the valve is shut.\n" * 3
    assert len(read(content, source=language, target="en")) == 3
    with pytest.raises(InputError, match=f"--from {language} --to en"):
        read(content, target=language)


@pytest.mark.parametrize(("language", "word", "page"), [("ru", "клапан", "cp1251"), ("el", "βαλβίδα", "cp1253")])
def test_the_languages_in_the_header_tell_the_code_page(read, language, word, page):
    assert read(f"en\t{language}\nvalve\t{word}\n".encode(page), source=None, target=None) == [("valve", word)]


def test_a_table_is_never_held_whole(tmp_path):
    path = tmp_path / "large.tsv"
    path.write_text(f"{'valve ' * 500}\t{'Ventil ' * 500}\n" * 5000)
    tracemalloc.start()
    count = sum(1 for _ in reading.read_pairs(path, "en", "de"))
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert count == 5000
    assert peak < path.stat().st_size


@pytest.mark.parametrize(("language", "word"), [("ja", "弁"), ("ru", "клапан")])
def test_swapped_scripts_are_noticed_in_a_single_line(read, language, word):
    assert read(f"valve\t{word}\n", target=language) == [("valve", word)]
    assert read(f"{word}\tvalve\n", source=language, target="en") == [(word, "valve")]
    assert read("USB\tUSB\n", target=language) == [("USB", "USB")]
    with pytest.raises(InputError, match=f"--from {language} --to en"):
        read(f"{word}\tvalve\n", target=language)
