"""Reading chosen columns of large CSV files, such as those with a row per frame."""

import csv
import io
import re
from collections.abc import Callable
from itertools import islice
from pathlib import Path
from typing import BinaryIO

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.formats.files import reading
from aupt.formats.tables.table import column_name

_LINES_ABOVE_HEADER = 30
_LONGEST_HEADER = 100_000


class NumericTable:
    """A large CSV file, of which chosen columns are read as arrays.

    Creating it reads only the header.

    Args:
        path: The file.
        is_header: Says of a line's column names whether that line is the header.
        expected: Describes the header, for the error raised when there is none.

    Attributes:
        columns: The headings, each as ``column_name`` spells it.
    """

    def __init__(self, path: Path, is_header: Callable[[set[str]], bool], expected: str) -> None:
        self.path = path
        with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = iter(lambda: file.readline(_LONGEST_HEADER), "")
            for self._above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
                self._separator = max(",;\t|", key=line.count)
                titles = next(csv.reader([line], delimiter=self._separator, skipinitialspace=True))
                self._titles = [title.strip() for title in titles]
                self.columns = [column_name(title) for title in titles]
                if is_header(set(self.columns)):
                    # In some locales OpenFace writes decimal commas, and ", " between its cells.
                    row = next(lines, "")
                    if row.count(",") > row.count(", ") == len(titles) - 1 > 0:
                        self._separator = ", "
                    return
        raise InputError(f"{path}: found no header row with {expected}")

    def read(self, numbers: list[str], texts: list[str]) -> dict[str, NDArray]:
        """Read those of the named columns that exist, skipping rows that are empty in all.

        Of two columns with one name, such as OpenFace's x_0 and X_0, the first counts.

        Args:
            numbers: The columns to read as floats, with NaN for an empty cell.
            texts: The columns to read as strings.

        Returns:
            An array for each column, by name.

        Raises:
            InputError: If a row is longer than the header, a cell is no number or no row is left.
        """
        indices = {_heading_key(name): i for i, name in reversed([*enumerate(self.columns)])}
        wanted = {_heading_key(name): name for name in numbers + texts}
        where = {indices[key]: name for key, name in wanted.items() if key in indices}
        table = self._parse(list(where), [index for index, name in where.items() if name in texts])
        columns = {
            name: table[index].to_numpy() if name in texts else self._numbers(table[index], index)
            for index, name in where.items()
        }
        filled = ~np.all([pd.isna(column) for column in columns.values()], 0)
        if not filled.any():
            raise InputError(f"{self.path}: the table has no rows")
        return {name: column[filled] for name, column in columns.items()}

    def _parse(self, used: list[int], texts: list[int]) -> pd.DataFrame:
        # pandas drops surplus cells in silence, unless there is a column to catch them.
        surplus = len(self.columns)
        try:
            with reading(self.path), self.path.open("rb") as file:
                table = pd.read_csv(
                    source := _PaddedCsv(file, self._separator, surplus + 1),
                    sep=source.separator,
                    header=None,
                    names=range(surplus + 1),
                    index_col=False,
                    skiprows=self._above + 1,
                    usecols=[*used, surplus],
                    dtype=dict.fromkeys(texts, object),
                    skipinitialspace=True,
                    skip_blank_lines=False,
                    encoding_errors="replace",
                    low_memory=False,
                )
        except (csv.Error, ValueError) as error:
            raise InputError(f"{self.path}: not a readable table ({error})") from None
        if len(long := np.flatnonzero(table[surplus].notna())):
            raise InputError(
                f"{self._place(long[0])}: more cells than the header has; if the numbers have"
                " decimal commas, save the file with decimal points"
            )
        return table

    def _place(self, index: int) -> str:
        return f"{self.path}, row {index + self._above + 2}"

    def _numbers(self, cells: pd.Series, index: int) -> NDArray[np.float64]:
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(float)
        texts = cells.fillna("").astype(str).str.strip()
        # Where commas separate the cells, one inside a number may stand for thousands.
        plain = texts if self._separator == "," else texts.str.replace(",", ".")
        numbers = pd.to_numeric(plain, errors="coerce")
        if len(wrong := np.flatnonzero(numbers.isna() & (texts != ""))):
            raise InputError(
                f"{self._place(wrong[0])}: {self._titles[index]} is {texts[wrong[0]]!r},"
                " which is not a number like 1234.5"
            )
        return numbers.to_numpy(float)


def _heading_key(column: str) -> str:
    """Join a heading's words, but not its numbers: "Face Rect X" is FaceRectX, AU1+2 not AU12."""
    return re.sub(r"(?<!\d)_|_(?!\d)", "", column)


class _PaddedCsv(io.IOBase):
    """A CSV file as pandas's fast parser needs it, without a copy in memory.

    Its separator is one character, and it ends in an empty row of ``width`` cells: the parser
    refuses a column that no row reaches.
    """

    def __init__(self, file: BinaryIO, separator: str, width: int) -> None:
        self.separator = ";" if separator == ", " else separator
        self._file, self._replaces = file, separator != self.separator
        self._last_row = f"\n{self.separator * (width - 1)}\n".encode()

    def read(self, size: int = -1) -> bytes:
        chunk = self._file.read(size)
        if self._replaces:
            # Reading on to the line's end keeps a separator from being split between chunks.
            chunk = (chunk + self._file.readline()).replace(b", ", b";")
        if not chunk:
            chunk, self._last_row = self._last_row, b""
        return chunk
