"""Cuts turned squares out of uint8 pictures, touching only the pixels under them."""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from aupt.face.squares import Image, Squares, centre_of
from aupt.simd import byte_loader, loader, spreader, store

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601
_BITS = 8
_PHASES = 1 << _BITS
"""A box begins at a whole number of these parts of a pixel, so its weights come from a table."""
_LANES = 8
"""Two neighbouring pixels are one vector: six colours, and two numbers that get no weight."""
_load_pair, _load, _spread = byte_loader(_LANES), loader(_LANES), spreader(_LANES)
_load_half = loader(_LANES // 2)
# Without reference counting, passing an array to a helper is free.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": True, "error_model": "numpy"}
_helper = numba.njit(forceinline=True, **_OPTIONS)


def cut(
    images: Sequence[Image], squares: Squares, size: int, blur: float = 1.0, grey: bool = False
) -> NDArray[np.float32]:
    """(N, size, size, 3 or 1) in 0..1: a square from each image, whose rim repeats beyond it.

    Each new pixel is the mean of a box `blur` new pixels wide, and at least one old pixel wide,
    which is bilinear interpolation. So the low-pass grows smoothly as a face comes closer.
    """
    out = np.empty((len(images), size, size, 1 if grey else 3), np.float32)
    for image, (centre, edge), target in zip(images, squares.tolist(), out, strict=True):
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ValueError(f"expected (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}")
        height, width, _ = image.shape
        middle, step = centre_of(image) + centre * height, edge * height / size
        box = float(min(max(1, blur * abs(step)), width, height))
        first = middle - (step * (size - 1) + box) * (0.5 + 0.5j)
        pixels = image.ravel()
        reach = (abs(step.real) + abs(step.imag)) * size / 2 + box + _LANES
        to_corner = max(width - max(middle.real, 0), height - max(middle.imag, 0))
        if to_corner < reach or height < box + 2:
            # Pixels without weight are read too, and these would lie beyond the last.
            pixels = np.append(pixels, np.zeros(6 * width + 2 * _LANES, np.uint8))
        pixels.flags.writeable = False  # or Numba would compile once for each kind
        _resample(pixels, height, width, first, step, box, target)
    return out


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
    """`first` is the top left corner of the first box."""
    size, taps = len(out), int(np.ceil(box)) + 1
    down, across = _weights(box, taps)
    boxes = np.empty(size, np.uint32), np.empty(size, np.uint32), np.empty(size, np.uint32)
    starts, x_phases, y_phases = boxes
    sums, colours = np.empty(size * _LANES, np.float32), np.empty(3 * size + 1, np.float32)
    red, green, blue = np.array(_LUMA, np.float32)
    for row in range(size):
        corner = first + 1j * step * row
        for i in range(size):
            x = _phases(corner.real, step.real, i, width - box)
            y = _phases(corner.imag, step.imag, i, height - box)
            top = max(min(y >> _BITS, height - taps), 0)
            starts[i] = 3 * (top * width + (x >> _BITS))
            x_phases[i], y_phases[i] = x & _PHASES - 1, y - (top << _BITS)
        # With a constant number of taps, their loops are unrolled.
        if taps == 2:
            _mix(pixels, 3 * width, boxes, 2, down, across, sums)
        elif taps == 3:
            _mix(pixels, 3 * width, boxes, 3, down, across, sums)
        elif taps == 4:
            _mix(pixels, 3 * width, boxes, 4, down, across, sums)
        else:
            _mix(pixels, 3 * width, boxes, taps, down, across, sums)
        for i in range(size):
            store(colours, 3 * i, _load_half(sums, i * _LANES) + _load_half(sums, i * _LANES + 3))
        line = out[row].reshape(-1)
        if len(line) == size:
            for i in range(size):
                r, g, b = colours[3 * i], colours[3 * i + 1], colours[3 * i + 2]
                line[i] = red * r + green * g + blue * b
        else:
            for i in range(len(line)):
                line[i] = colours[i]


@numba.njit(fastmath=True, error_model="numpy")
def _weights(box: float, taps: int) -> tuple[NDArray[np.float32], NDArray[np.float32]]:
    """By phase: the share of a box in each row, and that in each lane of each pair of pixels."""
    # A box in the last rows begins up to two pixels after its first tap.
    down = np.empty((2 * _PHASES + 1, taps), np.float32)
    across = np.zeros((len(down), (taps + 1) // 2 * _LANES), np.float32)
    for phase in range(len(down)):
        for tap in range(taps):
            share = max(min(tap + 1, phase / _PHASES + box) - max(tap, phase / _PHASES), 0) / box
            down[phase, tap] = share / 255
            for colour in range(3):
                across[phase, tap // 2 * _LANES + tap % 2 * 3 + colour] = share
    return down.reshape(-1), across.reshape(-1)


@_helper
def _phases(first: float, step: float, number: int, last: float) -> np.int32:
    """Along one axis, where a row's box begins. None leaves the picture."""
    moved = np.float32(step * _PHASES) * np.float32(np.int32(number))
    place = np.float32(first * _PHASES + 0.5) + moved
    return np.int32(min(max(place, np.float32(0)), np.float32(last * _PHASES)))


@_helper
def _mix(
    pixels: NDArray[np.uint8],
    pitch: int,
    boxes: tuple[NDArray[np.uint32], ...],
    taps: int,
    down: NDArray[np.float32],
    across: NDArray[np.float32],
    out: NDArray[np.float32],
) -> None:
    """For each box of a row, the weighted sum of the pairs of pixels under it."""
    (starts, x_phases, y_phases), pairs = boxes, (taps + 1) // 2
    for i in range(len(starts)):
        total = _spread(np.float32(0))
        for pair in range(pairs):
            column = _spread(np.float32(0))
            for tap in range(taps):
                weight = down[np.uintp(y_phases[i] * taps + tap)]
                column = _load_pair(pixels, starts[i] + tap * pitch + 6 * pair) * weight + column
            total = column * _load(across, (x_phases[i] * pairs + pair) * _LANES) + total
        store(out, i * _LANES, total)
