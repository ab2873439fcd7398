"""Which rows to learn from: at random, or by the heuristic of Jiang et al., section 4.2."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Phase, Phases, region_of, runs

Mask = NDArray[np.bool_]


def salient_moments(phases: Phases, run: NDArray[np.int64]) -> Mask:
    """The dynamic heuristic: the middle of each phase, and the first frame after each change.

    The change from neutral to onset is left out, as its volume looks too much like a negative.
    Where phases are not coded, an event gives its middle and its quarter points.
    """
    chosen = np.zeros(len(phases), bool)
    for first, last in _segments(phases, run):
        if phases[first] == Phase.UNKNOWN:
            continue
        chosen[(first + last) // 2] = True
        if phases[first] == Phase.ACTIVE:
            chosen[[first + (last - first) // 4, last - (last - first) // 4]] = True
        elif first and run[first - 1] == run[first]:
            chosen[first] |= Phase.ONSET <= phases[first - 1] <= Phase.OFFSET
    return chosen


def apex_moments(au: str, truth: Mapping[str, Phases], run: NDArray[np.int64]) -> Mask:
    """The static heuristic: each first apex frame, and those in which a neighbouring AU moves.

    The middle of each neutral stretch is a negative. Where phases are not coded, an event's middle
    stands for its apex.
    """
    phases = truth[au]
    neighbours = [own for name, own in truth.items() if region_of(name) == region_of(au)]
    chosen = (phases == Phase.APEX) & np.isin(neighbours, (Phase.ONSET, Phase.OFFSET)).any(0)
    for first, last in _segments(phases, run):
        if phases[first] == Phase.APEX:
            chosen[first] = True
        elif phases[first] in (Phase.NEUTRAL, Phase.ACTIVE):
            chosen[(first + last) // 2] = True
    return chosen


def at_random(truth: Mapping[str, Phases], count: int, rng: np.random.Generator) -> dict[str, Mask]:
    """For each AU, ``count`` of the rows in which it is known, all equally likely.

    If that misses the active or the neutral rows altogether, one of them is added.
    """
    order = rng.permutation(len(next(iter(truth.values()))))
    chosen = {}
    for au, phases in truth.items():
        known = order[phases[order] != Phase.UNKNOWN]
        _, one_of_each = np.unique(phases[known] > 0, return_index=True)
        chosen[au] = np.isin(np.arange(len(order)), [*known[:count], *known[one_of_each]])
    return chosen


def capped(
    chosen: Mapping[str, Mask], truth: Mapping[str, Phases], limit: int, rng: np.random.Generator
) -> Mask:
    """At most ``limit`` of the rows chosen for any AU. The phases of the AUs take turns, so the
    rare ones keep all their rows."""
    turn = np.full(len(next(iter(truth.values()))), np.inf)
    for au, mask in chosen.items():
        for phase in np.unique(truth[au][mask]):
            rows = rng.permutation(np.flatnonzero(mask & (truth[au] == phase)))
            turn[rows] = np.minimum(turn[rows], np.arange(len(rows)))
    kept = np.zeros(len(turn), bool)
    kept[np.argsort(turn, kind="stable")[:limit]] = True
    return kept & np.isfinite(turn)


def _segments(phases: Phases, run: NDArray[np.int64]) -> list[tuple[int, int]]:
    return runs(run * len(Phase) + phases)
