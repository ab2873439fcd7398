"""Building a ``Coding`` from labels that come frame by frame."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aupt.facs import Coding, Level, Phase, Segment, parse_level, runs

Frames = int | slice | NDArray[np.int64]

_PHASES = {phase.name.lower(): phase for phase in Phase} | {"none": Phase.NEUTRAL}


class CodingBuilder:
    """A phase and a level for each AU in each frame, to be filled in and turned into a ``Coding``.

    Args:
        length: The number of frames.
        aus: The AUs that were coded. Any other AU is unknown in the result.
        fill: The phase of the frames that are never painted.
    """

    def __init__(self, length: int, aus: Iterable[str], fill: Phase) -> None:
        self.length = length
        self.phases = {au: np.full(length, fill, np.int8) for au in aus}
        self.levels = {au: np.zeros(length, np.int8) for au in self.phases}

    def paint(self, au: str, frames: Frames, phase: ArrayLike, level: ArrayLike = 0) -> None:
        """Set an AU's phase and level in ``frames``, each to one value or to a value per frame."""
        self.phases[au][frames], self.levels[au][frames] = phase, level

    def coding(self) -> Coding:
        """The labels as a ``Coding``, with a segment for each run of one phase and level."""
        segments = []
        for au, phases in self.phases.items():
            levels = self.levels[au] * (phases > Phase.NEUTRAL)
            segments += [
                Segment(au, Phase(phases[first]), first, last, Level(levels[first]))
                for first, last in runs(phases * len(Level) + levels)
                if phases[first] != Phase.NEUTRAL
            ]
        return Coding(self.length, tuple(segments), frozenset(self.phases))


def parse_state(text: str) -> tuple[Phase, Level]:
    """Parse a label that holds a phase, a level or both. A level alone means active, and 0 neutral.

    Raises:
        ValueError: If the text is empty, names two phases, or has a word that is neither.

    >>> parse_state("Apex (high)") == (Phase.APEX, Level.HIGH)
    True
    """
    words = re.findall(r"[^\W\d]+|[\d+-][\d.,]*(?<!,)", text.casefold())
    phases = [_PHASES[word] for word in words if word in _PHASES]
    if not words or len(phases) > 1:
        raise ValueError(f"{text!r} is not one phase or level")
    level = parse_level(" ".join(word for word in words if word not in _PHASES))
    return phases[0] if phases else Phase.ACTIVE if level else Phase.NEUTRAL, level
