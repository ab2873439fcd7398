"""One decoded picture, and what gives a sequence of them."""

from collections.abc import Iterator
from dataclasses import dataclass
from pathlib import Path
from typing import Protocol

import numpy as np
from numpy.typing import NDArray


@dataclass(frozen=True, slots=True)
class Frame:
    """A picture as a player shows it: upright, with square pixels."""

    time_s: float
    """Seconds since the first frame."""
    image: NDArray[np.uint8]
    """(H, W, 3) RGB."""
    damaged: bool = False
    """If so the image is black, since nothing may be measured on what a decoder made up."""


class Video(Protocol):
    """Frames in the order shown. Reading raises ``InputError`` where the data is unusable."""

    @property
    def path(self) -> Path: ...

    def __iter__(self) -> Iterator[Frame]: ...

    def timestamps(self) -> NDArray[np.float64]:
        """Every frame's ``time_s``, without the cost of making its image."""

    def expected_frames(self) -> int | None:
        """A quick estimate for progress bars. Headers can be wrong."""

    def signature(self, content: bool = False) -> str:
        """Text that changes when the frames do, from sizes and dates or from the content."""
