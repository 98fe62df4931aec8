"""Rows of cells from text, whatever separates them and whether or not a spreadsheet quoted them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator
from itertools import islice

from senmon.errors import InputError

Row = tuple[int, list[str]]  # the line on which it starts, and its trimmed cells

_SEPARATORS = "\t,;|"
_SAMPLE_LINES = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?', re.IGNORECASE)  # Excel's way to name the separator
_LONGEST_ROW = 1_000_000  # characters; a quotation mark that is still open by then was not a spreadsheet's
_PUNCTUATION = r"{0} |(?<=\d){0}(?=\d)"  # as in prose, or in a number
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"([^"]*(?:""[^"]*)*)"(?![^\t\r\n])')
_DOUBLED_QUOTATION = re.compile(r'(?:^|[\s(=:])""[^"]+""')


def read_rows(
    lines: Callable[[], Iterator[str]], name: str, tabs_expected: bool, is_header: Callable[[list[str]], bool]
) -> tuple[str, Iterator[Row]]:
    """The separator, and all rows, even empty ones. Each call of `lines` starts the file again, which is never held."""
    head = [line[:10_000] for line in islice(filter(str.strip, lines()), _SAMPLE_LINES)]
    declared = _SEPARATOR_LINE.fullmatch(head[0]) if head else None
    separator = declared[1] if declared else _find_separator(head, tabs_expected, is_header)
    literal = separator == "\t" and not _is_quoted(lines())
    rows = _literal_rows(lines()) if literal else _quoted_rows(lines(), name, separator)
    return separator, islice(rows, bool(declared), None)


def _find_separator(lines: list[str], tabs_expected: bool, is_header: Callable[[list[str]], bool]) -> str:
    with_tabs = sum("\t" in line for line in lines)
    if with_tabs > (0 if tabs_expected else len(lines) * 0.8):
        return "\t"
    sample = "\n".join(lines)[: csv.field_size_limit()]

    def merit(separator: str) -> tuple[bool, float, bool]:
        """Whether it gives a header, the share of rows with the usual width, and whether it is unlike punctuation."""
        rows = list(csv.reader(sample.split("\n"), delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        has_header = any(is_header([cell.strip() for cell in row]) for row in rows[:10] if len(row) > 1)
        is_tight = separator in re.sub(_PUNCTUATION.format(re.escape(separator)), "", sample)
        return has_header, max(widths.values(), default=0) / max(len(rows), 1), is_tight

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    has_header, share, is_tight = merits[best]
    if not share:
        return "\t" if tabs_expected else ","
    # A list of sentences with commas in them is not a table.
    return "\t" if tabs_expected and not (has_header or (share > 0.6 and is_tight)) else best


def _is_quoted(lines: Iterable[str]) -> bool:
    """Whether the quotation marks in tab-separated text are a spreadsheet's, and not the sentences' own.

    They are if all of them follow the spreadsheet's grammar, and there is a reason for them.
    """
    widths: set[int] = set()
    has_marks = has_breaks = has_doubled = False
    always = with_commas = True  # whether marks are around every text, or around exactly the cells with commas
    for row in _balanced(lines):
        quoted = _QUOTED_CELL.findall(row) if '"' in row else []
        rest = _QUOTED_CELL.sub("", row) if quoted else row
        if '"' in rest:
            return False
        widths.update(line.count("\t") for line in row.split("\n") if line)
        if "\t" in rest:  # a title or a comment is no evidence
            always = always and all(cell[0].isdigit() for cell in rest.split("\t") if cell)
            with_commas = with_commas and "," not in rest
        for cell in quoted:
            has_marks, has_doubled = True, has_doubled or '"' in cell
            has_breaks, with_commas = has_breaks or "\t" in cell or "\n" in cell, with_commas and "," in cell
    if has_breaks:  # a quotation may also run over several sentences, each on its own complete line
        return len(widths) > 1
    return has_marks and (has_doubled or always or with_commas)


def _balanced(lines: Iterable[str]) -> Iterator[str]:
    """The lines, joined for as long as a quotation mark is open."""
    row: list[str] = []
    marks = length = 0
    for line in lines:
        row.append(line)
        marks, length = marks + line.count('"'), length + len(line) + 1
        if marks % 2 == 0 or length > _LONGEST_ROW:
            yield "\n".join(row)
            row, marks, length = [], 0, 0
    yield "\n".join(row)


def _literal_rows(lines: Iterable[str]) -> Iterator[Row]:
    for number, line in enumerate(lines, 1):
        cells = [cell.strip() for cell in line.split("\t")]
        yield number, list(map(_unquoted_if_pasted, cells)) if '""' in line else cells


def _unquoted_if_pasted(cell: str) -> str:
    """A cell with a quotation in doubled marks came from a spreadsheet, even if the rest of the file did not."""
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted and _DOUBLED_QUOTATION.search(quoted[1]) else cell


def _quoted_rows(lines: Iterable[str], name: str, separator: str) -> Iterator[Row]:
    reader = csv.reader((f"{line}\n" for line in lines), delimiter=separator, skipinitialspace=True, strict=True)
    number = 1
    try:
        for cells in reader:
            yield number, [cell.strip() for cell in cells]
            number = reader.line_num + 1
    except csv.Error as error:
        raise InputError(
            f"{name}, line {number}: a cell cannot be read ({error}). "
            "Put quotation marks around the whole cell, and double those inside it."
        ) from None
