"""The Numba kernels. Each takes one tile of the image through consecutive frames.

The filters are Wt frames long, so the last Wt frames are kept in a ring buffer. Filter taps are
tuples, so that each kernel size is compiled with its loops unrolled. Indices are unsigned where
it matters, which skips Numba's test for negative ones.
"""

from typing import Any, NamedTuple

import numpy as np
from numba import njit, uint32, uintp

from aupt.simd import NATIVE_LANES, at_least, loader, store

LANES = NATIVE_LANES
load = loader(LANES)

Array = np.ndarray
Taps = tuple[tuple[float, float], ...]

# The kernels allocate nothing, so they need no reference counts (`_nrt`).
_OPTIONS: dict[str, Any] = {"_nrt": False, "no_cfunc_wrapper": True, "error_model": "numpy"}
_INLINE: dict[str, Any] = {"forceinline": True, "no_cpython_wrapper": True}
_kernel = njit(cache=True, nogil=True, **_OPTIONS)
_inline = njit(**_INLINE, **_OPTIONS)

# Codes are counted this many pixels after they are made, so that the processor can do the scalar
# counting while it waits for the vector arithmetic.
_LAG = 4 * LANES


class Tile(NamedTuple):
    """A rectangle of the frame that is small enough for the cache."""

    top: int
    left: int
    height: int
    width: int
    stride: int  # The width, rounded up to whole vectors.
    blocks: Array  # The blocks that it touches.
    fresh: bool  # Whether no earlier tile has touched them.
    bins: Array  # For each pixel, where its block begins in `Scratch.histograms`.


class Scratch(NamedTuple):
    """One thread's working memory."""

    pixels: Array  # (Wt, -): a ring of tiles with their margins.
    spectra: Array  # (2, Wt, -): rings of 1-D transforms along x and y, as (sum, real, imaginary).
    bins: Array  # `Tile.bins` plus the codes of one plane.
    histograms: Array  # (a spare and `Tile.blocks`, planes, codes), flattened.
    offsets: Array  # From a pixel to its eight LBP neighbours in `pixels`.


@_inline
def _read(video: Array, t: int, tile: Tile, ry: int, rx: int, centre: int, pixels: Array) -> None:
    """Copy a tile and its margin from frame t, repeating the video's edges."""
    n_frames, height, width = video.shape
    pitch, left = _pitch(tile, rx), tile.left - rx
    start, stop = max(-left, 0), min(width - left, pitch)
    for y in range(tile.height + 2 * ry):
        row = video[min(max(t, 0), n_frames - 1), min(max(tile.top + y - ry, 0), height - 1)]
        for x in range(start):
            pixels[uintp(y * pitch + x)] = row[0] - np.float32(centre)
        for x in range(start, stop):
            pixels[uintp(y * pitch + x)] = row[uintp(left + x)] - np.float32(centre)
        for x in range(stop, pitch):
            pixels[uintp(y * pitch + x)] = row[-1] - np.float32(centre)


@_inline
def _pitch(tile: Tile, rx: int) -> int:
    return tile.stride + (2 * rx + LANES - 1) // LANES * LANES


@_inline
def _write_codes(tile: Tile, bins: Array, codes: Array) -> None:
    for y in range(tile.height):
        for x in range(tile.width):
            i = uintp(y * tile.stride + x)
            codes[uintp(tile.top + y), uintp(tile.left + x)] = bins[i] - tile.bins[i]


@_inline
def _write_counts(tile: Tile, histograms: Array, counts: Array) -> None:
    """Add a tile's histograms to its frame's, and clear them for the next."""
    n_bins = counts.shape[1]
    for slot in range(len(tile.blocks)):
        own, total = histograms[(slot + 1) * n_bins :], counts[tile.blocks[slot]]
        for i in range(n_bins):
            total[i] = own[i] if tile.fresh else total[i] + own[i]
            own[i] = 0


@_inline
def _transform(source: Array, i: int, step: int, first: int, taps: Taps) -> Any:
    """The Fourier coefficients at 0 and 1 / W of a ring of W samples: (sum, real, imaginary).

    The samples lie `step` apart from `i` on, and the earliest is number `first`.
    """
    radius, size = len(taps) - 1, 2 * len(taps) - 1
    total = real = load(source, i + (first + radius) % size * step)
    imag = total - total
    for k in range(1, radius + 1):
        before = load(source, i + (first + radius - k) % size * step)
        after = load(source, i + (first + radius + k) % size * step)
        cos, sin = taps[k]
        total = total + (after + before)
        real = real + (after + before) * cos
        imag = (after - before) * sin if k == 1 else imag + (after - before) * sin
    return total, real, imag


@_inline
def _first_axis(
    pixels: Array, pitch: int, height: int, width: int, step: int, taps: Taps, spectra: Array
) -> None:
    for y in range(height):
        for x in range(0, width, LANES):
            total, real, imag = _transform(pixels, y * pitch + x, step, 0, taps)
            i = 3 * (y * width + x)
            store(spectra, i, total)
            store(spectra, i + LANES, real)
            store(spectra, i + 2 * LANES, imag)


@_inline
def _second_axis(
    spectra: Array,
    step: int,
    first: int,
    taps: Taps,
    threshold: float,
    tile: Tile,
    bins: Array,
    histograms: Array,
) -> None:
    """Finish the four 2-D coefficients of a plane, then code and count them (equations 1-3)."""
    n_pixels = len(tile.bins)
    for i in range(0, n_pixels, LANES):
        if i >= _LAG:
            for lane in range(LANES):
                histograms[uint32(bins[uintp(i - _LAG + lane)])] += 1
        _, sum_re, sum_im = _transform(spectra, 3 * i, step, first, taps)
        re_sum, re_re, re_im = _transform(spectra, 3 * i + LANES, step, first, taps)
        im_sum, im_re, im_im = _transform(spectra, 3 * i + 2 * LANES, step, first, taps)
        code = (
            at_least(re_sum, threshold, 0)
            | at_least(sum_re, threshold, 1)
            | at_least(re_re - im_im, threshold, 2)
            | at_least(re_re + im_im, threshold, 3)
            | at_least(im_sum, threshold, 4)
            | at_least(sum_im, threshold, 5)
            | at_least(im_re + re_im, threshold, 6)
            | at_least(im_re - re_im, threshold, 7)
        )
        store(bins, i, load(tile.bins, i) | code)
    for i in range(max(n_pixels - _LAG, 0), n_pixels):
        histograms[uint32(bins[uintp(i)])] += 1


@_kernel
def local_phase(
    taps_t: Taps,
    taps_y: Taps,
    taps_x: Taps,
    thresholds: Array,
    centre: int,
    video: Array,
    start: int,
    stop: int,
    tile: Tile,
    scratch: Scratch,
    codes: Array,
    counts: Array,
) -> None:
    """Write one tile's LPQ `codes` or `counts`, whichever is not empty, for frames start:stop."""
    rt, ry, rx = len(taps_t) - 1, len(taps_y) - 1, len(taps_x) - 1
    depth, pitch, row = 2 * rt + 1, _pitch(tile, rx), 3 * tile.stride
    pixels, spectra, bins = scratch.pixels[0], scratch.spectra, scratch.bins
    for t in range(start - 2 * rt, stop):
        _read(video, t + rt, tile, ry, rx, centre, pixels)
        along_x, along_y = spectra[0, (t + rt) % depth], spectra[1, (t + rt) % depth, ry * row :]
        _first_axis(pixels, pitch, tile.height + 2 * ry, tile.stride, 1, taps_x, along_x)
        if len(thresholds) > 1:
            _first_axis(pixels[rx:], pitch, tile.height, tile.stride, pitch, taps_y, along_y)
        if t < start:
            continue
        for plane in range(len(thresholds)):
            histograms, threshold = scratch.histograms[256 * plane :], thresholds[plane]
            if plane == 0:
                source = spectra[0, t % depth]
                _second_axis(source, row, 0, taps_y, threshold, tile, bins, histograms)
            else:
                source, step = spectra[plane - 1, 0, ry * row :], spectra.shape[2]
                _second_axis(source, step, t - rt, taps_t, threshold, tile, bins, histograms)
            if len(codes):
                _write_codes(tile, bins, codes[plane, t])
        if len(counts):
            _write_counts(tile, scratch.histograms, counts[t])


@_kernel
def local_binary(
    radii: tuple[int, int, int],
    neighbours: Array,
    labels: Array,
    video: Array,
    start: int,
    stop: int,
    tile: Tile,
    scratch: Scratch,
    codes: Array,
    counts: Array,
) -> None:
    """Write one tile's LBP `codes` or `counts`, whichever is not empty, for frames start:stop."""
    (rt, ry, rx), ring, bins = radii, scratch.pixels, scratch.bins
    depth, pitch, n_codes = 2 * rt + 1, _pitch(tile, rx), counts.shape[2] // len(neighbours)
    for t in range(start - 2 * rt, stop):
        _read(video, t + rt, tile, ry, rx, 0, ring[(t + rt) % depth])
        if t < start:
            continue
        for plane in range(len(neighbours)):
            for bit in range(8):
                dt, dy, dx = neighbours[plane, bit]
                scratch.offsets[bit] = (t + dt) % depth * ring.shape[1] + dy * pitch + dx
            for y in range(tile.height):
                for x in range(0, tile.stride, LANES):
                    i = (y + ry) * pitch + x + rx
                    centre = load(ring[t % depth], i)
                    pattern = at_least(load(ring, i + scratch.offsets[0]), centre, 0)
                    for bit in range(1, 8):
                        neighbour = load(ring, i + scratch.offsets[bit])
                        pattern = pattern | at_least(neighbour, centre, bit)
                    store(bins, y * tile.stride + x, pattern)
            histograms = scratch.histograms[n_codes * plane :]
            for i in range(len(tile.bins)):
                bins[uintp(i)] = place = tile.bins[uintp(i)] + labels[uint32(bins[uintp(i)])]
                histograms[uint32(place)] += 1
            if len(codes):
                _write_codes(tile, bins, codes[plane, t])
        if len(counts):
            _write_counts(tile, scratch.histograms, counts[t])


@_kernel
def slide(
    counts: Array,
    bins: Array | None,
    start: Array,
    stop: Array,
    edges: Array,
    planes: Array,
    areas: Array,
    sums: Array,
    out: Array,
) -> None:
    """Running sums of `counts` (T, features) over `start:stop` (frames, planes), normalised.

    `edges` split the features, or those that `bins` chooses, into segments within one histogram.
    """
    for i in range(len(out)):
        for j in range(len(planes)):
            first, last = start[i, uintp(planes[j])], stop[i, uintp(planes[j])]
            old_first, old_last = start[i - 1, uintp(planes[j])], stop[i - 1, uintp(planes[j])]
            left, right = uintp(edges[j]), uintp(edges[j + 1])
            if i == 0 or not 0 <= 2 * (first - old_first) < last - first or last < old_last:
                old_first = old_last = first  # After a jump it is cheaper to begin afresh.
                for k in range(left, right):
                    sums[k] = 0
            for t in range(old_first, first):
                for k in range(left, right):
                    sums[k] -= counts[uintp(t), k if bins is None else uintp(bins[k])]
            for t in range(old_last, last):
                for k in range(left, right):
                    sums[k] += counts[uintp(t), k if bins is None else uintp(bins[k])]
            n_pixels = np.float32((last - first) * areas[j])
            for k in range(left, right):
                out[i, k] = np.float32(sums[k]) / n_pixels
