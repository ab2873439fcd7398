"""The state of one AU in one frame."""

from enum import IntEnum

import numpy as np
from numpy.typing import NDArray


class Phase(IntEnum):
    """The temporal phase of an AU. It is active where the value is above 0.

    The first four are the states of the hidden Markov model.
    """

    NEUTRAL = 0
    ONSET = 1
    APEX = 2
    OFFSET = 3
    ACTIVE = 4
    """Active, with the phase not coded."""
    UNKNOWN = -1
    """Not coded, or not observed."""


Phases = NDArray[np.int8]
"""A ``Phase`` per frame."""


def runs(values: NDArray[np.generic]) -> list[tuple[int, int]]:
    """Run-length encode a 1-D array: the first and last index of each run of equal values.

    >>> runs(np.array([0, 0, 1, 2, 2]))
    [(0, 1), (2, 2), (3, 4)]
    """
    if not len(values):
        return []
    changes = np.flatnonzero(values[1:] != values[:-1]).tolist()
    return list(zip([0, *(i + 1 for i in changes)], [*changes, len(values) - 1], strict=True))


def true_runs(mask: NDArray[np.bool_]) -> list[tuple[int, int]]:
    """Return the first and last index of each run of true values.

    >>> true_runs(np.array([True, False, True, True]))
    [(0, 0), (2, 3)]
    """
    return [(first, last) for first, last in runs(mask) if mask[first]]
