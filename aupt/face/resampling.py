"""Cuts turned squares out of uint8 pictures, touching only the pixels under them."""

from collections.abc import Sequence

import numba
import numpy as np
from numpy.typing import NDArray

from aupt.face.squares import Image, Squares, centre_of

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601


def cut(
    images: Sequence[Image], squares: Squares, size: int, blur: float = 1.0, grey: bool = False
) -> NDArray[np.float32]:
    """(N, size, size, 3 or 1) in 0..1: a square from each image, whose edge repeats beyond it.

    Each new pixel is the mean of a box `blur` new pixels wide, and at least one old pixel wide,
    which is bilinear interpolation. So the low-pass grows smoothly as a face comes closer.
    """
    out = np.empty((len(images), size, size, 1 if grey else 3), np.float32)
    for image, (centre, edge), target in zip(images, squares.tolist(), out, strict=True):
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ValueError(f"expected (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}")
        height, width, _ = image.shape
        step = edge * height / size
        box = max(1.0, blur * abs(step))
        first = centre_of(image) + centre * height - (step * (size - 1) + box) * (0.5 + 0.5j)
        pixels = image.ravel()
        pixels.flags.writeable = False  # or Numba would compile once for each kind
        _resample(pixels, height, width, first, step, box, target)
    return out


@numba.njit(fastmath=True, error_model="numpy")
def _taps(
    first: float,
    step: float,
    box: float,
    length: int,
    stride: int,
    offsets: NDArray[np.uint32],
    weights: NDArray[np.float32],
) -> None:
    """Along one axis, the pixels under the boxes that begin at `first + i * step`."""
    zero, one, wide = np.float32(0), np.float32(1), np.float32(box)
    for tap in range(len(offsets)):
        for i in range(offsets.shape[1]):
            low = np.float32(first) + np.float32(step) * np.float32(np.int32(i))
            pixel = np.floor(low) + np.float32(tap)
            weights[tap, i] = max(min(pixel + one, low + wide) - max(pixel, low), zero)
            offsets[tap, i] = np.int32(min(max(pixel, zero), np.float32(length - 1))) * stride


@numba.njit(cache=True, nogil=True, fastmath=True, error_model="numpy")
def _resample(
    pixels: NDArray[np.uint8],
    height: int,
    width: int,
    first: complex,
    step: complex,
    box: float,
    out: NDArray[np.float32],
) -> None:
    """`first` is the top left corner of the first box.

    The work on a row is split into simple loops, of which all but the fetch are vectorised.
    """
    size, taps = len(out), int(np.ceil(box)) + 1
    xs, ys = np.empty((taps, size), np.uint32), np.empty((taps, size), np.uint32)
    across, down = np.empty((taps, size), np.float32), np.empty((taps, size), np.float32)
    fetched, sums = np.empty(size, np.int32), np.empty((3, size), np.float32)
    one, two = np.uint32(1), np.uint32(2)
    red, green, blue = sums[0], sums[1], sums[2]
    scale = np.float32(1 / (255 * box * box))
    for row in range(size):
        start = first + 1j * step * row
        _taps(start.real, step.real, box, width, 3, xs, across)
        _taps(start.imag, step.imag, box, height, 3 * width, ys, down)
        sums.fill(0)
        for y in range(taps):
            for x in range(taps):
                for i in range(size):
                    at = ys[y, i] + xs[x, i]
                    fetched[i] = pixels[at] | pixels[at + one] << 8 | pixels[at + two] << 16
                for i in range(size):
                    weight = down[y, i] * across[x, i] * scale
                    red[i] += weight * np.float32(fetched[i] & 255)
                    green[i] += weight * np.float32(fetched[i] >> 8 & 255)
                    blue[i] += weight * np.float32(fetched[i] >> 16 & 255)
        line = out[row].reshape(-1)
        if out.shape[2] == 1:
            for i in range(size):
                line[i] = _LUMA[0] * red[i] + _LUMA[1] * green[i] + _LUMA[2] * blue[i]
        else:
            for i in range(size):
                line[3 * i], line[3 * i + 1], line[3 * i + 2] = red[i], green[i], blue[i]
