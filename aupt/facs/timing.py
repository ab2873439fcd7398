"""Converting between frames and seconds."""

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]
"""Each frame's seconds since the first, rising."""

LONGEST_STEP_S = 1.0
"""Frames further apart say nothing of the time between them."""


def frame_period(time_s: Times) -> float:
    """The usual time between frames in seconds, ignoring pauses; 1/25 for a single frame."""
    if len(time_s) < 2:
        return 1 / 25
    steps = np.diff(time_s)
    # The median alone would carry the rounding of timestamps to milliseconds.
    usual = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - usual) < usual / 2].mean())


def frame_edges(time_s: Times) -> Times:
    """(T + 1,) the boundaries of the frames: frame i is shown from edge i until edge i + 1."""
    return np.append(time_s, time_s[-1] + frame_period(time_s))


def before_pause(time_s: Times) -> NDArray[np.bool_]:
    """(T,) whether the recording pauses after each frame.

    Callers treat such a frame as not observed. It is shown until the next one, so an event in it
    would otherwise last through the whole pause.
    """
    return np.diff(time_s, append=0) > max(LONGEST_STEP_S, 2 * frame_period(time_s))


def nearest(times: Times, seconds: float) -> int:
    """The index of the entry of the rising ``times`` that is closest to ``seconds``."""
    after = min(int(np.searchsorted(times, seconds)), len(times) - 1)
    return after - 1 if after and seconds - times[after - 1] <= times[after] - seconds else after
