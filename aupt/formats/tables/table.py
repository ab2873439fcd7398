"""Tables as people save them: CSV with any usual separator, or a spreadsheet."""

import csv
import io
import re
import zlib
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from itertools import islice
from pathlib import Path
from xml.etree.ElementTree import ParseError
from zipfile import BadZipFile

from defusedxml import DefusedXmlException
from python_calamine import CalamineError

from aupt.errors import InputError, Problems
from aupt.formats.files import read_bytes
from aupt.formats.tables.cells import parse_integer, parse_seconds
from aupt.formats.tables.workbook import read_sheets

SPREADSHEET_SUFFIXES = {".ods", ".xls", ".xlsm", ".xlsx"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *SPREADSHEET_SUFFIXES}
_ROWS_ABOVE_HEADER = 30
_UNPACKING_ERRORS = (BadZipFile, NotImplementedError, zlib.error, ParseError, DefusedXmlException)


@dataclass(frozen=True, slots=True)
class Row:
    """One row of a table. ``row[column]`` is the cell's stripped text, or "" if there is none."""

    place: str
    """The file and the row's number as a spreadsheet shows it."""
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def number(self) -> str:
        """The row's number for messages, as in "row 7"."""
        return self.place.rpartition(", ")[2]

    def value(self, column: str) -> str:
        """The cell's text, or "" if it marks a missing value as R or MATLAB do: NA or NaN."""
        return "" if self[column].casefold() in ("na", "nan", "n/a") else self[column]

    def integer(self, column: str) -> int | None:
        """The cell as a whole number, or None if it is empty. Raises ``ValueError`` otherwise."""
        return parse_integer(text, column) if (text := self.value(column)) else None

    def seconds(self, column: str) -> float | None:
        """The cell as seconds, or None if it is empty. Raises ``ValueError`` otherwise."""
        return parse_seconds(text, column) if (text := self.value(column)) else None


@dataclass(frozen=True)
class Table:
    """The rows below a table's header, without the empty ones."""

    path: Path
    titles: dict[str, str]
    """The heading as it was written, by column: ``{"start_frame": "Start Frame"}``."""
    rows: list[Row]


def read_table(
    path: Path,
    is_header: Callable[[set[str]], bool],
    expected: str,
    synonyms: Mapping[str, str] | None = None,
) -> Table:
    """Read a CSV file or a spreadsheet, skipping any title above its header.

    Args:
        path: The file.
        is_header: Says of a row's cells, as ``column_name`` spells them, whether it is the header.
        expected: Describes the header, for the error raised when there is none.
        synonyms: New names for columns. One is not applied if the header has the new name too.

    Raises:
        InputError: If the file cannot be read, has no such header, has two columns of one name,
            or has rows longer than its header.
    """
    for grid in read_grids(path):
        numbered = enumerate(grid, 1)
        for _, header in islice(numbered, _ROWS_ABOVE_HEADER):
            columns = [column_name(title) for title in header]
            renamed = {old: new for old, new in (synonyms or {}).items() if new not in columns}
            columns = [renamed.get(column, column) for column in columns]
            if is_header(set(columns)):
                return _table(path, header, columns, numbered)
    raise InputError(f"{path}: found no header row with {expected}")


def column_name(title: str) -> str:
    """Normalize a heading: lower case, with an underscore between its words.

    >>> column_name(" Start (s)"), column_name("Apex-End Frame")
    ('start_s', 'apex_end_frame')
    """
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def read_grids(path: Path) -> Iterator[Iterator[Sequence[str]]]:
    """Yield each way to read a file as rows of text: one per sheet, or one per CSV separator.

    Raises:
        InputError: If the file is neither UTF-8 text nor a readable spreadsheet.
    """
    content = read_bytes(path)
    with _as_input_error(path):
        if path.suffix.lower() in SPREADSHEET_SUFFIXES:
            yield from read_sheets(path, content)
        else:
            if "\0" in (text := content.decode("utf-8-sig")):
                raise UnicodeError
            yield from (_csv_rows(path, text, separator) for separator in ",;\t|")


def _csv_rows(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    with _as_input_error(path):
        lines = io.StringIO(text, newline=None)
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


@contextmanager
def _as_input_error(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None
    except (csv.Error, CalamineError, *_UNPACKING_ERRORS) as error:
        raise InputError(f"{path}: not a readable table ({error})") from None


def _table(
    path: Path,
    header: Sequence[str],
    columns: Sequence[str],
    body: Iterable[tuple[int, Sequence[str]]],
) -> Table:
    problems = Problems(
        f"{path}: there is more than one column {column!r}"
        for column, count in Counter(columns).items()
        if column and count > 1
    )
    rows = []
    for number, raw in body:
        cells, place = [cell.strip() for cell in raw], f"{path}, row {number}"
        if any(cells[len(columns) :]):
            problems.append(f"{place}: more cells than the header has; is a comma unquoted?")
        elif any(named := {c: cell for c, cell in zip(columns, cells, strict=False) if c and cell}):
            rows.append(Row(place, named))
    problems.raise_any()
    titles = {c: title.strip() for c, title in zip(columns, header, strict=True) if c}
    return Table(path, titles, rows)
