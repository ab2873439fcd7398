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
    pairs: list[tuple[Event, Event]]
    """Labelled, predicted."""
    missed: int
    false: int


def match_events(
    labelled: Sequence[Event], predicted: Sequence[Event], known: NDArray[np.bool_]
) -> Matching:
    """Pair events one to one, best first, where they overlap by 0.3 of their union or more.

    Only ``known`` frames count. An unmatched prediction that lies mostly in the others is neither
    right nor false. Each list is in order, without overlaps.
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
