"""How long work tells its caller about itself."""

from collections.abc import Callable, Iterator
from contextlib import contextmanager

Advance = Callable[[float], None]


class Progress:
    """Says nothing. The command line's subclass draws bars."""

    @contextmanager
    def task(self, description: str, total: int | None) -> Iterator[Advance]:
        """Work of ``total`` steps. The block calls what it is given with the steps it has done."""
        yield lambda steps: None

    def note(self, message: str) -> None:
        """Something that the user should know, though nothing failed."""


SILENT = Progress()
