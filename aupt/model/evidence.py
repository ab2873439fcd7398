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
