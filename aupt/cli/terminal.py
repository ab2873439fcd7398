"""Progress bars and tables in the terminal."""

from collections.abc import Iterator
from contextlib import contextmanager
from functools import partial

import pandas as pd
from rich import progress as bars
from rich.console import Console

from aupt.pipeline.progress import Advance, Progress


class Terminal(Progress):
    """Writes to standard error, and draws bars only where that is a terminal."""

    def __init__(self) -> None:
        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._said: set[str] = set()

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Advance]:
        with bars.Progress(
            *bars.Progress.get_default_columns(),
            bars.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not self._console.is_terminal,
        ) as bar:
            yield partial(bar.advance, bar.add_task(description, total=total))

    def note(self, message: str) -> None:
        if message not in self._said:
            self._said.add(message)
            self._console.print(message, soft_wrap=True)


def print_table(table: pd.DataFrame, digits: int = 2) -> None:
    print(table.to_string(index=False, na_rep="", float_format=f"{{:.{digits}f}}".format))
