"""Which rows to learn from: at random, or by the heuristic of Jiang et al., section 4.2."""

from collections.abc import Mapping

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Phase, Phases, region_of, runs

Mask = NDArray[np.bool_]


def dynamic_heuristic(phases: Phases, run: NDArray[np.int64]) -> Mask:
    """Select rows by the dynamic heuristic: each phase's middle, and the frame after each change.

    The change from neutral to onset is left out, as its window looks too much like a negative.
    Where phases are not coded, an event gives its middle and its quarter points.

    Args:
        phases: (rows,) one AU's labelled phases.
        run: (rows,) each row's run of observed frames.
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


def static_heuristic(au: str, truth: Mapping[str, Phases], run: NDArray[np.int64]) -> Mask:
    """Select rows by the static heuristic.

    The positives are the first frame of each apex, and the apex frames in which another AU of the
    same region is in onset or offset. The negatives are the middle of each neutral stretch. Where
    phases are not coded, an event's middle stands for its apex.

    Args:
        au: The AU to select for.
        truth: Every AU's labelled phases, (rows,) each.
        run: (rows,) each row's run of observed frames.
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
    """Merge the rows chosen for all AUs, and keep at most ``limit`` of them.

    Rows are drawn from each phase of each AU in turn, so that rare ones keep all their rows.
    """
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
