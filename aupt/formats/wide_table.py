"""Tables of numbers with a row per frame, which can be too large to read cell by cell."""

import csv
from collections.abc import Callable
from itertools import islice
from pathlib import Path

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.errors import InputError
from aupt.formats.files import reading
from aupt.formats.table import column_name

_LINES_ABOVE_HEADER = 30
_LONGEST_HEADER = 100_000


class WideTable:
    """Reading it reads only the header. Columns go by their ``column_name``."""

    def __init__(self, path: Path, is_header: Callable[[set[str]], bool], expected: str) -> None:
        self.path = path
        with reading(path), path.open(encoding="utf-8-sig", errors="replace") as file:
            lines = iter(lambda: file.readline(_LONGEST_HEADER), "")
            for self._above, line in enumerate(islice(lines, _LINES_ABOVE_HEADER)):
                self._separator = max(",;\t|", key=line.count)
                titles = line.replace('"', "").split(self._separator)
                self.columns = [column_name(title) for title in titles]
                if is_header(set(self.columns)):
                    return
        raise InputError(f"{path}: found no header row with {expected}")

    def read(self, numbers: list[str], texts: list[str]) -> dict[str, NDArray]:
        """Those of the columns that exist, without empty rows. An empty number is NaN.

        Of two columns with one name, such as OpenFace's x_0 and X_0, the first counts.
        """
        where = {self.columns.index(name): name for name in numbers + texts if name in self.columns}
        try:
            table = pd.read_csv(
                self.path,
                sep=self._separator,
                header=None,
                names=range(len(self.columns)),
                index_col=False,
                skiprows=self._above + 1,
                usecols=list(where),
                dtype={index: object for index, name in where.items() if name in texts},
                skipinitialspace=True,
                skip_blank_lines=False,
                encoding_errors="replace",
                low_memory=False,
            )
        except (csv.Error, ValueError) as error:
            raise InputError(f"{self.path}: not a readable table ({error})") from None
        columns = {
            name: table[index].to_numpy() if name in texts else self._numbers(table[index], name)
            for index, name in where.items()
        }
        filled = ~np.all([pd.isna(column) for column in columns.values()], 0)
        if not filled.any():
            raise InputError(f"{self.path}: the table has no rows")
        return {name: column[filled] for name, column in columns.items()}

    def _numbers(self, cells: pd.Series, name: str) -> NDArray[np.float64]:
        if pd.api.types.is_numeric_dtype(cells):
            return cells.to_numpy(float)
        texts = cells.fillna("").astype(str).str.strip()
        # Where commas separate the cells, one inside a number may stand for thousands.
        plain = texts if self._separator == "," else texts.str.replace(",", ".")
        numbers = pd.to_numeric(plain, errors="coerce")
        if len(wrong := np.flatnonzero(numbers.isna() & (texts != ""))):
            raise InputError(
                f"{self.path}, row {wrong[0] + self._above + 2}:"
                f" {name} is {texts[wrong[0]]!r}, which is not a number like 1234.5"
            )
        return numbers.to_numpy(float)
