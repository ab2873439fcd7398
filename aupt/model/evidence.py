"""What one detector says of each frame, before that is grouped into events."""

from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Phases


@dataclass(frozen=True)
class Evidence:
    """Arrays have a row per frame. Where the face was not observed they hold NaN, or neutral."""

    log_odds: NDArray[np.float64]
    phases: Phases
    movement: NDArray[np.float64]
    """(T,) linear in the displacement: 0 at rest, and about 1 at the AU's extreme."""
    intensity: NDArray[np.float64]
    level_scores: NDArray[np.float64] | None
    side_difference: NDArray[np.float64] | None

    def within(self, observed: NDArray[np.bool_]) -> "Evidence":
        """Return a copy that says nothing of the frames in which ``observed`` (T,) is false."""

        def masked(values: NDArray[np.float64]) -> NDArray[np.float64]:
            return np.where(observed, values.T, np.nan).T

        return Evidence(
            masked(self.log_odds),
            self.phases * observed,
            masked(self.movement),
            masked(self.intensity),
            None if self.level_scores is None else masked(self.level_scores),
            None if self.side_difference is None else masked(self.side_difference),
        )
