"""Placing the four moments of events on a signal that follows the movement.

A detector says in which frames an AU is active, but its window smears their edges. Here the
movement decides how many events those frames hold, and where each one's rise and fall lie.
"""

from collections.abc import Iterable, Iterator
from dataclasses import dataclass
from functools import cached_property
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event, Phases, true_runs
from aupt.model.slope import fit_slope

Values = NDArray[np.float64]
Mask = NDArray[np.bool_]

# What counts as an event of a trained model.
_LEAST_RISE = 0.1
_SURE_LOG_ODDS = 2.0
_LASTING_S = 0.6
"""A score that stays above the threshold for this long is an event, whatever the path says."""
_LONGEST_GAP_S = 0.5
"""Without a dip, an event lasts through a gap in the Markov model's path of up to this length."""

# Smoothing.
_DEVIATIONS = 4
"""It aims to make the least rise this many deviations of the noise."""
_MAX_SIGMA_S = 0.1
_SHORTEST_EVENT_S = 0.06

# Fitting.
_DIP = 0.5
"""Two peaks are two events if the signal falls below this share of both between them."""
_NEAR_TOP = 0.85
_PLATEAU_S = 1.5
"""A movement that is held for this long is apex, even beside a much higher peak."""
_FLOOR = 0.3
"""Further below rest than this share of the peak, it is the opposite movement, and not fitted."""
_MARGIN, _LEAST_MARGIN_S = 0.4, 0.3
"""How much of the signal before and after a slope is fitted with it, as a share of its length."""
_TURNS = 4


@dataclass(frozen=True)
class Movement:
    """One AU over T consecutive frames.

    Args:
        values: (T,) a signal that is 0 at rest and linear in the displacement.
        least_rise: The smallest change that is a movement.
        period: The seconds from one frame to the next.
        sigma: The width in frames of the Gaussian that smooths it, or None for no smoothing.
    """

    values: Values
    least_rise: float
    period: float
    sigma: float | None

    @cached_property
    def smoothed(self) -> Values:
        """(T,) the signal with less noise. It finds peaks and dips, but places no moment."""
        if self.sigma is None:
            return self.values
        values = self.values
        if self.period < _SHORTEST_EVENT_S:  # One odd frame is a tracking error.
            padded = np.pad(values, 1, "reflect")
            values = np.median([padded[:-2], values, padded[2:]], 0)
        if not (radius := min(round(3 * self.sigma), len(values))):
            return values
        weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / self.sigma) ** 2)
        return np.convolve(np.pad(values, radius, "reflect"), weights / weights.sum(), "valid")

    def phases(self, detected: Mask, possible: Mask, sure: Mask) -> Phases:
        """Return each frame's phase.

        Args:
            detected: (T,) the frames that a detector calls active. Every event holds some.
            possible: (T,) the frames that an event lasts through, unless the signal dips.
            sure: (T,) the frames that must lie in an event, whatever the signal does.
        """
        detected, phases = detected | sure, np.zeros(len(detected), np.int8)
        possible = possible | detected
        parts = [part for run in true_runs(possible) for part in self._split(*run, detected)]
        frames = (first + np.flatnonzero(detected[first : last + 1]) for first, last in parts)
        cores = [(int(own[0]), int(own[-1])) for own in frames if len(own)]
        valleys = [a + int(self.smoothed[a:b].argmin()) + 1 for (_, a), (b, _) in pairwise(cores)]
        bounds = pairwise([0, *valleys, len(detected)])
        for (first, last), (low, high) in zip(cores, bounds, strict=False):
            event = self._fit(slice(low, high), first - low, last - low, sure[low:high])
            for phase, a, b in event.spans():
                phases[low + a : low + b + 1] = phase
        return phases

    def _split(self, first: int, last: int, detected: Mask) -> list[tuple[int, int]]:
        """Cut some frames in each deep dip, after its lowest frame. Undetected ones go first."""
        values, own = self.smoothed[first : last + 1], detected[first : last + 1]
        rim = np.minimum(np.maximum.accumulate(values), np.maximum.accumulate(values[::-1])[::-1])
        deep = (values < _DIP * rim) & (rim - values >= self.least_rise)
        dips = [slice(a, b + 1) for a, b in true_runs(deep)]
        cuts = [first + dip.start + int(np.lexsort((values[dip], own[dip]))[0]) for dip in dips]
        if not cuts:
            return [(first, last)]
        bounds = pairwise([first - 1, *cuts, last])
        return [part for a, b in bounds for part in self._split(a + 1, b, detected)]

    def _fit(self, reach: slice, first: int, last: int, sure: Mask) -> Event:
        """Fit the one event in ``reach``, which was detected from ``first`` to ``last``."""
        values, smoothed = self.values[reach], self.smoothed[reach]
        core, final = smoothed[first : last + 1], len(values) - 1
        below_peak, height = core.max() - core, abs(core.max())
        values, smoothed = (own.clip(-_FLOOR * height) for own in (values, smoothed))
        usual, raised = (
            (below_peak <= _DIP * height) | sure[first : last + 1],
            core >= self.least_rise,
        )
        if (raised & ~usual).sum() * self.period >= _PLATEAU_S:
            usual |= raised
        level = float(np.median(core[usual]))
        stop = first + np.flatnonzero(below_peak <= (1 - _NEAR_TOP) * height)[-1] + 1
        for _ in range(_TURNS):
            start, top = self._rise(values[:stop], smoothed[:stop], first, level)
            foot, edge = self._rise(values[top:][::-1], smoothed[top:][::-1], final - last, level)
            if len(values) - edge >= stop:
                break
            stop = max(len(values) - edge, first + 1)  # The rise was fitted to some of the fall.
        ends = np.r_[start, final - foot, np.flatnonzero(sure)]
        return Event(int(ends.min()), int(ends.max()), (top, final - edge))

    def _rise(self, values: Values, smoothed: Values, first: int, level: float) -> tuple[int, int]:
        """Return the first frames of the onset and of the apex.

        The rise is the one that first reaches the event's usual ``level``. Only its surroundings
        are fitted, so that a peak later in a long apex is not taken for the end of the onset.
        """
        first = min(first, len(values) - 1)
        reached = first + int((smoothed[first:] >= min(level, smoothed[first:].max())).argmax())
        margin = round(_LEAST_MARGIN_S / self.period) + 1
        # A lower level further back belongs to another movement.
        rest = smoothed[max(2 * first - reached - 2 * margin, 0) : reached + 1].min()
        if smoothed[reached] - rest < self.least_rise / 2:
            return first, first
        halfway = np.flatnonzero(smoothed[: reached + 1] <= (rest + smoothed[reached]) / 2)[-1]
        start, top = max(2 * int(halfway) - reached, 0), reached
        for _ in range(_TURNS):
            reach = max(margin, round(_MARGIN * (top - start)))
            low, before = max(start - reach, 0), (start, top)
            start, top = (low + frame for frame in fit_slope(values[low : top + reach + 1]))
            if (start, top) == before:
                break
        return start, top


def movements(
    values: Values,
    stretches: Iterable[NDArray[np.int64]],
    least_rise: float,
    period: float,
    smooth: bool = True,
) -> Iterator[tuple[slice, Movement]]:
    """Yield the frames and the movement of each stretch, with its short gaps interpolated.

    Args:
        values: (T,) the signal, which is 0 at rest and NaN where it was not observed.
        stretches: From ``observed_stretches``.
        least_rise: The smallest change that is a movement.
        period: The seconds from one frame to the next.
        smooth: False for a movement that may last only one frame.
    """
    curvature = np.diff(values, 2)
    curvature = curvature[~np.isnan(curvature)]
    variance = (curvature**2).mean() / 6 if len(curvature) else 0
    # A Gaussian divides the variance of white noise by 2 sigma sqrt(pi).
    sigma = variance * (_DEVIATIONS / least_rise) ** 2 / (2 * np.sqrt(np.pi))
    sigma = min(sigma, _MAX_SIGMA_S / period) if smooth else None
    for frames in stretches:
        whole = np.interp(np.arange(frames[0], frames[-1] + 1), frames, values[frames])
        yield slice(frames[0], frames[-1] + 1), Movement(whole, least_rise, period, sigma)


def retimed(
    phases: Phases,
    log_odds: Values,
    signal: Values,
    stretches: Iterable[NDArray[np.int64]],
    period: float,
    smooth: bool = True,
) -> Phases:
    """Return the phases that the movement gives to the events that a Markov model has found.

    Args:
        phases: (T,) the Markov model's.
        log_odds: (T,) the score's, above the threshold.
        signal: (T,) the movement, from 0 at rest to about 1 at the AU's extreme.
        stretches: From ``observed_stretches``.
        period: The seconds from one frame to the next.
        smooth: False for a movement that may last only one frame.
    """
    timed = np.zeros_like(phases)
    for frames, movement in movements(signal, stretches, _LEAST_RISE, period, smooth):
        detected = phases[frames] > 0
        for first, last in true_runs(log_odds[frames] > 0):
            detected[first : last + 1] |= (last - first + 1) * period >= _LASTING_S
        possible = detected.copy()
        for first, last in true_runs(~detected):
            possible[first : last + 1] = (last - first + 1) * period <= _LONGEST_GAP_S
        timed[frames] = movement.phases(detected, possible, is_sure(log_odds[frames]))
    return timed


def is_sure(log_odds: Values) -> Mask:
    """Return which frames score so far above the threshold that they must lie in an event."""
    return log_odds > _SURE_LOG_ODDS
