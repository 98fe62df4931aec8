"""Excel workbooks as rows of text."""

import warnings
import zipfile
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from typing import Any, BinaryIO

from senmon.errors import InputError, SenmonError, UsageError
from senmon.exchange.delimited import Row

MAX_UNPACKED_BYTES = 1_000_000_000
_MAX_COLUMNS = 256
_MAX_ROWS = 1_048_576  # Excel's own limits
_MAX_CELL_CHARACTERS = 32_767


def read_sheets(stream: BinaryIO, name: str) -> list[tuple[str, Iterator[Row]]]:
    """The title and rows of each visible sheet. A formula gives the value that was last computed for it."""
    from openpyxl import load_workbook

    with _explained(name):
        _check_parts(zipfile.ZipFile(stream), name)
        sheets = load_workbook(stream, read_only=True, data_only=True, keep_links=False).worksheets
    return [(sheet.title, _rows(sheet, name)) for sheet in sheets if sheet.sheet_state == "visible"]


def write_rows(rows: Iterable[list[str]], stream: BinaryIO) -> None:
    from openpyxl import Workbook
    from openpyxl.cell import WriteOnlyCell

    workbook = Workbook(write_only=True)
    sheet = workbook.create_sheet()
    try:
        for number, row in enumerate(rows, 1):
            if number > _MAX_ROWS or max(map(len, row)) > _MAX_CELL_CHARACTERS:
                raise UsageError(f"Row {number} is beyond what Excel can hold. Export to .tmx or .tsv instead.")
            cells = [WriteOnlyCell(sheet, text) for text in row]
            for cell in cells:
                cell.data_type, cell.number_format = "s", "@"  # text, even if it starts with = and is edited later
            sheet.append(cells)
    finally:
        workbook.save(stream)  # also deletes the temporary file in which openpyxl keeps the rows


def _check_parts(archive: zipfile.ZipFile, name: str) -> None:
    if sum(part.file_size for part in archive.infolist()) > MAX_UNPACKED_BYTES:
        raise InputError(f"{name} unpacks to more than {MAX_UNPACKED_BYTES // 10**6} MB. Split it, or save it as TSV.")
    for part in archive.infolist():
        with archive.open(part) as content:
            if part.filename.endswith(".xml") and b"<!DOCTYPE" in content.read(1 << 16).replace(b"\0", b""):
                raise InputError(f"{name} declares XML entities, which senmon never resolves. Save it again in Excel.")


def _rows(sheet: Any, name: str) -> Iterator[Row]:
    sheet.reset_dimensions()  # some programs state them wrongly
    rows = enumerate(sheet.iter_rows(), 1)
    while True:
        with _explained(name):
            number, cells = next(rows, (0, ()))
        if not 0 < number <= _MAX_ROWS:
            return
        yield number, [_text(cell) for cell in cells[:_MAX_COLUMNS]]


def _text(cell: Any) -> str:
    if cell.value is None or cell.data_type == "e":
        return ""
    if isinstance(cell.value, bool):
        return str(cell.value).upper()
    return str(cell.value).replace("_x000D_", "").strip()


@contextmanager
def _explained(name: str) -> Iterator[None]:
    try:
        with warnings.catch_warnings(action="ignore", category=UserWarning):  # about styles and extensions
            yield
    except SenmonError:
        raise
    except Exception as error:  # openpyxl lets the errors of zip, XML and its own parsing through
        raise InputError(f"{name} is not a readable workbook ({error}). Save it as .xlsx, with no password.") from None
