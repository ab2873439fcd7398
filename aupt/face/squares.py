"""Turned squares in a picture, and cutting them out of it.

A point is a complex number x + iy. Its unit is the picture's height and its origin the picture's
centre, so it stays put when a video changes its resolution midway. A square is two such numbers:
its centre, and its top edge from left to right. Squares can be averaged and interpolated as they
are.
"""

from collections.abc import Sequence
from typing import TypeAlias

import numba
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


def cut(
    images: Sequence[Image], squares: Squares, size: int, blur: float = 1.0
) -> NDArray[np.float32]:
    """(N, size, size, 3) RGB in 0..1: a square from each image, whose edge repeats beyond it.

    Each new pixel is the mean of a box `blur` new pixels wide, and at least one old pixel wide,
    which is bilinear interpolation. So the low-pass grows smoothly as a face comes closer.
    """
    out = np.empty((len(images), size, size, 3), np.float32)
    for image, (centre, edge), target in zip(images, squares, out, strict=True):
        step = edge * len(image) / size
        first = centre_of(image) + centre * len(image) - step * (1 + 1j) * (size - 1) / 2
        pixels = np.ascontiguousarray(image).view()
        pixels.flags.writeable = False  # or Numba would compile once for each kind
        _resample(pixels, first, step, max(1.0, blur * abs(step)), target)
    return out


@numba.njit(cache=True, nogil=True, fastmath=True)
def _resample(
    image: Image, first: complex, step: complex, box: float, out: NDArray[np.float32]
) -> None:
    height, width, _ = image.shape
    for row in range(out.shape[0]):
        for column in range(out.shape[1]):
            centre = first + step * complex(column, row)
            left, top = centre.real - box / 2, centre.imag - box / 2
            red = green = blue = 0.0
            for y in range(int(np.floor(top)), int(np.ceil(top + box))):
                share = min(y + 1, top + box) - max(y, top)
                for x in range(int(np.floor(left)), int(np.ceil(left + box))):
                    weight = share * (min(x + 1, left + box) - max(x, left))
                    pixel = image[min(max(y, 0), height - 1), min(max(x, 0), width - 1)]
                    red += weight * pixel[0]
                    green += weight * pixel[1]
                    blue += weight * pixel[2]
            scale = 1 / (255 * box * box)
            out[row, column, 0] = red * scale
            out[row, column, 1] = green * scale
            out[row, column, 2] = blue * scale
