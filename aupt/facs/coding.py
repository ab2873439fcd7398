"""The labels of one clip: which AU is in which phase, at which level, and when."""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass, replace

import numpy as np
from numpy.typing import NDArray

from aupt.facs.levels import Level
from aupt.facs.phases import Phase, Phases
from aupt.facs.units import split_target

EVERY_AU = "*"
"""In a segment, stands for all AUs: for a stretch that was not coded at all."""

# Where the AUs of a combination differ, the phase that comes first here is the combination's.
_PRECEDENCE = (Phase.NEUTRAL, Phase.UNKNOWN, Phase.ACTIVE, Phase.ONSET, Phase.OFFSET, Phase.APEX)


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
    """The labels of a clip of ``length`` frames, as segments. An unknown segment overrides others.

    >>> coding = Coding(5, (Segment("AU12", Phase.APEX, 1, 2),))
    >>> coding.phases("AU12").tolist()
    [0, 2, 2, 0, 0]
    """

    length: int
    segments: tuple[Segment, ...]
    coded: frozenset[str] | None = None
    """The AUs that the coder looked for, which are neutral outside their segments; any other is
    unknown throughout. None means that the coder looked for all."""

    @property
    def aus(self) -> set[str]:
        """The AUs that were coded or, if that is not recorded, those that have a segment."""
        if self.coded is not None:
            return set(self.coded)
        return {segment.au for segment in self.segments} - {EVERY_AU}

    def only(self, aus: Iterable[str]) -> "Coding":
        """A copy in which every AU but ``aus`` is unknown."""
        kept = frozenset(aus)
        return replace(self, coded=kept if self.coded is None else kept & self.coded)

    def within(self, start: int, end: int) -> "Coding":
        """A copy in which the frames before ``start`` and after ``end`` are unknown."""
        outside = [(0, start - 1), (end + 1, self.length - 1)]
        unknown = [Segment(EVERY_AU, Phase.UNKNOWN, a, b) for a, b in outside if a <= b]
        return replace(self, segments=(*self.segments, *unknown))

    def phases(self, target: str) -> Phases:
        """(length,) the ``Phase`` of an AU in each frame.

        A combination such as AU1+2 is active where all of its AUs are.
        """
        parts = np.full((len(aus := self._parts(target)), self.length), Phase.NEUTRAL, np.int8)
        for part, au in zip(parts, aus, strict=True):
            for frames, segment in self._layers(au):
                part[frames] = segment.phase
        if len(parts) == 1:
            return parts[0]
        held = [(parts == phase).any(0) for phase in _PRECEDENCE]
        return np.select(held, _PRECEDENCE).astype(np.int8)

    def levels(self, target: str) -> NDArray[np.int8]:
        """(length,) the ``Level`` of an AU in each frame. A combination has its weakest AU's."""
        parts = np.zeros((len(aus := self._parts(target)), self.length), np.int8)
        for part, au in zip(parts, aus, strict=True):
            for frames, segment in self._layers(au):
                part[frames] = segment.level
        return parts.min(0)

    def _parts(self, target: str) -> list[str]:
        """A combination that was coded as one has segments of its own."""
        return [target] if target in (self.coded or ()) else split_target(target)

    def _layers(self, au: str) -> Iterator[tuple[slice, Segment]]:
        # An AU that shows on one side only, as AU12L does, is still that AU.
        sided = [s for s in self.segments if s.au != au == s.au.rstrip("LRTB")]
        # An unknown side leaves the AU unknown, unless the AU was looked for in its own right.
        own = [s for s in sided if s.phase > Phase.NEUTRAL or self.coded is None]
        own += [segment for segment in self.segments if segment.au in (au, EVERY_AU)]
        if self.coded is not None and au not in self.coded:
            own = [Segment(au, Phase.UNKNOWN, 0, self.length - 1)]
        for segment in sorted(own, key=lambda segment: segment.phase == Phase.UNKNOWN):
            yield slice(segment.start, segment.end + 1), segment
