"""How strong an AU is: FACS's five grades, and the three levels of Reilly Delannoy and McDonald."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Level(IntEnum):
    """An AU's coded intensity. A to E have the values 1 to 5, as in the databases."""

    UNGRADED = 0
    A = 1
    B = 2
    C = 3
    D = 4
    E = 5
    LOW = 6
    MEDIUM = 7
    HIGH = 8


SCALES = {3: ("low", "medium", "high"), 5: ("A", "B", "C", "D", "E")}
"""The names of the levels, weakest first, by how many there are."""

_PLACES = {
    3: (-1, -1 / 3, 1 / 3, 1, 5 / 3, 7 / 3, 0, 1, 2),
    5: (-1, 0, 1, 2, 3, 4, -1, -1, -1),
}
_SPELLINGS = {"": Level.UNGRADED} | {level.name: level for level in Level if level}
_SPELLINGS |= {f"{n}{zero}": Level(n) for n in range(6) for zero in ("", ".0", ",0")}


def parse_level(text: str) -> Level:
    """Parse a level: A-E, 1-5, or low, medium or high. An empty text or 0 means ungraded.

    Raises:
        ValueError: For any other text.
    """
    try:
        return _SPELLINGS[text.strip().upper()]
    except KeyError:
        raise ValueError(f"{text!r} is not a level; write A-E, 1-5 or low, medium, high") from None


def to_scale(levels: NDArray[np.int8], steps: int) -> NDArray[np.int64]:
    """Convert ``Level`` values to indices into ``SCALES[steps]``, or -1 where they have none.

    >>> to_scale(np.array([Level.A, Level.C, Level.HIGH, Level.UNGRADED]), 3).tolist()
    [0, 1, 2, -1]
    """
    return place_on_scale(levels, steps).round().astype(np.int64)


def place_on_scale(levels: NDArray[np.int8], steps: int) -> NDArray[np.float64]:
    """Convert ``Level`` values to fractional indices into ``SCALES[steps]``, or -1 for none.

    On the scale of three, A and B both round to "low", but A lies below it and B above.
    """
    return np.array(_PLACES[steps], np.float64)[levels]
