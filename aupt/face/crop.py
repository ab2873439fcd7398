"""Cropping and resizing rotated ROIs in one Numba kernel, which reads only the pixels inside them.

Each output pixel is the mean of a box of source pixels. A box's *phase* is where it begins within
a pixel, and its *taps* are the source pixels that it touches along one axis.
"""

from collections.abc import Sequence
from typing import Any

import numba
import numpy as np
from numpy.typing import NDArray

from aupt.face.roi import ROI, Image, image_centre
from aupt.simd import broadcaster, byte_loader, loader, store

_LUMA = (0.299, 0.587, 0.114)  # ITU-R BT.601
_BITS = 8
_PHASES = 1 << _BITS
"""Positions are rounded to 1 / _PHASES of a pixel, so that weights can come from a table."""
_LANES = 8
"""One vector holds two neighbouring RGB pixels, and two more bytes whose weight is 0."""
_load_pair, _load, _broadcast = byte_loader(_LANES), loader(_LANES), broadcaster(_LANES)
_load_half = loader(_LANES // 2)
# Without reference counting, passing an array to a helper is free.
_OPTIONS: dict[str, Any] = {"_nrt": False, "fastmath": True, "error_model": "numpy"}
_helper = numba.njit(forceinline=True, **_OPTIONS)


def crop_and_resize(
    images: Sequence[Image], rois: ROI, size: int, blur: float = 1.0, grey: bool = False
) -> NDArray[np.float32]:
    """Crop one rotated ROI from each image, and resize it. Beyond an image its edge is repeated.

    Args:
        images: N images, each (H, W, 3) `uint8` RGB, of any sizes.
        rois: (N, 2) the ROI in each image.
        size: The side of the result in pixels.
        blur: Antialiasing: the width, in output pixels, of the box that each output pixel
            averages. The box is at least one source pixel wide, which is bilinear interpolation,
            so the smoothing grows gradually as a face comes closer.
        grey: Return the luma instead of RGB.

    Returns:
        (N, size, size, 3) `float32` from 0 to 1, or (N, size, size, 1) if `grey`.

    Example:
        >>> image = np.zeros((90, 160, 3), np.uint8)
        >>> centre_square = np.array([[0j, 1]])
        >>> crop_and_resize([image], centre_square, 32).shape
        (1, 32, 32, 3)
    """
    out = np.empty((len(images), size, size, 1 if grey else 3), np.float32)
    for image, (centre, edge), target in zip(images, rois.tolist(), out, strict=True):
        if image.dtype != np.uint8 or image.shape[2:] != (3,) or not image.size:
            raise ValueError(f"expected (H, W, 3) uint8 RGB, not {image.shape} {image.dtype}")
        height, width, _ = image.shape
        middle, step = image_centre(image) + centre * height, edge * height / size
        box = float(min(max(1, blur * abs(step)), width, height))
        first = middle - (step * (size - 1) + box) * (0.5 + 0.5j)
        pixels = image.ravel()
        reach = (abs(step.real) + abs(step.imag)) * size / 2 + box + _LANES
        to_corner = max(width - max(middle.real, 0), height - max(middle.imag, 0))
        if to_corner < reach or height < box + 2:
            # The kernel also reads pixels whose weight is 0, which here may lie past the array.
            pixels = np.append(pixels, np.zeros(6 * width + 2 * _LANES, np.uint8))
        pixels.flags.writeable = False  # Numba would compile again for a writable array.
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
    """Fill `out`. In source pixels, the first box begins at `first`, and the next `step` later."""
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
    """Tables of weights by phase: for each row of a box, and for each lane of its pixel pairs."""
    # At the bottom edge the taps are moved up to stay inside, so a phase can reach two pixels.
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
    """Where box `number` of a row begins along one axis, in phases, clamped to the image."""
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
        total = _broadcast(np.float32(0))
        for pair in range(pairs):
            column = _broadcast(np.float32(0))
            for tap in range(taps):
                weight = down[np.uintp(y_phases[i] * taps + tap)]
                column = _load_pair(pixels, starts[i] + tap * pitch + 6 * pair) * weight + column
            total = column * _load(across, (x_phases[i] * pairs + pair) * _LANES) + total
        store(out, i * _LANES, total)
