"""Telling blinks (AU45) from longer or one-sided closures of the eyes (AU43).

Both begin and end alike, so a detector that sees a few frames cannot tell them apart. What either
detects is therefore followed as one closure of the lids, and named afterwards.
"""

from collections.abc import Iterable
from dataclasses import replace

import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor

from aupt.facs import Event, Phase, Phases, Times, find_events, frame_edges, frame_period, true_runs
from aupt.features.measures import measure_weights
from aupt.model.apex import peak_of
from aupt.model.evidence import Evidence
from aupt.model.timing import is_sure, retimed

CLOSURES = ("AU43", "AU45")
_LONGEST_BLINK_S = 0.5 + 2e-3  # Timestamps are rounded.
_NARROWEST_REST = 0.04
"""In eye distances. A resting eye that is narrower than this is taken to be half shut."""
_SHUT = 0.65
_LEEWAY = 1.0
"""By how much, in log-odds, the threshold of AU43 is lower while an eye is shut."""
_REACH_S = 0.12
_WINK = 0.5
"""In a wink, the other eye closes less than this share of what the winking one does."""


def eye_closures(shapes: Tensor, rest: Tensor) -> Tensor:
    """Return how far each eye is closed (M, 2): 0 as in the resting shape, and 1 when shut."""
    mean, difference = map(measure_weights, ("eye opening", "eye opening, asymmetry"))
    sides = torch.stack([mean + difference / 2, mean - difference / 2], 1).to(shapes.device)
    resting = rest.flatten().double() @ sides
    return (resting - shapes.flatten(1).double() @ sides) / resting.clamp_min(_NARROWEST_REST)


def name_closures(
    closed: Evidence,
    blink: Evidence,
    eyes: NDArray[np.float64],
    time_s: Times,
    stretches: Iterable[NDArray[np.int64]],
    threshold: float,
) -> tuple[Evidence, Evidence]:
    """Give each closure to one of the two AUs, with the higher of their scores.

    Args:
        closed: What the detector of AU43 says.
        blink: What that of AU45 says.
        eyes: (T, 2) the ``eye_closures``.
        time_s: (T,) the frames' times.
        stretches: From ``observed_stretches``.
        threshold: In log-odds.

    Returns:
        The new evidence of AU43, and of AU45.
    """
    blink = replace(blink, phases=_with_quick_blinks(blink, threshold))
    log_odds, edges = np.fmax(closed.log_odds, blink.log_odds), frame_edges(time_s)
    detected = (closed.phases > 0) | (blink.phases > 0) | is_sure(log_odds - threshold)
    timed = _closures(detected, log_odds - threshold, eyes.max(1), stretches, frame_period(time_s))
    numbers = np.zeros(len(timed), np.int64)
    for number, event in enumerate(paths := find_events(blink.phases), 1):
        numbers[event.frames] = number

    long, short = np.zeros_like(timed), blink.phases.copy()
    for event in find_events(timed):
        first, last = event.apex or (event.start, event.end)
        apex = slice(first, last + 1)
        less, more = np.sort(np.nanmean(eyes[apex], 0))
        if edges[last + 1] - edges[first] > _LONGEST_BLINK_S:
            likely = np.nanmedian(closed.log_odds[apex]) > threshold - _LEEWAY
            if not (closed.phases[apex].any() or (likely and more >= _SHUT)):
                continue  # The lids are only lowered.
            phases = long
        elif less < _WINK * more and np.nansum(closed.log_odds[apex] - blink.log_odds[apex]) > 0:
            phases = long
        else:
            phases = short
        within = [paths[number - 1] for number in set(numbers[event.frames]) - {0}]
        # A blink is over in a few frames, which the Markov model places better than a fit does.
        if phases is long or len(within) != 1:
            for path in within:
                short[path.frames] = Phase.NEUTRAL
            phases[event.frames] = timed[event.frames]
    short[long > 0] = Phase.NEUTRAL

    def rescored(evidence: Evidence, phases: Phases) -> Evidence:
        outside = np.minimum(evidence.log_odds, 2 * threshold - log_odds)
        scores = np.select([phases > 0, detected], [log_odds, outside], evidence.log_odds)
        return replace(evidence, log_odds=scores, phases=phases)

    return rescored(closed, long), rescored(blink, short)


def _with_quick_blinks(blink: Evidence, threshold: float) -> Phases:
    """Add the frames that score above the threshold. The quickest blinks cost a path too much."""
    phases = blink.phases.copy()
    for first, last in true_runs((phases > 0) | (blink.log_odds > threshold)):
        if len(found := find_events(phases[first : last + 1])) < 2:
            whole = Event(0, last - first)
            apex = (found and found[0].apex) or peak_of(blink.log_odds[first:], whole)
            for phase, a, b in replace(whole, apex=apex).spans():
                phases[first + a : first + b + 1] = phase
    return phases


def _closures(
    detected: NDArray[np.bool_],
    log_odds: NDArray[np.float64],
    closure: NDArray[np.float64],
    stretches: Iterable[NDArray[np.int64]],
    period: float,
) -> Phases:
    """Time the detected closures. One lasts for as long as an eye stays shut."""
    detected = detected.copy()
    for first, last in true_runs(closure >= _SHUT):
        detected[first : last + 1] = detected[first : last + 1].any()
    # Further from a detection, the lids follow the gaze.
    reach = round(_REACH_S / period)
    near = np.convolve(detected, np.ones(2 * reach + 1))[reach : reach + len(detected)] > 0
    parts = (own[a : b + 1] for own in stretches for a, b in true_runs(near[own]))
    return retimed(detected.astype(np.int8), log_odds, closure, parts, period, smooth=False)
