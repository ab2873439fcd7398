"""Numba kernels for the two costly steps of `aupt.learn.splits`, which defines them.

Indices are unsigned where it matters, which skips Numba's test for negative ones.
"""

from itertools import pairwise
from typing import Any

import numpy as np
import torch
from numba import njit, uintp
from torch import Tensor
from torch.nn.functional import pad

from aupt.simd import broadcaster, loader, store
from aupt.threads import map_in_threads

Array = np.ndarray

_LANES = 16
_PROBLEMS = _LANES // 2  # A vector holds the weight and the residual of so many.
_ROWS_PER_JOB = 2_000_000  # A millisecond or more, which repays the start of a thread.
_load, _broadcast = loader(_LANES), broadcaster(_LANES)
_kernel: Any = njit(cache=True, nogil=True, error_model="numpy")


def sort_features(X: Tensor, order: Tensor, cuts: Tensor) -> None:
    """The fused form of `aupt.learn.splits.sort_features`."""
    # NumPy sorts integers with SIMD, several times as fast as any sort that returns indices.
    keys = np.empty(order.shape, np.int64)
    _pack(X.contiguous().view(torch.int32).numpy(), keys)
    keys.sort()
    _unpack(keys, order.numpy(), cuts.numpy())


def split_gains(
    order: Tensor, cuts: Tensor, table: Tensor, features: Tensor | None, floor: float
) -> Tensor:
    """The fused form of `aupt.learn.splits.split_gains`."""
    problems, rows, _ = table.shape
    # Problems with the same features form groups, each of which is summed in one vector.
    size = min(problems, _PROBLEMS) if features is None else 1
    groups = pad(table, (0, 0, 0, 0, 0, -problems % size)).view(-1, size, rows, 2).transpose(1, 2)
    flat = pad(groups.flatten(1), (0, _LANES))  # The last row's vector reaches past its end.
    if features is None:
        features = torch.arange(len(order), device="cpu").repeat(len(groups), 1)
    gains = table.new_empty(len(groups), size, features.shape[1])
    arrays = [tensor.contiguous().numpy() for tensor in (order, cuts, flat, features, gains)]
    jobs = min(max(features.numel() * rows // _ROWS_PER_JOB, 1), features.shape[1])
    ends = [features.shape[1] * job // jobs for job in range(jobs + 1)]
    map_in_threads(lambda span: _score(*arrays, *span, floor), list(pairwise(ends)))
    return gains.flatten(0, 1)[:problems]


@_kernel
def _pack(bits: Array, keys: Array) -> None:
    """Make keys (M, N) of the floats' bits (N, M): the falling value, and below it the row."""
    for feature in range(bits.shape[1]):
        for row in range(len(bits)):
            size = np.int64(bits[row, feature] & 0x7FFFFFFF)
            keys[feature, row] = ((size if bits[row, feature] < 0 else -size) << 32) + row


@_kernel
def _unpack(keys: Array, order: Array, cuts: Array) -> None:
    rows, bins = keys.shape[1], cuts.shape[1]
    above = np.empty(rows, cuts.dtype)
    for feature, own in enumerate(keys):
        first, previous = 0, own[0] >> 32
        for place in range(rows):
            first, previous = first if own[place] >> 32 == previous else place, own[place] >> 32
            order[feature, place], above[place] = own[place] & 0xFFFFFFFF, first
        for cut in range(bins):
            cuts[feature, cut] = above[cut if bins == rows else first * cut // (bins - 1)]


@_kernel
def _score(
    order: Array,
    cuts: Array,
    tables: Array,
    features: Array,
    gains: Array,
    start: int,
    stop: int,
    floor: float,
) -> None:
    """Fill `gains[group, problem, start:stop]`."""
    size, sums = gains.shape[1], np.empty((cuts.shape[1], _LANES), np.float32)
    for group, table in enumerate(tables):
        for column in range(start, stop):
            feature = features[group, column]
            bins = _sum_bins(order[feature], cuts[feature], table, uintp(2 * size), sums)
            for problem in range(size):
                weight = residual = best = 0.0
                for index in range(bins):
                    weight += sums[index, 2 * problem]
                    residual += sums[index, 2 * problem + 1]
                    best = max(best, residual * residual / max(weight - weight * weight, floor))
                gains[group, problem, column] = best


@njit(inline="always")
def _sum_bins(order: Array, cuts: Array, table: Array, stride: int, sums: Array) -> int:
    """Sum the table's rows in each of a feature's bins that holds any, and return their number."""
    zero, bins, place, cut = _broadcast(np.float32(0)), 0, 0, 1
    while place < cuts[-1]:
        while cuts[uintp(cut)] == place:
            cut += 1
        even, odd, end = zero, zero, cuts[uintp(cut)]
        # Two sums, as each addition must wait for the one before.
        while place + 1 < end:
            even = even + _load(table, uintp(order[uintp(place)]) * stride)
            odd = odd + _load(table, uintp(order[uintp(place + 1)]) * stride)
            place += 2
        if place < end:
            even = even + _load(table, uintp(order[uintp(place)]) * stride)
        store(sums, bins * _LANES, even + odd)
        bins, place = bins + 1, end
    return bins
