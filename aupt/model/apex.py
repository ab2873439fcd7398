"""Finding an event's apex from nothing but a signal that rises and falls."""

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event

_NEAR_PEAK = 0.8
_LEAST_RISE = 0.1
_SLACK = 5
_TURNS = 3


def peak_of(strength: NDArray[np.float64], event: Event) -> tuple[int, int]:
    """The event's strongest frame, as an apex."""
    peak = event.start + int(np.nanargmax(strength[event.frames]))
    return peak, peak


def plateau_of(strength: NDArray[np.float64], event: Event) -> tuple[int, int]:
    """The top of the trapezoid that fits the event. ``strength`` is about 0 where an AU begins."""
    frames = event.start + np.flatnonzero(~np.isnan(strength[event.frames]))
    values = strength[frames]
    high = np.flatnonzero(values >= min(_NEAR_PEAK * values.max(), values.max()))
    top, middle = float(np.median(values[high])), high[len(high) // 2]
    rise, fall = _ramp(values[: middle + 1], top), _ramp(values[middle:][::-1], top)
    return int(frames[rise]), int(frames[-1 - fall])


def _ramp(values: NDArray[np.float64], top: float) -> int:
    """The length of the straight rise which, followed by a level ``top``, fits best."""
    if len(values) < 2:
        return 0
    # A rise of n frames and slope s lies s * (n - t) below the top at frame t < n.
    lengths = np.arange(1.0, len(values))
    products, squares = (top - values[:-1]).cumsum().cumsum(), (lengths**2).cumsum()
    best = int((products / np.sqrt(squares)).argmax())
    height = lengths[best] * products[best] / squares[best]
    return best + 1 if height > _LEAST_RISE * abs(top) else 0


def trapezoid_of(strength: NDArray[np.float64], guess: Event, reach: tuple[int, int]) -> Event:
    """The trapezoid that fits best, with its feet on 0 and within the frames ``reach``.

    A threshold sees only the upper part of each slope. This finds the rest, by fitting the
    height and the four corners in turns.
    """
    assert guess.apex
    first, last = guess.apex
    # What the threshold hid is no longer than what it showed; more would be a drifting baseline.
    earliest = max(reach[0], 2 * guess.start - first - _SLACK)
    latest = min(reach[1], 2 * guess.end - last + _SLACK)
    values = strength[earliest : latest + 1]
    first, last = first - earliest, last - earliest
    start, end = guess.start - earliest, guess.end - earliest
    for _ in range(_TURNS):
        top = float(values[first : last + 1].mean())
        start, first = _slope(values[: last + 1], top, first)
        fall = _slope(values[first:][::-1], top, len(values) - 1 - last)
        end, last = (len(values) - 1 - frame for frame in fall)
    return Event(earliest + start, earliest + end, (earliest + first, earliest + last))


def _slope(values: NDArray[np.float64], top: float, apex: int) -> tuple[int, int]:
    """The first frame above 0 and the first at ``top``, from a guess at the second."""
    start = apex - _descent(values[:apex][::-1], top)
    if start == 0:  # The foot is out of sight, so the slope does not begin at 0.
        return 0, _ramp(values, top)
    return start, start + _descent(top - values[start:-1], top)


def _descent(values: NDArray[np.float64], top: float) -> int:
    """How many of the values lie on a straight way from ``top``, just before them, down to 0."""
    # A descent that reaches 0 in n steps is top * (n - t) / n at step t.
    steps = np.arange(1.0, len(values) + 2)
    products = np.append(0, values.cumsum().cumsum()) / steps
    squares = ((steps - 1) ** 2).cumsum() / steps**2
    return int((top * squares - 2 * products).argmin())
