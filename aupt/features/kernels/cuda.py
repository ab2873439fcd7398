"""The Triton kernels. A program takes one block, or part of one, through a run of frames.

Each lane owns a few pixels of one column. They share the transforms of the rows around them, and
earlier frames stay in registers, so no response and no code goes through memory. The video is
padded first, which makes every neighbour's address a constant offset: clamping them in place costs
so many registers that the kernel spills.
"""

# Triton gives annotations its own meaning, and builds tuples while it compiles.
# mypy: allow-untyped-defs, allow-incomplete-defs
# mypy: disable-error-code="assignment, annotation-unchecked"

from functools import lru_cache
from itertools import chain
from typing import Any

import torch
import triton
import triton.language as tl
from torch import Tensor

from aupt.features.grid import block_edges, count_dtype
from aupt.features.operators import LocalBinary, LocalPhase, Operator

_LANES = 128  # One for each thread of Triton's default four warps.
_PROGRAMS = 8192  # Enough to fill a large GPU several times over.
_MIN_FRAMES = 8  # Per program, which filters Wt - 1 more frames than it codes.


def codes(operator: Operator, video: Tensor) -> Tensor:
    """Return the (planes, T, H, W) `uint8` codes of a (T, H, W) `uint8` video."""
    result = video.new_empty(operator.n_planes, *video.shape)
    _launch(operator, video, (1, 1), result)
    return result


def counts(operator: Operator, video: Tensor, blocks: tuple[int, int]) -> Tensor:
    """Return the (T, blocks, planes, codes) histograms of a (T, H, W) `uint8` video."""
    dtype = count_dtype((video.shape[1], video.shape[2]), blocks)
    parts = _parts(operator, video, blocks)
    shape = (len(video), blocks[0] * blocks[1], parts, operator.n_planes, operator.n_codes)
    result = video.new_empty(shape, dtype=dtype)
    _launch(operator, video, blocks, result)
    return result.squeeze(2) if parts == 1 else result.sum(2, dtype=dtype)


def _specialise(operator: Operator, width: int) -> tuple[Any, dict[str, Any]]:
    """An operator's kernel, and the constants that it is compiled with for frames of this width."""
    shared = {
        "PITCH": triton.cdiv(width + operator.kernel_size[2] - 1, 32) * 32,
        "LANES": _LANES,
        "ROWS": _rows(operator),
        "N_PLANES": operator.n_planes,
        "N_CODES": operator.n_codes,
    }
    if isinstance(operator, LocalPhase):
        taps = [tuple(value for tap in axis for value in tap) for axis in operator.taps]
        own = dict(zip(("TAPS_T", "TAPS_Y", "TAPS_X"), taps, strict=True))
        return _local_phase, shared | own | {"THRESHOLDS": operator.thresholds}
    dt, dy, dx = zip(*chain(*operator.neighbours), strict=True)
    return _local_binary, shared | {"DT": dt, "DY": dy, "DX": dx}


def _rows(operator: Operator) -> int:
    """Pixels per lane. Each keeps 6 Wt values in registers."""
    depth = operator.kernel_size[0]
    return 4 if depth <= 3 else 2 if depth <= 7 else 1


def _parts(operator: Operator, video: Tensor, blocks: tuple[int, int]) -> int:
    """How many programs share the largest block."""
    height, width = (block_edges(n, k)[1] for n, k in zip(video.shape[1:], blocks, strict=True))
    return triton.cdiv(triton.cdiv(height, _rows(operator)) * width, _LANES)


def _launch(operator: Operator, video: Tensor, blocks: tuple[int, int], out: Tensor) -> None:
    n_frames, height, width = video.shape
    _, ry, rx = (size // 2 for size in operator.kernel_size)
    kernel, constants = _specialise(operator, width)
    if isinstance(operator, LocalBinary):
        constants["labels"] = _labels(operator, video.device)
    # A lane's last rows may lie below the frame.
    n_rows, pitch = height + 2 * ry + constants["ROWS"] - 1, constants["PITCH"]
    padded = video.new_empty(n_frames, n_rows, pitch, dtype=torch.float16)
    parts = _parts(operator, video, blocks)
    n_tiles = blocks[0] * blocks[1] * parts
    run = max(_MIN_FRAMES, n_frames * n_tiles // _PROGRAMS)
    with torch.cuda.device_of(video):
        _pad[n_frames * triton.cdiv(n_rows * pitch, 1024),](
            video.contiguous(), padded, height, width, n_rows, ry, rx, operator.centre, pitch, 1024
        )
        kernel[n_tiles, triton.cdiv(n_frames, run)](
            padded[:, ry:, rx:], out, *video.shape, n_rows, *blocks, parts, run, **constants
        )


@lru_cache
def _labels(operator: LocalBinary, device: torch.device) -> Tensor:
    return torch.tensor(operator.labels, dtype=torch.uint8, device=device)


# Triton would compile again for each size that is 1 or a multiple of 16.
_SIZES = ["n_frames", "height", "width", "n_rows", "block_rows", "block_columns", "parts", "run"]


@triton.jit
def _pad(
    video, padded, height, width, n_rows, ry, rx, centre, PITCH: tl.constexpr, SIZE: tl.constexpr
):
    """Repeat the edges and centre the grey levels. Half precision holds them exactly."""
    per_frame = tl.cdiv(n_rows * PITCH, SIZE)
    t = (tl.program_id(0) // per_frame).to(tl.int64)
    i = tl.program_id(0) % per_frame * SIZE + tl.arange(0, SIZE)
    y, x = _clamp(i // PITCH - ry, height), _clamp(i % PITCH - rx, width)
    level = tl.load(video + t * height * width + (y * width + x)).to(tl.float32) - centre
    tl.store(padded + t * n_rows * PITCH + i, level, i < n_rows * PITCH)


@triton.jit
def _clamp(index, size):
    return tl.minimum(tl.maximum(index, 0), size - 1)


@triton.jit
def _locate(height, width, block_rows, block_columns, parts, PITCH, LANES, ROWS):
    """Each lane's top pixel, the row at which its block ends, and its offset in a padded frame."""
    block, part = tl.program_id(0) // parts, tl.program_id(0) % parts
    row, column = block // block_columns, block % block_columns
    top, bottom = tl.cdiv(row * height, block_rows), tl.cdiv((row + 1) * height, block_rows)
    left = tl.cdiv(column * width, block_columns)
    span = tl.cdiv((column + 1) * width, block_columns) - left
    lane = part * LANES + tl.arange(0, LANES)
    y, x = top + lane // span * ROWS, left + lane % span
    return y, x, bottom, tl.minimum(y, bottom - 1) * PITCH + x


@triton.jit
def _frame(video, t, n_frames, n_rows, PITCH):
    return video + _clamp(t, n_frames).to(tl.int64) * n_rows * PITCH


@triton.jit
def _write(out, shape, t, y, x, bottom, codes, PLANE, N_PLANES, N_CODES):
    """Store a plane's codes, one vector for each row, or their histogram, as `out` asks."""
    n_frames, height, width = shape
    if out.dtype.element_ty == tl.uint8:
        frame = out + (PLANE * n_frames + tl.cast(t, tl.int64)) * height * width
        for row in tl.static_range(len(codes)):
            tl.store(frame + (y + row) * width + x, codes[row].to(tl.uint8), y + row < bottom)
    else:
        inside = ()
        for row in tl.static_range(len(codes)):
            inside += (y + row < bottom,)
        code = tl.arange(0, 256 if N_CODES > 64 else 64)
        histogram = tl.histogram(_merge(codes), code.shape[0], _merge(inside))
        tile = tl.cast(t, tl.int64) * tl.num_programs(0) + tl.program_id(0)
        tl.store(out + (tile * N_PLANES + PLANE) * N_CODES + code, histogram, code < N_CODES)


@triton.jit
def _merge(rows):
    """One, two or four vectors as one, since every histogram costs a pass through shared memory."""
    if len(rows) == 4:
        merged = tl.join(tl.join(rows[0], rows[1]), tl.join(rows[2], rows[3]))
    elif len(rows) == 2:
        merged = tl.join(rows[0], rows[1])
    else:
        merged = rows[0]
    return tl.ravel(merged)


@triton.jit
def _transform(samples, FIRST, STEP, TAPS):
    """The Fourier coefficients at 0 and 1 / W of W samples: (sum, real, imaginary)."""
    RADIUS: tl.constexpr = len(TAPS) // 2 - 1
    total = samples[FIRST + RADIUS * STEP]
    real = total
    imag = tl.zeros_like(total)
    for k in tl.static_range(1, RADIUS + 1):
        before, after = samples[FIRST + (RADIUS - k) * STEP], samples[FIRST + (RADIUS + k) * STEP]
        total += after + before
        real += (after + before) * TAPS[2 * k]
        imag += (after - before) * TAPS[2 * k + 1]
    return total, real, imag


@triton.jit
def _second_axis(spectra, STEP, TAPS, THRESHOLD, ROWS):
    """Each row's code from the transforms along a plane's first axis (equations 1-3)."""
    codes = ()
    for row in tl.static_range(ROWS):
        _, sum_re, sum_im = _transform(spectra, 3 * row, STEP, TAPS)
        re_sum, re_re, re_im = _transform(spectra, 3 * row + 1, STEP, TAPS)
        im_sum, im_re, im_im = _transform(spectra, 3 * row + 2, STEP, TAPS)
        responses = (re_sum, sum_re, re_re - im_im, re_re + im_im)
        responses += (im_sum, sum_im, im_re + re_im, im_re - re_im)
        code = tl.zeros(re_sum.shape, tl.int32)
        for bit in tl.static_range(8):
            code |= tl.where(responses[bit] >= THRESHOLD, 1 << bit, 0)
        codes += (code,)
    return codes


@triton.jit(do_not_specialize=_SIZES)
def _local_phase(
    video,
    out,
    n_frames,
    height,
    width,
    n_rows,
    block_rows,
    block_columns,
    parts,
    run,
    PITCH: tl.constexpr,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
    N_PLANES: tl.constexpr,
    N_CODES: tl.constexpr,
    TAPS_T: tl.constexpr,
    TAPS_Y: tl.constexpr,
    TAPS_X: tl.constexpr,
    THRESHOLDS: tl.constexpr,
):
    RT: tl.constexpr = len(TAPS_T) // 2 - 1
    RY: tl.constexpr = len(TAPS_Y) // 2 - 1
    RX: tl.constexpr = len(TAPS_X) // 2 - 1
    shape = (n_frames, height, width)
    y, x, bottom, own = _locate(height, width, block_rows, block_columns, parts, PITCH, LANES, ROWS)
    start = tl.program_id(1) * run
    stop = tl.minimum(start + run, n_frames)

    # The 1-D transforms of the last Wt - 1 frames, in (frame, row, part) order.
    past_x = ()
    for _ in tl.static_range(2 * RT * ROWS * 3):
        past_x += (tl.zeros((LANES,), tl.float32),)
    past_y = past_x

    for t in range(start - RT, stop + RT):
        pixels = _frame(video, t, n_frames, n_rows, PITCH) + own
        along_x, column = (), ()
        for dy in tl.static_range(-RY, ROWS + RY):
            line = ()
            for dx in tl.static_range(-RX, RX + 1):
                line += (tl.load(pixels + (dy * PITCH + dx)).to(tl.float32),)
            along_x += _transform(line, 0, 1, TAPS_X)
            column += (line[RX],)
        if t >= start and t < stop:
            xy = _second_axis(along_x, 3, TAPS_Y, THRESHOLDS[0], ROWS)
            _write(out, shape, t, y, x, bottom, xy, 0, N_PLANES, N_CODES)
        if N_PLANES > 1:
            ring_x, ring_y = past_x + along_x[3 * RY : 3 * (RY + ROWS)], past_y
            for row in tl.static_range(ROWS):
                ring_y += _transform(column, row, 1, TAPS_Y)
            if t >= start + RT:
                xt = _second_axis(ring_x, 3 * ROWS, TAPS_T, THRESHOLDS[1], ROWS)
                _write(out, shape, t - RT, y, x, bottom, xt, 1, N_PLANES, N_CODES)
                yt = _second_axis(ring_y, 3 * ROWS, TAPS_T, THRESHOLDS[2], ROWS)
                _write(out, shape, t - RT, y, x, bottom, yt, 2, N_PLANES, N_CODES)
            past_x, past_y = ring_x[3 * ROWS :], ring_y[3 * ROWS :]


@triton.jit(do_not_specialize=_SIZES)
def _local_binary(
    video,
    out,
    n_frames,
    height,
    width,
    n_rows,
    block_rows,
    block_columns,
    parts,
    run,
    labels,
    PITCH: tl.constexpr,
    LANES: tl.constexpr,
    ROWS: tl.constexpr,
    N_PLANES: tl.constexpr,
    N_CODES: tl.constexpr,
    DT: tl.constexpr,  # The neighbours' offsets, eight for each plane.
    DY: tl.constexpr,
    DX: tl.constexpr,
):
    shape = (n_frames, height, width)
    y, x, bottom, own = _locate(height, width, block_rows, block_columns, parts, PITCH, LANES, ROWS)
    start = tl.program_id(1) * run
    for t in range(start, tl.minimum(start + run, n_frames)):
        for plane in tl.static_range(N_PLANES):
            codes = ()
            for row in tl.static_range(ROWS):
                centre = tl.load(_frame(video, t, n_frames, n_rows, PITCH) + own + row * PITCH)
                pattern = tl.zeros((LANES,), tl.int32)
                for k in tl.static_range(8 * plane, 8 * plane + 8):
                    pixels = _frame(video, t + DT[k], n_frames, n_rows, PITCH) + own
                    neighbour = tl.load(pixels + ((row + DY[k]) * PITCH + DX[k]))
                    pattern |= tl.where(neighbour >= centre, 1 << k % 8, 0)
                codes += (tl.load(labels + pattern).to(tl.int32),)
            _write(out, shape, t, y, x, bottom, codes, plane, N_PLANES, N_CODES)
