"""The AU scores that another program, such as OpenFace, gave each frame of a video."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Times

MAX_FRAMES = 5_000_000

Values = NDArray[np.float64]


@dataclass(frozen=True)
class AUSignal:
    """The scores of one AU of one face over time."""

    values: Values
    """(T,) from 0 to 1, and NaN where the face was not found."""
    is_intensity: bool = False
    """Whether the values are intensities, with 0.2 for FACS's A, rather than probabilities."""


@dataclass(frozen=True)
class FaceScores:
    """One person's AU scores, and where their face was."""

    signals: Mapping[str, AUSignal]
    """By AU."""
    boxes: Values
    """(T, 3) the centre's x and y and the face's size in pixels, or NaN where not known."""
    typical_x: float | None = None
    """Orders the faces of a file from left to right, in any unit. None if it has no positions."""


@dataclass(frozen=True)
class ImportedScores:
    """All that was read from one file of scores."""

    time_s: Times
    faces: Mapping[int, FaceScores]
    """By number. There is at least one, even if it was never found."""
    notes: tuple[str, ...] = ()
    """What the user should know about the file. Each follows the file's name in a message."""


def frame_numbers(cells: Values) -> NDArray[np.int64]:
    """Convert a table's frame column to integers.

    Raises:
        ValueError: If a cell is empty, negative, a fraction or above ``MAX_FRAMES``.
    """
    if not ((cells >= 0) & (cells <= MAX_FRAMES) & (cells == cells.round())).all():
        raise ValueError(f"each row needs a whole frame number from 0 to {MAX_FRAMES}")
    return cells.astype(np.int64)


def check_distinct(frames: NDArray[np.int64]) -> None:
    """Raise ``ValueError`` if a frame occurs twice among the rows of one face."""
    ordered = np.sort(frames, kind="stable")  # The quickest for rows that are in order already.
    if len(twice := ordered[1:][np.diff(ordered) == 0]):
        raise ValueError(
            f"a face has two rows for frame {twice[0]}; keep each video in its own file"
        )


def by_frame(values: Values, frames: NDArray[np.int64], length: int) -> Values:
    """Spread one face's rows over all frames of a video.

    Args:
        values: (N, ...) the rows.
        frames: (N,) the frame of each row.
        length: The number of frames in the video.

    Returns:
        (length, ...) with NaN in the frames that have no row.

    Raises:
        ValueError: If two rows are for the same frame.
    """
    check_distinct(frames)
    spread = np.full((length, *values.shape[1:]), np.nan)
    spread[frames] = values
    return spread
