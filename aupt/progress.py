"""Progress bars and notes for long jobs."""

import logging
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from functools import partial

Advance = Callable[[float], None]
"""Is called with the number of steps that have just been done."""

_log = logging.getLogger("aupt")


class Progress:
    """Receives the news of a job and prints none of it. Notes go to the logger ``aupt``."""

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Advance]:
        """Begin a task of ``total`` steps, or of unknown length."""
        yield lambda steps: None

    def note(self, message: str) -> None:
        """Tell the user something that they should know, though nothing failed."""
        _log.info(message)

    def conclude(self, message: str) -> None:
        """Say how the job ended."""
        _log.info(message)


class TerminalProgress(Progress):
    """Prints each note once on standard error, and draws bars if that is a terminal."""

    def __init__(self) -> None:
        from rich.console import Console

        self._console = Console(stderr=True, markup=False, highlight=False, emoji=False)
        self._printed: set[str] = set()

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Advance]:
        from rich import progress

        with progress.Progress(
            *progress.Progress.get_default_columns(),
            progress.TimeElapsedColumn(),
            console=self._console,
            transient=True,
            disable=not (self._console.is_terminal or self._console.is_jupyter),
        ) as bar:
            yield partial(bar.advance, bar.add_task(description, total=total))

    def note(self, message: str) -> None:
        if message not in self._printed:
            self._printed.add(message)
            self._console.print(message, soft_wrap=True)

    def conclude(self, message: str) -> None:
        print(message)


SILENT = Progress()


def as_progress(progress: bool | Progress) -> Progress:
    """Turn the ``progress`` argument of a public function into a ``Progress``."""
    if isinstance(progress, Progress):
        return progress
    return TerminalProgress() if progress else SILENT
