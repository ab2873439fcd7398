"""Tables as people save them: CSV with any usual separator, or a spreadsheet."""

import csv
import io
import re
from collections import Counter
from collections.abc import Callable, Iterable, Iterator, Mapping, Sequence
from contextlib import contextmanager
from dataclasses import dataclass
from datetime import timedelta
from itertools import islice
from pathlib import Path
from zipfile import BadZipFile, ZipFile, is_zipfile

from python_calamine import CalamineError, CalamineWorkbook

from aupt.errors import InputError, Problems
from aupt.formats.cells import parse_integer, parse_seconds
from aupt.formats.files import MAX_BYTES, read_bytes

SPREADSHEET_SUFFIXES = {".ods", ".xls", ".xlsm", ".xlsx"}
TABLE_SUFFIXES = {".csv", ".tsv", ".txt", *SPREADSHEET_SUFFIXES}
MAX_CELLS = 10_000_000
_ROWS_ABOVE_HEADER = 30


@dataclass(frozen=True, slots=True)
class Row:
    """The stripped text of each cell, by column. A missing column reads as empty."""

    place: str
    """The file and the row's number as a spreadsheet shows it."""
    cells: dict[str, str]

    def __getitem__(self, column: str) -> str:
        return self.cells.get(column, "")

    @property
    def number(self) -> str:
        """As in "row 7"."""
        return self.place.rpartition(", ")[2]

    def integer(self, column: str) -> int | None:
        return parse_integer(self[column], column) if self[column] else None

    def seconds(self, column: str) -> float | None:
        return parse_seconds(self[column], column) if self[column] else None


@dataclass(frozen=True)
class Table:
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
    """The table under the first row whose column names pass ``is_header``.

    ``expected`` describes that row, for the error raised when there is none. A column that is a
    key of ``synonyms`` is renamed, unless the row has the other name too.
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
    """One spelling for a heading.

    >>> column_name(" Start (s)"), column_name("Apex-End Frame")
    ('start_s', 'apex_end_frame')
    """
    return re.sub(r"[\W_]+", "_", title.casefold()).strip("_")


def read_grids(path: Path) -> Iterator[Iterator[Sequence[str]]]:
    """The grids of cells that the file may hold: one for each sheet, or for each separator."""
    content = read_bytes(path)
    with _explained(path):
        if path.suffix.lower() in SPREADSHEET_SUFFIXES:
            for grid in _sheets(path, content):
                yield ([_spreadsheet_text(cell) for cell in cells] for cells in grid)
        else:
            if "\0" in (text := content.decode("utf-8-sig")):
                raise UnicodeError
            yield from (_separated(path, text, separator) for separator in ",;\t|")


def _sheets(path: Path, content: bytes) -> Iterator[Sequence[Sequence[object]]]:
    if is_zipfile(io.BytesIO(content)):
        with ZipFile(io.BytesIO(content)) as archive:
            if sum(part.file_size for part in archive.infolist()) > MAX_BYTES:
                raise InputError(f"{path}: unpacks to more than {MAX_BYTES // 10**6} MB; use CSV")
    with CalamineWorkbook.from_filelike(io.BytesIO(content)) as book:
        for name in book.sheet_names:
            sheet = book.get_sheet_by_name(name, load_merged_cells=False)
            rows, columns = (last + 1 for last in sheet.end or (0, 0))
            if rows * columns > MAX_CELLS:
                raise InputError(
                    f"{path}: sheet {name} spans {rows} rows and {columns} columns, over"
                    f" {MAX_CELLS:,} cells; delete stray cells below or beside the table"
                )
            yield sheet.to_python(skip_empty_area=False)


def _separated(path: Path, text: str, separator: str) -> Iterator[list[str]]:
    with _explained(path):
        lines = io.StringIO(text, newline=None)
        yield from csv.reader(lines, delimiter=separator, skipinitialspace=True)


@contextmanager
def _explained(path: Path) -> Iterator[None]:
    try:
        yield
    except UnicodeError:
        raise InputError(f"{path}: not UTF-8 text; save it as 'CSV UTF-8' or as .xlsx") from None
    except (csv.Error, CalamineError, BadZipFile, NotImplementedError) as error:
        raise InputError(f"{path}: not a readable table ({error})") from None


def _spreadsheet_text(value: object) -> str:
    if isinstance(value, timedelta):
        return str(value.total_seconds())
    return str(int(value) if isinstance(value, float) and value.is_integer() else value)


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
