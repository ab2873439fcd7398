"""Placing the apex of an event that the Markov model gave none, by the event's scores."""

import numpy as np
from numpy.typing import NDArray

from aupt.facs import Event

_NEAR_PEAK = 0.8
_LEAST_RISE = 0.1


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
