"""Events and their phases from a score per frame alone, with nothing learned."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Estimate, Event, Times, before_pause, frame_period, runs
from aupt.formats.scores import Signal, Values
from aupt.model.apex import peak_of, plateau_of, trapezoid_of
from aupt.model.events import EventRules, observed_stretches, settle_events

_GRADE_A = 0.2
_MAX_SIGMA_S = 0.1
_DEVIATIONS = 5
"""Smoothing aims to put the threshold this many deviations of the noise above the resting value."""
_SHORTEST_S = 0.07


def segment(signal: Signal, time_s: Times, rules: EventRules) -> Estimate:
    """An event passes the threshold, lasts until it is halfway back to rest, and is a trapezoid."""
    values, period = np.where(before_pause(time_s), np.nan, signal.values), frame_period(time_s)
    score, intensity, threshold = values, np.full(len(values), np.nan), rules.threshold
    if signal.is_intensity:
        score, intensity = values / (values + _GRADE_A), values
        threshold = _GRADE_A * threshold / (1 - threshold)
    stretches = observed_stretches(time_s, ~np.isnan(values))
    below = values[values < threshold]
    rest = float(np.median(below)) if len(below) else 0.0
    sigma = min(_sigma(values, threshold - rest), _MAX_SIGMA_S / period)

    phases = np.zeros(len(values), np.int8)
    for frames in stretches:
        whole = np.arange(frames[0], frames[-1] + 1)
        strength = np.interp(whole, frames, values[frames] - rest)
        steady = _smoothed(_despiked(strength) if period < _SHORTEST_S else strength, sigma)
        for event in _trapezoids(strength, steady, threshold - rest):
            for phase, first, last in event.spans():
                phases[whole[first : last + 1]] = phase
    events = settle_events(phases, time_s, stretches, partial(peak_of, values), rules)
    return Estimate(score, events, intensity)


def _sigma(values: Values, height: float) -> float:
    """In frames. A Gaussian divides the variance of white noise by 2 sigma sqrt(pi)."""
    bends = np.diff(values, 2)
    bends = bends[~np.isnan(bends)]
    variance = (bends**2).mean() / 6 if len(bends) else 0
    return variance * (_DEVIATIONS / height) ** 2 / (2 * np.sqrt(np.pi))


def _despiked(values: Values) -> Values:
    """One odd frame is a slip of the tracker: no AU is that quick."""
    padded = np.pad(values, 1, "reflect")
    return np.median([padded[:-2], values, padded[2:]], 0)


def _smoothed(values: Values, sigma: float) -> Values:
    if not (radius := min(round(3 * sigma), len(values))):
        return values
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.convolve(np.pad(values, radius, "reflect"), weights / weights.sum(), "valid")


def _trapezoids(strength: Values, steady: Values, height: float) -> Iterator[Event]:
    raised: NDArray[np.bool_] = steady >= height / 2
    cores = [Event(a, b) for a, b in runs(raised) if steady[a : b + 1].max() >= height]
    valleys = [a.end + 1 + int(steady[a.end + 1 : b.start].argmin()) for a, b in pairwise(cores)]
    bounds = [-1, *valleys, len(strength)]
    for core, before, after in zip(cores, bounds, bounds[1:], strict=False):
        guess = replace(core, apex=plateau_of(steady, core))
        yield trapezoid_of(strength, guess, (before + 1, after - 1))
