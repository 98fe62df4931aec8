"""Writing pairs or terms as a table that people can edit, and that reads back exactly."""

import csv
import io
import re
from collections.abc import Iterable, Iterator
from typing import BinaryIO

from senmon.exchange import columns, details, spreadsheets
from senmon.exchange.entries import GlossaryRow, Languages
from senmon.exchange.table_entries import as_terms
from senmon.exchange.tables import HEADER_ROWS, Line
from senmon.memory.pairs import Pair

SUFFIXES = ".tsv", ".csv", ".xlsx"
_TERM_COLUMNS = "source", "target", "status", "note"
# A list item or a command's option, with nothing that a spreadsheet could call.
_HARMLESS = re.compile(r"""(?:[-+] |--)(?!.*(?:[|"&]|\w\())""")


def write(
    entries: Iterable[Pair | GlossaryRow], stream: BinaryIO, suffix: str, languages: Languages, glossary: bool
) -> None:
    """`languages` are those that all entries share, or none. A memory in TSV has no header: one line is one pair."""
    header = [*text_headings(languages), *(_TERM_COLUMNS[2:] if glossary else ())]
    write_rows(_rows(entries, header if glossary or suffix != ".tsv" else None, suffix, languages), stream, suffix)


def text_headings(languages: Languages) -> tuple[str, ...]:
    """The two languages, unless one is too rare to be recognised by its code."""
    return languages.both if columns.is_header(languages.both, Languages()) else _TERM_COLUMNS[:2]


def write_rows(rows: Iterable[list[str]], stream: BinaryIO, suffix: str) -> None:
    """Each cell that holds a user's text must come from `cell_for`."""
    if suffix == ".xlsx":
        spreadsheets.write_rows(rows, stream)
    elif suffix == ".tsv":
        stream.writelines("\t".join(row).encode() + b"\n" for row in rows)
    else:
        text = io.TextIOWrapper(stream, "utf-8-sig", newline="")  # without the mark, Excel assumes a code page
        # Quoting every cell keeps it whole in a spreadsheet that splits at semicolons.
        csv.writer(text, quoting=csv.QUOTE_ALL).writerows(rows)
        text.detach()


def _rows(
    entries: Iterable[Pair | GlossaryRow], header: list[str] | None, suffix: str, languages: Languages
) -> Iterator[list[str]]:
    if header:
        yield header
    quotes_are_text = suffix != ".tsv"  # in a TSV file, that shows once quotation marks do not enclose a cell
    for number, entry in enumerate(entries):
        texts = list(details.texts_of(entry))
        exact = texts if isinstance(entry, Pair) else [*texts, entry.term.status.value, entry.term.note]
        cells = [cell_for(text, suffix) for text in exact]
        quotes_are_text = quotes_are_text or any('"' in cell and cell[0] + cell[-1] != '""' for cell in cells)
        extras = details.details_of(entry, with_languages=not languages.both)
        is_plain = (
            cells == exact
            and cells != header
            and not cells[-1].startswith(details.CELL_START)
            and (not extras if isinstance(entry, Pair) else "languages" not in extras and _reads_back(entry, cells))
            and not (suffix == ".tsv" and any(_looks_quoted(cell, quotes_are_text) for cell in cells))
            and not (number < HEADER_ROWS and not header and columns.is_header(cells, languages))
        )
        if not is_plain and (cells[:2] != texts or "codes" in extras or (suffix == ".tsv" and '""' in "".join(texts))):
            extras["texts"] = texts
        yield cells if is_plain else [*cells, details.as_cell(extras)]


def cell_for(text: str, suffix: str) -> str:
    """A workbook marks its cells as text. TSV is mostly read by scripts, so it changes as few texts as is safe."""
    cell = details.shown(text)
    return cell if suffix == ".xlsx" or (suffix == ".tsv" and _HARMLESS.match(cell)) else details.defused(cell)


def _looks_quoted(cell: str, quotes_are_text: bool) -> bool:
    return cell.startswith('"') and cell.endswith('"') and ('""' in cell or not quotes_are_text)


def _reads_back(row: GlossaryRow, cells: list[str]) -> bool:
    layout = columns.Layout({role: [index] for index, role in enumerate(_TERM_COLUMNS)}, Languages(), len(cells))
    found = as_terms([Line("", cells, layout, (row.source_language, row.target_language))])
    terms = [(each.term.source, each.term.target, each.term.status) for each in found if isinstance(each, GlossaryRow)]
    return terms[:1] == [(row.term.source, row.term.target, row.term.status)]
