"""Fitting a rise from one level to another."""

from functools import cache

import numpy as np
from numpy.typing import NDArray

_MAX_POINTS = 72
"""A longer stretch is fitted at this many points."""
_EASINGS = (0.0, 0.5)
"""The shapes of a slope that are tried: how far each lies from a straight line towards an S."""


def fit_slope(values: NDArray[np.float64]) -> tuple[int, int]:
    """Fit a level, a rise and a higher level by least squares.

    Returns:
        The first frame of the rise, and the first of the higher level. They are equal for a step.

    Example:
        >>> fit_slope(np.array([1.0, 1, 1, 2, 3, 4, 4]))
        (3, 5)
    """
    if len(values) < 2:
        return 0, 0
    step = -(-len(values) // _MAX_POINTS)
    padded = np.pad(values, (0, -len(values) % step), "edge")
    slopes, corners = _slopes(len(padded) // step)
    foot, top = corners[(slopes @ padded.reshape(-1, step).mean(1)).argmax()] * step + step // 2
    return min(int(foot) + 1, len(values) - 1), min(int(top), len(values) - 1)


@cache
def _slopes(length: int) -> tuple[NDArray[np.float64], NDArray[np.int64]]:
    """Return all slopes (S, length) with mean 0 and norm 1, and each one's last 0 and first 1."""
    corners = np.stack(np.triu_indices(length, 1), 1)
    straight = ((np.arange(length) - corners[:, :1]) / np.diff(corners)).clip(0, 1)
    curved = straight**2 * (3 - 2 * straight)
    slopes = np.concatenate([straight + easing * (curved - straight) for easing in _EASINGS])
    slopes -= slopes.mean(1, keepdims=True)
    slopes /= np.linalg.norm(slopes, axis=1, keepdims=True)
    return slopes, np.tile(corners, (len(_EASINGS), 1))
