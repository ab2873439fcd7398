"""Turned squares in a picture.

A point is a complex number x + iy. Its unit is the picture's height and its origin the picture's
centre, so it stays put when a video changes its resolution midway. A square is two such numbers:
its centre, and its top edge from left to right. Squares can be averaged and interpolated as they
are.
"""

from typing import TypeAlias

import numpy as np
from numpy.typing import NDArray

Image: TypeAlias = NDArray[np.uint8]
"""(H, W, 3) RGB."""
Squares: TypeAlias = NDArray[np.complex128]
"""(..., 2): centre and top edge."""


def centre_of(image: Image) -> complex:
    """The origin of points, in pixels from the picture's top left corner."""
    return complex(image.shape[1], image.shape[0]) / 2


def square_around(points: NDArray[np.complex128], level: NDArray[np.complex128]) -> Squares:
    """The smallest squares around (N, P) points with top edges in the (N,) directions `level`."""
    turn = np.exp(1j * np.angle(level))
    upright = points * turn.conj()[:, None]
    low = upright.real.min(1) + 1j * upright.imag.min(1)
    high = upright.real.max(1) + 1j * upright.imag.max(1)
    side = np.maximum((high - low).real, (high - low).imag)
    return np.stack([(low + high) / 2 * turn, side * turn], axis=1)


def distance(a: Squares, b: Squares) -> NDArray[np.float64]:
    """How far apart two squares' centres are, in their mean side."""
    return 2 * abs(a[..., 0] - b[..., 0]) / (abs(a[..., 1]) + abs(b[..., 1]))


def misfit(a: Squares, b: Squares) -> NDArray[np.float64]:
    """How far a point inside `a` must move at most, roughly, to fit `b`; in sides of `b`."""
    return (abs(a[..., 0] - b[..., 0]) + abs(a[..., 1] - b[..., 1]) / 2) / abs(b[..., 1])
