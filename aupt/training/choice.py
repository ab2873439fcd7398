"""Choosing among versions of a detector, from their hits and errors on each person.

*Counts* are true positives, false positives and false negatives, along the last axis.
"""

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Phase, Phases
from aupt.training.selection import Mask

Counts = NDArray[np.int64]

_LEAST_GAIN = 0.07
"""Is divided by the number of people, as with few of them the standard error is itself unsure."""


def count_by_person(truth: Phases, found: Mask, person: NDArray[np.int64]) -> Counts:
    """Return the counts (people, 3) of rows, given the number of each row's person."""
    kinds = (found & (truth > 0), found & (truth == Phase.NEUTRAL), ~found & (truth > 0))
    return np.stack([np.bincount(person[rows], minlength=person.max() + 1) for rows in kinds], 1)


def f1(counts: Counts) -> NDArray[np.float64]:
    """Return the F1 of counts (..., 3). It is 0 without a hit."""
    hits = counts[..., 0]
    return 2 * hits / (hits + counts.sum(-1)).clip(1)


def choose(counts: Counts) -> int:
    """Return the index of the version that the counts (versions, people, 3) warrant.

    Versions come in order, from the smallest change to the largest. One replaces the choice so far
    only if it raises the F1 by more than the gain's standard error over people, by the jackknife.
    """
    if not counts.shape[1] > 1:
        return 0
    totals, chosen = counts.sum(1), 0
    on_all, without_one = f1(totals), f1(totals[:, None] - counts)
    for version in range(1, len(counts)):
        gains = without_one[version] - without_one[chosen]
        error = np.sqrt((len(gains) - 1) * gains.var())
        if on_all[version] - on_all[chosen] > error + _LEAST_GAIN / len(gains):
            chosen = version
    return chosen


def left_out_f1(counts: Counts) -> float:
    """Return the F1 when each person gets the version that is chosen on all the others."""
    people = range(counts.shape[1])
    return float(f1(sum(counts[choose(np.delete(counts, p, 1)), p] for p in people)))
