"""Cuts between shots of the same person. What changes across one is no movement of the face."""

import numpy as np
from numpy.lib.stride_tricks import sliding_window_view
from numpy.typing import NDArray

from aupt.facs import Times, frame_period

_MARGIN_S = 0.105
_MOVED, _RESIZED = 0.35, 1.25
"""A lost face has jumped if it returns 0.35 face sizes away, or 1.25 times as large or small."""
_LEAST_LEAP, _TIMES_NEARBY, _NEARBY_S = 6.0, 3.0, 0.3
"""A cut changes the face by so many grey levels, and so much more than any frame nearby does.

A few dropped frames change it less, and should not split an event.
"""


def around(time_s: Times, cuts: NDArray[np.int64]) -> NDArray[np.bool_]:
    """Return (T,) the frames near those that begin a new shot.

    They make a gap that no event bridges, for whoever reads the table of frames.
    """
    near = np.zeros(len(time_s), bool)
    for moment in time_s[cuts]:
        first, stop = np.searchsorted(time_s, [moment - _MARGIN_S, moment + _MARGIN_S])
        near[max(first - 1, 0) : stop] = True
    return near


def jumps(observed: NDArray[np.bool_], placement: NDArray[np.float32]) -> NDArray[np.int64]:
    """Return the frames in which a lost face returns elsewhere, or at another size."""
    frames = np.flatnonzero(observed)
    gaps = np.flatnonzero(np.diff(frames) > 1)
    before, after = placement[frames[gaps]], placement[frames[gaps + 1]]
    moved = np.hypot(*(after - before)[:, :2].T) > _MOVED * before[:, 2]
    resized = np.abs(np.log(after[:, 2] / before[:, 2])) > np.log(_RESIZED)
    return frames[gaps + 1][moved | resized]


def before_leap(time_s: Times, change: NDArray[np.float32]) -> NDArray[np.bool_]:
    """Return (T,) whether a face that stays in its place suddenly looks different after a frame.

    Args:
        time_s: (T,) the frames' times.
        change: (T,) the face's median change from each frame to the next.
    """
    reach = max(round(_NEARBY_S / frame_period(time_s)), 2)
    windows = sliding_window_view(np.pad(change, reach), 2 * reach + 1)
    nearby = np.maximum(windows[:, :reach].max(1), windows[:, reach + 1 :].max(1))
    return change > np.maximum(_LEAST_LEAP, _TIMES_NEARBY * nearby)
