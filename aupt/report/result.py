"""What ``aupt.predict`` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.facs import Estimate, Times
from aupt.formats.results.tables import events_table, frames_table

if TYPE_CHECKING:
    from matplotlib.figure import Figure

    from aupt.pipeline.trajectory import Trajectory


@dataclass(frozen=True)
class FaceResult:
    """What was found of one face, frame by frame."""

    tracked: NDArray[np.bool_]
    placement: NDArray[np.floating]
    estimates: Mapping[str, Estimate]
    portrait: NDArray[np.uint8] | None = None
    baseline: str | None = None

    @staticmethod
    def of(
        trajectory: "Trajectory", estimates: Mapping[str, Estimate], baseline: str
    ) -> "FaceResult":
        tracked, placement = trajectory.tracked, trajectory.placement
        return FaceResult(tracked, placement, estimates, trajectory.portrait, baseline)


@dataclass  # Not frozen, as Lightning rebuilds what `predict_step` returns.
class Result:
    """One video's AU events, as ``aupt.predict`` and ``aupt.segment`` return them.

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

    @staticmethod
    def of(
        name: str,
        time_s: Times,
        faces: Mapping[int, FaceResult],
        unchecked: Sequence[str] = (),
        notes: Sequence[str] = (),
    ) -> "Result":
        """Build the tables from each face's estimates."""
        frames, events = [], []
        for number, face in faces.items():
            frames.append(
                frames_table(number, time_s, face.tracked, face.placement, face.estimates)
            )
            events.append(events_table(number, time_s, face.estimates))
        aus = tuple(face.estimates)
        return Result(
            name,
            aus,
            pd.concat(frames).sort_values(["frame", "face"], ignore_index=True),
            pd.concat(events, ignore_index=True),
            tuple(au for au in aus if au in unchecked),
            tuple(face.baseline for face in faces.values() if face.baseline),
            tuple(face.portrait for face in faces.values()),
            tuple(notes),
        )

    def plot(self) -> "Figure":
        """Draw the timeline: each AU's score, with its events coloured by phase."""
        from aupt.report.timeline import plot_timeline  # Importing Matplotlib takes a while.

        return plot_timeline(self.name, self.frames, self.aus, self.unchecked, self.portraits)
