"""How long work tells its caller about itself."""

from collections.abc import Callable, Iterable, Iterator
from contextlib import contextmanager
from typing import TYPE_CHECKING

from aupt.errors import InputError

if TYPE_CHECKING:
    from aupt.face import Track
    from aupt.video import Video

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


def paced(
    stretches: Iterable[tuple["Track", ...]], video: "Video", advance: Advance
) -> Iterator[tuple["Track", ...]]:
    """A video's stretches, advancing by one in all, however wrong the header's frame count is."""
    left = 1.0
    try:
        expected = video.expected_frames()
        for tracks in stretches:
            advance(step := min(len(tracks[0]) / expected, left) if expected else 0)
            left -= step
            yield tracks
    except InputError:
        advance(left)
        raise
    advance(left)
