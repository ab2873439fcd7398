"""Choosing among versions of a detector, from their hits and errors on each person.

*Counts* are true positives, false positives and false negatives, along the last axis.
"""

from collections.abc import Mapping
from dataclasses import dataclass
from typing import Literal

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Phase, Phases
from aupt.training.selection import Mask

Counts = NDArray[np.int64]
Outcome = Literal["kept", "threshold lowered", "threshold raised", "corrected", "retimed", "new"]

LEAST_PEOPLE, CHECKED_F1 = 3, 0.6
"""An AU is checked if it reaches this F1 on so many people, as for the starter model."""
_LEAST_GAIN = 0.07
"""Is divided by the number of people, as with few of them the standard error is itself unsure."""


@dataclass(frozen=True)
class Version:
    """A way to change a detector."""

    outcome: Outcome
    cut: float = 0
    """What is added to the threshold, in log-odds."""


KEPT, CORRECTED = Version("kept"), Version("corrected")
THRESHOLDS = [
    Version("threshold raised" if cut > 0 else "threshold lowered", cut) for cut in (-1, 1, -2, 2)
]
RETIMED = Version("retimed", 0.7)
"""Here the score also sets an event's ends, which a correction's lenient threshold would widen."""


@dataclass(frozen=True)
class Change:
    """What became of one AU. The scores are the F1 of the frames within events."""

    au: str
    people: int
    """How many show the AU."""
    before: float | None
    """None for an AU that the base model lacks."""
    after: float | None
    """On people who were left out in turn. None if the change rests on too few to measure it."""
    detector: Outcome

    @property
    def is_checked(self) -> bool:
        """Whether the AU has done well enough to be reported by default."""
        return self.people >= LEAST_PEOPLE and (self.after or 0) >= CHECKED_F1


def decide(au: str, by_version: Mapping[Version, Counts], people: int) -> tuple[Version, Change]:
    """Choose the version of an AU's detector, and say what that gains.

    Args:
        au: Its name.
        by_version: Each version's ``count_by_person``, from the smallest change to the largest. An
            AU that the base model lacks has no version ``KEPT``.
        people: How many show the AU.
    """
    counts = np.stack([*by_version.values()])
    version, after = [*by_version][choose(counts)], left_out_f1(counts)
    if KEPT not in by_version:
        is_measured = np.count_nonzero(counts[0, :, 0] + counts[0, :, 2]) > 1
        return version, Change(au, people, None, after if is_measured else None, "new")
    before = float(f1(by_version[KEPT].sum(0)))
    if version != KEPT and after > before:
        return version, Change(au, people, before, after, version.outcome)
    # Nobody can confirm a threshold that helps the only person with the AU, but it harms no other.
    if version in THRESHOLDS and after == before and people < LEAST_PEOPLE:
        return version, Change(au, people, before, None, version.outcome)
    return KEPT, Change(au, people, before, before, "kept")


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
    if counts.shape[1] < 2:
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
    own = [counts[choose(np.delete(counts, p, 1)), p] for p in range(counts.shape[1])]
    return float(f1(np.sum(own, 0)))
