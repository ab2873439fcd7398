"""What another program measured in each frame of a video."""

from collections.abc import Mapping
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Times

MAX_FRAMES = 5_000_000

Values = NDArray[np.float64]


@dataclass(frozen=True)
class Signal:
    """One AU of one face. NaN where the face was not found."""

    values: Values
    """From 0 to 1."""
    is_intensity: bool = False
    """Whether the values are grades, with 0.2 for FACS's A, rather than probabilities."""


@dataclass(frozen=True)
class ScoredFace:
    signals: Mapping[str, Signal]
    boxes: Values
    """(T, 3) the face's x, y and size."""


@dataclass(frozen=True)
class Scores:
    time_s: Times
    faces: Mapping[int, ScoredFace]
    notes: tuple[str, ...] = ()


def frame_numbers(cells: Values) -> NDArray[np.int64]:
    if not ((cells >= 0) & (cells <= MAX_FRAMES) & (cells == cells.round())).all():
        raise ValueError(f"each row needs a whole frame number from 0 to {MAX_FRAMES}")
    return cells.astype(np.int64)


def by_frame(values: Values, frames: NDArray[np.int64], length: int) -> Values:
    """A row for each of ``length`` frames, with NaN in those that have no value."""
    ordered = np.sort(frames)
    if len(twice := ordered[1:][np.diff(ordered) == 0]):
        raise ValueError(
            f"a face has two rows for frame {twice[0]}; keep each video in its own file"
        )
    spread = np.full((length, *values.shape[1:]), np.nan)
    spread[frames] = values
    return spread
