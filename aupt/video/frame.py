"""A decoded frame, and the interface of a video."""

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
    """Frames to read, as ``open_video`` returns them. Reading bad data raises ``InputError``."""

    @property
    def path(self) -> Path:
        """The file or folder, for names and messages."""

    def __iter__(self) -> Iterator[Frame]:
        """The frames in the order in which they are shown, from the start each time."""

    def timestamps(self) -> NDArray[np.float64]:
        """Every frame's ``time_s``, with shape (T,), without the cost of making its image."""

    def expected_frames(self) -> int | None:
        """A quick estimate of the number of frames for progress bars, or None. It can be wrong."""

    def signature(self, content: bool = False) -> str:
        """Text that changes when the frames do, for telling whether a stored result is stale.

        Args:
            content: Hash the bytes, which is slower but survives copying. Otherwise it rests on
                file sizes and modification times.
        """
