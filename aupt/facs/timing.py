"""Between frames and seconds."""

import numpy as np
from numpy.typing import NDArray

Times = NDArray[np.float64]
"""Each frame's seconds since the first, rising."""

LONGEST_STEP_S = 1.0
"""Frames further apart say nothing of the time between them."""


def frame_period(time_s: Times) -> float:
    """The usual seconds from frame to frame; 1/25 for a single frame."""
    if len(time_s) < 2:
        return 1 / 25
    steps = np.diff(time_s)
    # The median alone would carry the rounding of timestamps to milliseconds.
    usual = np.quantile(steps, 0.5, method="lower")
    return float(steps[np.abs(steps - usual) < usual / 2].mean())


def frame_edges(time_s: Times) -> Times:
    """(T + 1,) frame i is shown from ``edges[i]`` until ``edges[i + 1]``."""
    return np.append(time_s, time_s[-1] + frame_period(time_s))


def before_pause(time_s: Times) -> NDArray[np.bool_]:
    """The frames after which the recording pauses.

    They count as not observed: a frame lasts until the next, and its events would too.
    """
    return np.diff(time_s, append=0) > max(LONGEST_STEP_S, 2 * frame_period(time_s))


def nearest(times: Times, seconds: float) -> int:
    """The index of the time that is closest to ``seconds``."""
    after = min(int(np.searchsorted(times, seconds)), len(times) - 1)
    return after - 1 if after and seconds - times[after - 1] <= times[after] - seconds else after
