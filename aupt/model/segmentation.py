"""Finding events and their phases in another program's AU scores, without a trained model."""

from collections.abc import Iterator
from dataclasses import replace
from functools import partial
from itertools import pairwise

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Estimate, Event, Times, before_pause, frame_period, runs
from aupt.formats.scores.signals import AUSignal, Values
from aupt.model.apex import peak_of, plateau_of, trapezoid_of
from aupt.model.events import EventRules, observed_stretches, postprocess_events

_GRADE_A = 0.2
_MAX_SIGMA_S = 0.1
_DEVIATIONS = 5
"""Smoothing aims to put the threshold this many deviations of the noise above the resting value."""
_SHORTEST_EVENT_S = 0.07


def segment(signal: AUSignal, time_s: Times, rules: EventRules) -> Estimate:
    """Find the events of one AU in its scores over time.

    An event is a stretch in which the smoothed signal passes the threshold. It lasts until the
    signal is halfway back to rest, and a trapezoid fitted to it gives its onset, apex and offset.

    Args:
        signal: The AU's probability or intensity in each frame.
        time_s: (T,) the times of the frames.
        rules: The threshold, the shortest event to keep and the longest gap to merge.

    Returns:
        The events, with a score per frame. An intensity of A has the score 0.5.
    """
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
        smoothed = _gaussian_filter(
            _median_filter(strength) if period < _SHORTEST_EVENT_S else strength, sigma
        )
        for event in _fit_events(strength, smoothed, threshold - rest):
            for phase, first, last in event.spans():
                phases[whole[first : last + 1]] = phase
    events = postprocess_events(phases, time_s, stretches, partial(peak_of, values), rules)
    return Estimate(score, events, intensity)


def _sigma(values: Values, height: float) -> float:
    """The width in frames of the Gaussian that brings the noise well below ``height``.

    A Gaussian divides the variance of white noise by 2 sigma sqrt(pi).
    """
    curvature = np.diff(values, 2)
    curvature = curvature[~np.isnan(curvature)]
    variance = (curvature**2).mean() / 6 if len(curvature) else 0
    return variance * (_DEVIATIONS / height) ** 2 / (2 * np.sqrt(np.pi))


def _median_filter(values: Values) -> Values:
    """The median of three frames. One odd frame is a tracking error, as no AU is that quick."""
    padded = np.pad(values, 1, "reflect")
    return np.median([padded[:-2], values, padded[2:]], 0)


def _gaussian_filter(values: Values, sigma: float) -> Values:
    if not (radius := min(round(3 * sigma), len(values))):
        return values
    weights = np.exp(-0.5 * (np.arange(-radius, radius + 1) / sigma) ** 2)
    return np.convolve(np.pad(values, radius, "reflect"), weights / weights.sum(), "valid")


def _fit_events(strength: Values, smoothed: Values, height: float) -> Iterator[Event]:
    """Detect events in ``smoothed`` by hysteresis, and fit each one's phases to ``strength``."""
    raised: NDArray[np.bool_] = smoothed >= height / 2
    cores = [Event(a, b) for a, b in runs(raised) if smoothed[a : b + 1].max() >= height]
    valleys = [a.end + 1 + int(smoothed[a.end + 1 : b.start].argmin()) for a, b in pairwise(cores)]
    bounds = [-1, *valleys, len(strength)]
    for core, before, after in zip(cores, bounds, bounds[1:], strict=False):
        guess = replace(core, apex=plateau_of(smoothed, core))
        yield trapezoid_of(strength, guess, (before + 1, after - 1))
