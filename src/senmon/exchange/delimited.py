"""Rows of cells from text, whatever separates them and whether or not a spreadsheet quoted them."""

import csv
import re
from collections import Counter
from collections.abc import Callable, Iterator
from itertools import islice

from senmon.errors import InputError
from senmon.text.decoding import split_lines

Row = tuple[int, list[str]]  # the line on which it starts, and its trimmed cells

_SEPARATORS = "\t;,|"
_SAMPLE_LINES = 200
_SEPARATOR_LINE = re.compile(r'"?sep=(.)"?[\r\n]', re.IGNORECASE)  # Excel's way to name the separator
_QUOTED_CELL = re.compile(r'(?<![^\t\r\n])"([^"]*(?:""[^"]*)*)"(?![^\t\r\n])')
_DOUBLED_QUOTATION = re.compile(r'(?:^|[\s(=:])""[^"]+""')
_UNQUOTED_CELL = re.compile(r'(?<![^\t\r\n])[^"\t\r\n][^\t\r\n]*')


def read_rows(
    text: str, name: str, tabs_expected: bool, is_header: Callable[[list[str]], bool]
) -> tuple[str, Iterator[Row]]:
    """The separator, and all rows, even empty ones."""
    declared = _SEPARATOR_LINE.match(text)
    separator = declared[1] if declared else _find_separator(text, tabs_expected, is_header)
    literal = separator == "\t" and not _is_quoted(text)
    rows = _literal_rows(text) if literal else _quoted_rows(text, name, separator)
    return separator, islice(rows, bool(declared), None)


def _find_separator(text: str, tabs_expected: bool, is_header: Callable[[list[str]], bool]) -> str:
    lines = [line[:10_000] for line in islice(filter(str.strip, split_lines(text)), _SAMPLE_LINES)]
    with_tabs = sum("\t" in line for line in lines)
    if with_tabs > (0 if tabs_expected else len(lines) * 0.8):
        return "\t"
    sample = "\n".join(lines)[: csv.field_size_limit()]

    def merit(separator: str) -> tuple[bool, float, bool]:
        """Whether it gives a header, the share of rows with the usual width, and whether it is unlike punctuation."""
        rows = list(csv.reader(sample.split("\n"), delimiter=separator, skipinitialspace=True))
        widths = Counter(len(row) for row in rows if len(row) > 1)
        has_header = any(is_header([cell.strip() for cell in row]) for row in rows[:10] if len(row) > 1)
        is_tight = sample.count(f"{separator} ") < sample.count(separator)
        return has_header, max(widths.values(), default=0) / max(len(rows), 1), is_tight

    merits = {separator: merit(separator) for separator in _SEPARATORS}
    best = max(merits, key=merits.__getitem__)
    has_header, share, is_tight = merits[best]
    if not share:
        return "\t" if tabs_expected else ","
    # A list of sentences with commas in them is not a table.
    return "\t" if tabs_expected and not (has_header or (share > 0.6 and is_tight)) else best


def _is_quoted(text: str) -> bool:
    """Whether the quotation marks in tab-separated text are a spreadsheet's, and not the sentences' own.

    They are if all of them follow the spreadsheet's grammar, and there is a reason for them.
    """
    has_breaks = has_doubled = False
    count = with_comma = 0
    position = text.find('"')
    while position >= 0:
        cell = _QUOTED_CELL.match(text, position)
        if not cell:
            return False
        has_breaks = has_breaks or any(character in cell[1] for character in "\t\r\n")
        has_doubled = has_doubled or '"' in cell[1]
        count, with_comma = count + 1, with_comma + ("," in cell[1])
        position = text.find('"', cell.end())
    if has_breaks:  # a quotation may also run over several sentences, each on its own complete line
        return len({line.count("\t") for line in split_lines(text) if line}) > 1
    if has_doubled or not count:
        return has_doubled
    all_quoted = all(cell[0].isdigit() for cell in _UNQUOTED_CELL.finditer(text))
    # Excel also quotes every cell that holds a comma.
    return all_quoted or (with_comma == count and not any("," in cell[0] for cell in _UNQUOTED_CELL.finditer(text)))


def _literal_rows(text: str) -> Iterator[Row]:
    for number, line in enumerate(split_lines(text), 1):
        cells = [cell.strip() for cell in line.split("\t")]
        yield number, list(map(_unquoted_if_pasted, cells)) if '""' in line else cells


def _unquoted_if_pasted(cell: str) -> str:
    """A cell with a quotation in doubled marks came from a spreadsheet, even if the rest of the file did not."""
    quoted = _QUOTED_CELL.fullmatch(cell)
    return quoted[1].replace('""', '"') if quoted and _DOUBLED_QUOTATION.search(quoted[1]) else cell


def _quoted_rows(text: str, name: str, separator: str) -> Iterator[Row]:
    lines = (f"{line}\n" for line in split_lines(text))
    reader = csv.reader(lines, delimiter=separator, skipinitialspace=True, strict=True)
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
