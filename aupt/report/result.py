"""What ``aupt.predict`` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field, replace
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.facs import Estimate, Times
from aupt.facs.parts import needs_time
from aupt.formats.results.tables import events_table, frames_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aupt.pipeline.trajectory import Trajectory

_NO_EVENTS = events_table(0, np.zeros(1), {})


@dataclass(frozen=True)
class FaceResult:
    """What was found of one face, frame by frame."""

    tracked: NDArray[np.bool_]
    placement: NDArray[np.floating]
    estimates: Mapping[str, Estimate]
    portrait: NDArray[np.uint8] | None = None
    baseline: str | None = None
    left_out: str = ""
    """How much was not observed and why, in one line."""

    @staticmethod
    def of(
        trajectory: "Trajectory",
        estimates: Mapping[str, Estimate],
        baseline: str,
        left_out: str = "",
    ) -> "FaceResult":
        tracked, placement = trajectory.tracked, trajectory.placement
        return FaceResult(tracked, placement, estimates, trajectory.portrait, baseline, left_out)

    def as_still(self) -> "FaceResult":
        """Return what a photograph can show of this face, which has a single frame."""
        estimates = {
            au: estimate.as_unobserved() if needs_time(au) else estimate
            for au, estimate in self.estimates.items()
        }
        return replace(self, estimates=estimates)


@dataclass  # Not frozen, as Lightning rebuilds what `predict_step` returns.
class Result:
    """One video's AU events, as ``aupt.predict`` and ``aupt.segment`` return them.

    A photograph's result has one frame, with empty phases, and no events.

    Example:
        >>> import aupt
        >>> result = aupt.predict(aupt.DEMO_CLIP, aus=[12])
        >>> len(result.frames), len(result.events)
        (200, 2)
    """

    name: str
    aus: tuple[str, ...]
    frames: pd.DataFrame = field(repr=False)
    """A row per frame and face, with the columns of ``frames.csv``."""
    events: pd.DataFrame = field(repr=False)
    """A row per event, with the columns of ``events.csv``."""
    unchecked: tuple[str, ...] = ()
    """Those of the AUs that have not been checked on real people."""
    baselines: tuple[str, ...] = ()
    """For each face, where its resting shape came from."""
    portraits: tuple[NDArray[np.uint8] | None, ...] = field(default=(), repr=False)
    """For each face, a picture of who was followed."""
    notes: tuple[str, ...] = ()
    """What the user should know, such as that other faces were seen."""
    is_photo: bool = False
    left_out: tuple[str, ...] = field(default=(), repr=False)
    """For each face, the one of the notes that says what was not observed, if any."""

    @staticmethod
    def of(
        name: str,
        time_s: Times,
        faces: Mapping[int, FaceResult],
        unchecked: Sequence[str] = (),
        notes: Sequence[str] = (),
        is_photo: bool = False,
    ) -> "Result":
        """Build the tables from each face's estimates."""
        frames, events = [], []
        for number, face in faces.items():
            frames.append(
                frames_table(
                    number, time_s, face.tracked, face.placement, face.estimates, not is_photo
                )
            )
            events.append(_NO_EVENTS if is_photo else events_table(number, time_s, face.estimates))
        aus, left_out = tuple(face.estimates), {n: face.left_out for n, face in faces.items()}
        whose = "face {}: " if len(faces) > 1 else ""
        return Result(
            name,
            aus,
            _interleaved(frames),
            pd.concat(events, ignore_index=True),
            tuple(au for au in aus if au in unchecked),
            tuple(face.baseline for face in faces.values() if face.baseline),
            tuple(face.portrait for face in faces.values()),
            (*(whose.format(n) + line for n, line in left_out.items() if line), *notes),
            is_photo,
            tuple(left_out.values()),
        )

    @staticmethod
    def of_photo(
        name: str,
        faces: Mapping[int, FaceResult],
        unchecked: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> "Result":
        """Build the tables of a photograph, in which an AU is active if its score is high."""
        stills = {number: face.as_still() for number, face in faces.items()}
        return Result.of(name, np.zeros(1), stills, unchecked, notes, is_photo=True)

    def plot(self) -> "Figure":
        """Draw the timeline: each AU's score, with its events coloured by phase.

        A photograph gets a bar for each AU's score instead.
        """
        # Importing Matplotlib takes a while.
        from aupt.report.bars import plot_bars
        from aupt.report.timeline import plot_timeline

        if self.is_photo:
            return plot_bars(self.name, self.frames, self.aus, self.unchecked)
        return plot_timeline(
            self.name, self.frames, self.aus, self.unchecked, self.portraits, self.left_out
        )


def _interleaved(tables: Sequence[pd.DataFrame]) -> pd.DataFrame:
    """Join the faces' tables of frames, ordered by frame and then by face."""
    if len(tables) == 1:
        return tables[0]
    return pd.concat(tables).sort_values(["frame", "face"], ignore_index=True)
