"""One reader of tables for memories and glossaries, from delimited text or a workbook."""

import re
from collections import Counter
from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import partial
from itertools import chain, islice, pairwise
from typing import BinaryIO

from senmon.documents.document import Skip
from senmon.errors import InputError, LanguageError
from senmon.exchange import columns, delimited, details, plausibility, spreadsheets
from senmon.exchange.columns import Layout
from senmon.exchange.delimited import Row
from senmon.exchange.entries import Entry, Languages
from senmon.text.decoding import read_lines

HEADER_ROWS = 10  # a header lies among this many first rows that are not empty
_SAMPLE_ROWS = 200
_IDENTIFIER = re.compile(r"[\w.#-]{0,40}\d")
_MANY_LABELS = 5  # fewer may be terms, such as CO2 and B12


@dataclass(slots=True)
class Line:
    """A row below the header, with its cells by role."""

    place: str
    cells: list[str]
    layout: Layout
    languages: tuple[str, str]

    def get(self, role: str) -> str:
        return next(filter(None, self.all(role)), "")

    def all(self, role: str) -> list[str]:
        return [self.cells[index] for index in self.layout.columns.get(role, ()) if index < len(self.cells)]

    def remarks(self) -> list[str]:
        """The notes, and the cells under no known heading."""
        return [*self.all("note"), *self.all("unknown"), *self.cells[self.layout.width :]]


def read_delimited(stream: BinaryIO, name: str, languages: Languages, *, tabs: bool) -> Iterator[Line | Entry]:
    """Lines to interpret, what was skipped, and the entries that an export wrote in full."""

    def lines(written_in: tuple[str, ...]) -> Iterator[str]:
        stream.seek(0)
        return read_lines(stream, name, written_in)

    def table(written_in: tuple[str, ...]) -> _Table:
        is_header = partial(columns.is_header, languages=languages)
        separator, rows = delimited.read_rows(partial(lines, written_in), name, tabs, is_header)
        return _Table(rows, name, "line", languages, separator)

    found = table(languages.both)
    if not languages.both and (layout := found.named_layout()):  # the header's languages tell the code page
        found = table(layout.languages.both)
    return found.lines()


def read_workbook(stream: BinaryIO, name: str, languages: Languages) -> Iterator[Line | Entry]:
    """The same for every sheet with a header, or else for the first sheet."""
    sheets = spreadsheets.read_sheets(stream, name)
    tables = {title: _Table(rows, name, f"sheet {title}, row", languages) for title, rows in sheets}
    tables = {title: table for title, table in tables.items() if table.head}
    chosen = [title for title, table in tables.items() if table.header] or list(tables)[:1]
    failures: list[LanguageError] = []
    for title, table in tables.items():
        if title not in chosen:
            yield Skip(f"sheet {title}", "it has no header that names the languages")
            continue
        try:
            yield from table.lines()
        except LanguageError as error:  # a workbook may have a sheet for each language
            failures.append(error)
            if len(failures) == len(chosen):
                raise failures[0] from None
            yield Skip(f"sheet {title}", "it is for other languages")


class _Table:
    def __init__(self, rows: Iterable[Row], name: str, unit: str, languages: Languages, separator: str = "") -> None:
        self._name, self._unit, self._languages, self._separator = name, unit, languages, separator
        self._rest = (row for row in rows if any(row[1]))
        self.head = list(islice(self._rest, _SAMPLE_ROWS))
        self.header = self._find_header()

    def named_layout(self) -> Layout | None:
        return self.header and columns.layout_of(self.header[1], self._languages, self._where(self.header[0]))

    def lines(self) -> Iterator[Line | Entry]:
        header_line, header = self.header or (0, [])
        body = [row for row in self.head if row[0] > header_line]
        for number, cells in self.head[: len(self.head) - len(body)]:
            if number < header_line and _filled(cells) > 1:
                yield Skip(self._place(number), "it is above the header")
        if layout := self.named_layout():
            width = len(header)
        else:
            titles = self._count_titles(body)
            yield from (Skip(self._place(row[0]), "it is a title") for row in body[:titles] if not _is_comment(row[1]))
            body = body[titles:]
            layout, width = self._layout_without_header([cells for _, cells in body if not _is_exported(cells)])
            self._refuse_swapped([Line("", cells, layout, ("", "")) for _, cells in body if not _is_exported(cells)])
        for number, cells in chain(body, self._rest):
            if cells != header:  # files that were joined repeat it
                yield self._line(number, cells, layout, width)

    def _line(self, number: int, cells: list[str], layout: Layout, width: int) -> Line | Entry:
        if _is_exported(cells):
            place = self._where(number)
            extras = details.from_cell(next(filter(None, reversed(cells))), place)
            line = Line(place, cells, layout, ("", ""))
            return details.entry_from(line.get("source"), line.get("target"), extras, layout.languages, place)
        if len(cells) == 1 and _is_comment(cells):
            return Skip(self._place(number), "it is a comment")
        if len(cells) == 1 and self._separator:
            separator = "tab" if self._separator == "\t" else repr(self._separator)
            raise InputError(f"{self._where(number)}: only one column. Put a {separator} between source and target.")
        if self._separator not in ("\t", "") and not all(columns.meaning("statuses", cell) for cell in cells[width:]):
            raise InputError(
                f"{self._where(number)}: {len(cells)} columns, where the others have {width}. "
                f"Put quotation marks around any cell that holds a {self._separator!r}."
            )
        if "source_language" in layout.columns or "target_language" in layout.columns:
            return Line(self._place(number), cells, layout, self._languages_of_row(number, cells, layout))
        return Line(self._place(number), cells, layout, details.required(layout.languages, self._name))

    def _languages_of_row(self, number: int, cells: list[str], layout: Layout) -> tuple[str, str]:
        line, tags = Line("", cells, layout, ("", "")), []
        for role, default in ("source_language", layout.languages.source), ("target_language", layout.languages.target):
            tags.append(columns.language_named(line.get(role)) if line.get(role) else default)
            if line.get(role) and not tags[-1]:
                raise InputError(f"{self._where(number)}: {line.get(role)!r} is not a language. Use a code such as de.")
        return details.required(Languages(*tags), self._where(number))

    def _find_header(self) -> Row | None:
        """Below rows that look like data, only a header that also fits the languages is believed."""
        below_data = False
        for number, cells in self.head[:HEADER_ROWS]:
            if _is_exported(cells):
                return None
            if columns.is_header(cells, self._languages) and (not below_data or self._fits(cells)):
                return number, cells
            below_data = below_data or _filled(cells) > 1
        return None

    def _fits(self, header: list[str]) -> bool:
        try:
            columns.layout_of(header, self._languages, self._name)
        except (InputError, LanguageError):
            return False
        return True

    def _count_titles(self, rows: list[Row]) -> int:
        """With no header, a first row of one cell is a title only if it is a comment or an empty row sets it apart."""
        count = 0
        for index, ((number, cells), (following, _)) in enumerate(pairwise(rows), 1):
            if _filled(cells) > 1:
                break
            if following > number + 1 or (_is_comment(cells) and count == index - 1):
                count = index
        return count

    def _layout_without_header(self, rows: list[list[str]]) -> tuple[Layout, int]:
        """Source, target and note, after any columns that are empty or number the rows."""
        widths = Counter(len(cells) for cells in rows if len(cells) > 1)
        width = min(widths, key=lambda each: (-widths[each], each), default=2)
        first = 0
        while first + 2 < width and _are_labels([cells[first:] for cells in rows if len(cells) > first + 2]):
            first += 1
        roles = {"source": [first], "target": [first + 1], "note": [first + 2]}
        return Layout(roles, self._languages, first + 3), width

    def _refuse_swapped(self, lines: list[Line]) -> None:
        first, second = ([line.get(role) for line in lines] for role in ("source", "target"))
        if self._languages.both and plausibility.are_swapped(first, second, *self._languages.both):
            source, target = self._languages.both
            raise InputError(
                f"{self._name} has no header, and its first column looks like {target} and its second like {source}. "
                f"Give --from {target} --to {source}, or add a header: either direction serves both."
            )

    def _place(self, number: int) -> str:
        return f"{self._unit} {number}"

    def _where(self, number: int) -> str:
        return f"{self._name}, {self._place(number)}"


def _filled(cells: list[str]) -> int:
    return sum(map(bool, cells))


def _is_comment(cells: list[str]) -> bool:
    return cells[0].startswith("#")


def _are_labels(rows: list[list[str]]) -> bool:
    """Whether the first column is empty or numbers the rows, so that the texts follow it."""
    labels = [cells[0] for cells in rows if cells[0]]
    stems = {label.rstrip("0123456789") for label in labels}
    is_series = stems <= {""} or len(labels) >= (2 if len(stems) == 1 else _MANY_LABELS)
    is_glossary = all(cells[0] == cells[1] or (cells[2] and columns.meaning("statuses", cells[2])) for cells in rows)
    return is_series and not is_glossary and all(map(_IDENTIFIER.fullmatch, labels))


def _is_exported(cells: list[str]) -> bool:
    return len(cells) > 2 and next(filter(None, reversed(cells))).startswith(details.CELL_START)
