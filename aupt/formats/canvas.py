"""Labels that come frame by frame, on their way to a ``Coding``."""

import re
from collections.abc import Iterable

import numpy as np
from numpy.typing import ArrayLike, NDArray

from aupt.facs import Coding, Level, Phase, Segment, parse_level, runs

Frames = int | slice | NDArray[np.int64]

_PHASES = {phase.name.lower(): phase for phase in Phase} | {"none": Phase.NEUTRAL}


class Canvas:
    """A phase and a level for each of ``aus`` in each frame. Any other AU is not coded."""

    def __init__(self, length: int, aus: Iterable[str], fill: Phase) -> None:
        self.length = length
        self.phases = {au: np.full(length, fill, np.int8) for au in aus}
        self.levels = {au: np.zeros(length, np.int8) for au in self.phases}

    def paint(self, au: str, frames: Frames, phase: ArrayLike, level: ArrayLike = 0) -> None:
        self.phases[au][frames], self.levels[au][frames] = phase, level

    def coding(self) -> Coding:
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
    """A phase, a level or both. A level alone means active, and 0 neutral.

    >>> parse_state("Apex (high)") == (Phase.APEX, Level.HIGH)
    True
    """
    words = re.findall(r"[^\W\d]+|[\d+-][\d.,]*(?<!,)", text.casefold())
    phases = [_PHASES[word] for word in words if word in _PHASES]
    if not words or len(phases) > 1:
        raise ValueError(f"{text!r} is not one phase or level")
    level = parse_level(" ".join(word for word in words if word not in _PHASES))
    return phases[0] if phases else Phase.ACTIVE if level else Phase.NEUTRAL, level
