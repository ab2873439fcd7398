"""What a coder wrote about one clip."""

from collections.abc import Iterator
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs.levels import Level
from aupt.facs.phases import Phase, Phases


@dataclass(frozen=True, slots=True)
class Segment:
    """One AU in one phase from frame ``start`` to frame ``end``, both included."""

    au: str
    phase: Phase
    start: int
    end: int
    level: Level = Level.UNGRADED


@dataclass(frozen=True, slots=True)
class Coding:
    """The labels of a clip of ``length`` frames.

    The ``aus`` are neutral outside their segments; any other AU is unknown throughout. Where
    segments overlap, an unknown one prevails.
    """

    length: int
    aus: tuple[str, ...]
    segments: tuple[Segment, ...]

    def phases(self, au: str) -> Phases:
        phases = np.full(self.length, Phase.NEUTRAL if au in self.aus else Phase.UNKNOWN, np.int8)
        for frames, segment in self._layers(au):
            phases[frames] = segment.phase
        return phases

    def levels(self, au: str) -> NDArray[np.int8]:
        """A ``Level`` per frame."""
        levels = np.zeros(self.length, np.int8)
        for frames, segment in self._layers(au):
            levels[frames] = segment.level
        return levels

    def _layers(self, au: str) -> Iterator[tuple[slice, Segment]]:
        own = [segment for segment in self.segments if segment.au == au and au in self.aus]
        for segment in sorted(own, key=lambda segment: segment.phase == Phase.UNKNOWN):
            yield slice(segment.start, segment.end + 1), segment
