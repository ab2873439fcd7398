"""What a detector says about one AU in one clip."""

from dataclasses import dataclass, replace
from functools import cached_property

import numpy as np
from numpy.typing import NDArray

from aupt.facs.events import Event
from aupt.facs.phases import Phase, Phases


@dataclass(frozen=True)
class Estimate:
    """One AU's scores, intensities and events in one clip.

    Arrays have a row per frame, and hold NaN where the face was not observed.
    """

    score: NDArray[np.float64]
    """(T,) the probability that the AU is active."""
    events: tuple[Event, ...]
    """In order, each with an apex. An event can span a short stretch that was not observed."""
    intensity: NDArray[np.float64]
    """(T,) from 0 to 1: how strong the AU is, if it is active."""
    level_scores: NDArray[np.float64] | None = None
    """(T, levels) how well each level fits, if the detector knows levels."""
    asymmetry: NDArray[np.float64] | None = None
    """(T,) from -1 (only the person's right) to 1 (only their left), and 0 outside events.

    It is None if the AU has no sides, or the detector does not know them.
    """
    coded: NDArray[np.bool_] | None = None
    """(T,) for an AU that only a person coded, and that so has no score: where they coded it."""

    @property
    def observed(self) -> NDArray[np.bool_]:
        """(T,) whether each frame has a score or, for an AU without scores, was coded."""
        return ~np.isnan(self.score) if self.coded is None else self.coded

    @cached_property
    def phases(self) -> Phases:
        """(T,) the ``Phase`` that the events give each frame; unknown where it was not observed."""
        phases = np.zeros(len(self.score), np.int8)
        for event in self.events:
            for phase, first, last in event.spans():
                phases[first : last + 1] = phase
        phases[~self.observed] = Phase.UNKNOWN
        return phases

    def as_unobserved(self) -> "Estimate":
        """Return an estimate of the same frames that says nothing of any of them."""
        unknown = np.full_like(self.score, np.nan)
        asymmetry = None if self.asymmetry is None else unknown
        return replace(self, score=unknown, events=(), intensity=unknown, asymmetry=asymmetry)
