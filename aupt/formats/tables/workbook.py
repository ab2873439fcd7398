"""Reading spreadsheets, with size limits: a small file can expand to more than memory holds."""

import io
from collections.abc import Iterator
from datetime import timedelta
from pathlib import Path
from typing import IO
from zipfile import ZipFile, is_zipfile

from defusedxml.ElementTree import iterparse
from python_calamine import CalamineWorkbook

from aupt.errors import InputError
from aupt.formats.files import MAX_BYTES

MAX_CELLS = 10_000_000
_ODS = "{urn:oasis:names:tc:opendocument:xmlns:table:1.0}"
_ODS_TYPE = "{urn:oasis:names:tc:opendocument:xmlns:office:1.0}value-type"


def read_sheets(path: Path, content: bytes) -> Iterator[Iterator[list[str]]]:
    """Yield each sheet of a workbook as rows of text.

    Args:
        path: The file, for error messages.
        content: Its bytes.

    Raises:
        InputError: If it unpacks to more than ``MAX_BYTES``, or a sheet has over ``MAX_CELLS``.
    """
    if is_zipfile(io.BytesIO(content)):
        with ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to more than {MAX_BYTES // 10**6} MB; use CSV")
            if "content.xml" in archive.namelist():
                _check_ods(path, archive.open("content.xml"))
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            _check_span(path, name, *(last + 1 for last in sheet.end or (0, 0)))
            yield (list(map(_text, cells)) for cells in sheet.to_python(skip_empty_area=False))


def _check_ods(path: Path, content: IO[bytes]) -> None:
    """Check the size of an ``.ods`` before Calamine opens it and expands its repeated cells."""
    row = column = rows = columns = 0
    used = False
    for _, element in iterparse(content):
        if element.tag in (f"{_ODS}table-cell", f"{_ODS}covered-table-cell"):
            column += int(element.get(f"{_ODS}number-columns-repeated", 1))
            if _ODS_TYPE in element.attrib:
                used, columns = True, max(columns, column)
        elif element.tag == f"{_ODS}table-row":
            row += int(element.get(f"{_ODS}number-rows-repeated", 1))
            rows, column, used = row if used else rows, 0, False
        elif element.tag == f"{_ODS}table":
            _check_span(path, element.get(f"{_ODS}name"), rows, columns)
            row = rows = columns = 0
        element.clear()


def _check_span(path: Path, sheet: str, rows: int, columns: int) -> None:
    if rows * columns > MAX_CELLS:
        raise InputError(
            f"{path}: sheet {sheet} spans {rows} rows and {columns} columns, over"
            f" {MAX_CELLS:,} cells; delete stray cells below or beside the table"
        )


def _text(value: object) -> str:
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)
