"""Pairing predicted events with labelled ones."""

from bisect import bisect_left, bisect_right
from collections.abc import Sequence
from dataclasses import dataclass

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event

MIN_OVERLAP = 0.3


@dataclass(frozen=True)
class Matching:
    """The result of ``match_events``."""

    pairs: list[tuple[Event, Event]]
    """Each labelled event with the predicted one that matches it, in order."""
    missed: int
    """How many labelled events have no match."""
    false: int
    """How many predicted events have no match."""


def match_events(
    labelled: Sequence[Event], predicted: Sequence[Event], known: NDArray[np.bool_]
) -> Matching:
    """Match events one to one, where their intersection over union is 0.3 or more.

    The best overlaps are matched first.

    Args:
        labelled: The true events of one AU in one clip, in order and without overlaps.
        predicted: The predicted events, likewise.
        known: (T,) whether each frame is coded. Only these count towards an overlap, and an
            unmatched prediction that lies mostly in the others is no false positive.

    Returns:
        The matched pairs, and the numbers of events left over on each side.
    """
    before = np.append(0, known.cumsum()).tolist()

    def size(start: int, end: int) -> int:
        return before[end + 1] - before[start]

    candidates = []
    for i, truth in enumerate(labelled):
        first = bisect_left(predicted, truth.start, key=lambda event: event.end)
        for j in range(first, bisect_right(predicted, truth.end, key=lambda event: event.start)):
            guess = predicted[j]
            shared = size(max(truth.start, guess.start), min(truth.end, guess.end))
            union = size(min(truth.start, guess.start), max(truth.end, guess.end))
            if shared and shared / union >= MIN_OVERLAP:
                candidates.append((-shared / union, i, j))

    partners: dict[int, int] = {}
    taken: set[int] = set()
    for _, i, j in sorted(candidates):
        if i not in partners and j not in taken:
            partners[i] = j
            taken.add(j)
    left = (event for j, event in enumerate(predicted) if j not in taken)
    return Matching(
        pairs=[(labelled[i], predicted[j]) for i, j in sorted(partners.items())],
        missed=len(labelled) - len(partners),
        false=sum(2 * size(e.start, e.end) >= e.end - e.start + 1 for e in left),
    )
