"""What ``aupt.predict`` returns."""

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, field
from typing import TYPE_CHECKING

import numpy as np
import pandas as pd
from numpy.typing import NDArray

from aupt.facs import Estimate
from aupt.formats.results import events_table, frames_table
from aupt.pipeline.trace import Trace

if TYPE_CHECKING:
    from matplotlib.figure import Figure


@dataclass(frozen=True)
class Result:
    """One clip's tables. The columns are those of ``frames.csv`` and ``events.csv``."""

    name: str
    aus: tuple[str, ...]
    frames: pd.DataFrame = field(repr=False)
    events: pd.DataFrame = field(repr=False)
    unchecked: tuple[str, ...] = ()
    """Those of the AUs that have not been checked on real people."""
    baselines: tuple[str, ...] = ()
    """For each face, where its resting shape came from."""
    portraits: tuple[NDArray[np.uint8] | None, ...] = field(default=(), repr=False)
    """For each face, a picture of who was followed."""

    @staticmethod
    def of(
        name: str,
        faces: Sequence[tuple[Trace, Mapping[str, Estimate]]],
        unchecked: Sequence[str] = (),
        baselines: Sequence[str] = (),
    ) -> "Result":
        frames, events = [], []
        for face, (trace, estimates) in enumerate(faces):
            frames.append(
                frames_table(face, trace.time_s, trace.tracked, trace.placement, estimates)
            )
            events.append(events_table(face, trace.time_s, estimates))
        aus = tuple(faces[0][1])
        return Result(
            name,
            aus,
            pd.concat(frames).sort_values(["frame", "face"], ignore_index=True),
            pd.concat(events, ignore_index=True),
            tuple(au for au in aus if au in unchecked),
            tuple(baselines),
            tuple(trace.portrait for trace, _ in faces),
        )

    def plot(self) -> "Figure":
        """The timeline: each AU's score, with its events coloured by phase."""
        from aupt.report.timeline import plot_timeline  # Importing Matplotlib takes a while.

        return plot_timeline(self.name, self.frames, self.aus, self.unchecked, self.portraits)
