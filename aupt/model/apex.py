"""Placing an event's apex and ends from a signal that rises and falls, such as its score."""

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event

_NEAR_PEAK = 0.8
_LEAST_RISE = 0.1
_SLACK = 5
_TURNS = 3


def peak_of(strength: NDArray[np.float64], event: Event) -> tuple[int, int]:
    """Return an apex of one frame, as (first, last): the event's frame of greatest strength."""
    peak = event.start + int(np.nanargmax(strength[event.frames]))
    return peak, peak


def plateau_of(strength: NDArray[np.float64], event: Event) -> tuple[int, int]:
    """Return the first and last frame of the event's apex: the top of a fitted trapezoid.

    Args:
        strength: (T,) the signal. It is about 0 where an AU begins, and NaN where not observed.
        event: The frames to fit.
    """
    frames = event.start + np.flatnonzero(~np.isnan(strength[event.frames]))
    values = strength[frames]
    high = np.flatnonzero(values >= min(_NEAR_PEAK * values.max(), values.max()))
    top, middle = float(np.median(values[high])), high[len(high) // 2]
    rise, fall = _ramp(values[: middle + 1], top), _ramp(values[middle:][::-1], top)
    return int(frames[rise]), int(frames[-1 - fall])


def _ramp(values: NDArray[np.float64], top: float) -> int:
    """Fit a straight rise followed by the constant ``top``, and return the rise's length."""
    if len(values) < 2:
        return 0
    # A rise of n frames and slope s lies s * (n - t) below the top at frame t < n.
    lengths = np.arange(1.0, len(values))
    products, squares = (top - values[:-1]).cumsum().cumsum(), (lengths**2).cumsum()
    best = int((products / np.sqrt(squares)).argmax())
    height = lengths[best] * products[best] / squares[best]
    return best + 1 if height > _LEAST_RISE * abs(top) else 0


def trapezoid_of(strength: NDArray[np.float64], guess: Event, reach: tuple[int, int]) -> Event:
    """Refine an event by fitting a trapezoid that rises from 0 and returns to 0.

    A threshold finds only the upper part of the rise and of the fall. This finds the rest, by
    fitting the height and the four corners in turn.

    Args:
        strength: (T,) the signal, which is 0 at rest.
        guess: The event as a threshold found it, with an apex.
        reach: The first and the last frame that the event may extend to.
    """
    assert guess.apex
    first, last = guess.apex
    # The onset and the offset may double in length. Any more is likely a drifting baseline.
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
    """Return the first frames of the onset and of the apex, given a guess at the ``apex``."""
    start = apex - _descent(values[:apex][::-1], top)
    if start == 0:  # The rise began before the first value, so it does not start from 0.
        return 0, _ramp(values, top)
    return start, start + _descent(top - values[start:-1], top)


def _descent(values: NDArray[np.float64], top: float) -> int:
    """Fit a straight fall from ``top`` to 0, and return how many values come before the 0."""
    # A descent that reaches 0 in n steps is top * (n - t) / n at step t.
    steps = np.arange(1.0, len(values) + 2)
    products = np.append(0, values.cumsum().cumsum()) / steps
    squares = ((steps - 1) ** 2).cumsum() / steps**2
    return int((top * squares - 2 * products).argmin())
