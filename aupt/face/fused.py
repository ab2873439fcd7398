"""Runs a stack of the mesh's blocks on the CPU in one Numba kernel.

The torch modules in `blocks` define the result. Their convolutions are so thin that torch spends
most of its time moving feature maps through memory. Here a block is one pass, four pixels at a
time, and a feature map goes through the whole stack while it is in the cache.

Feature maps are flat arrays of (side + 2, side + 2, channels), with a border of zeros.
"""

import warnings
from typing import Any, TypeAlias

import numba
import numpy as np
import torch
from numpy.typing import NDArray
from torch import Tensor, nn

from aupt.face.blocks import BlazeBlock, Squeeze, Stack, Stem
from aupt.simd import broadcaster, if_above, loader, store

LANES = 16
load, broadcast = loader(LANES), broadcaster(LANES)

Floats: TypeAlias = NDArray[np.float32]
Four: TypeAlias = tuple[Any, Any, Any, Any]
"""A position, or a vector, for each pixel of a tile."""

_STEM, _BLOCK, _SQUEEZE = range(3)

# Without reference counting, passing an array to a helper is free.
_OPTIONS: dict[str, Any] = {"_nrt": False, "error_model": "numpy"}
_helper = numba.njit(forceinline=True, **_OPTIONS)


def fuse(network: nn.Module) -> None:
    """Replace each `Stack` in a network by a `FusedStack`, in place. Load the weights first.

    The kernel rests on Numba's internals. If a release cannot compile it, the network stays as
    it is, with a warning.
    """
    maps, flat = np.empty((0, 2, 2, LANES), np.float32), np.empty(0, np.float32)
    try:
        _run(maps, np.empty((0, 5), np.intp), flat, maps, flat, flat, flat)
    except Exception as error:  # A changed internal can raise anything.
        problem = f"Numba {numba.__version__} cannot compile aupt's face network"
        warnings.warn(f"{problem} ({type(error).__name__}), so tracking is slower.", stacklevel=2)
        return
    for parent in list(network.modules()):
        for name, child in parent.named_children():
            if isinstance(child, Stack):
                setattr(parent, name, FusedStack(child))


class FusedStack(nn.Module):
    """Computes the same as a `Stack`, in one Numba kernel.

    It is for `FaceFinder`'s eager inference on the CPU only. The kernel is not a registered
    operator, so compile, export or trace the network that has not been fused.

    Args:
        stack: Blocks whose output channels are multiples of 16. Their weights are copied.
    """

    def __init__(self, stack: Stack) -> None:
        super().__init__()
        layers, weights, start = [], [], 0
        for block in stack:
            layer, packed = _pack(block)
            layers.append((*layer, start))
            weights.append(packed)
            start += len(packed)
        self.layers = np.array(layers, np.intp)
        self.weights = torch.cat(weights).numpy()

    def forward(self, x: Tensor) -> Tensor:
        """Map square feature maps (N, C, side, side) as the stack does."""
        _, channels, height, side = x.shape
        capacity = channels * (side + 2) ** 2
        for _, _, outputs, stride, _ in self.layers.tolist():
            side //= stride
            capacity = max(capacity, outputs * (side + 2) ** 2)
        if (
            channels != self.layers[0, 1]
            or height != x.shape[3]
            or height * channels % LANES
            or side < 2
        ):
            raise ValueError(f"the stack takes square maps that suit its blocks, not {x.shape}")
        # torch aligns its memory to the cache's lines, and NumPy does not.
        out = torch.empty(len(x), side, side, outputs, dtype=torch.float32)
        scratch = torch.empty(3, capacity + -capacity % LANES, dtype=torch.float32).numpy()
        images = x.float().permute(0, 2, 3, 1).contiguous().numpy()
        _run(images, self.layers, self.weights, out.numpy(), *scratch)
        return out.permute(0, 3, 1, 2)


def _pack(block: nn.Module) -> tuple[tuple[int, int, int, int], Tensor]:
    """A block's kind, inputs, outputs and stride, and its weights in the order they are read.

    That is: the nine depthwise taps for each LANES inputs; then the bias, the slope and the
    matrix for each LANES outputs.
    """
    if isinstance(block, BlazeBlock):
        kind, stride, convolution = _BLOCK, block.stride, block.pointwise
        taps = block.depthwise.weight.reshape(-1, LANES, 9).mT.flatten()
        # The depthwise bias is folded into the pointwise one.
        carried = convolution.weight.flatten(1) * block.depthwise.get_parameter("bias")
        bias = convolution.get_parameter("bias") + carried.sum(1)
    else:
        assert isinstance(block, Stem | Squeeze)
        kind, stride = (_STEM, 2) if isinstance(block, Stem) else (_SQUEEZE, 1)
        convolution, taps = block.convolution, torch.empty(0)
        bias = convolution.get_parameter("bias")
    if convolution.out_channels % LANES:
        raise ValueError(f"a fused block's channels must be a multiple of {LANES}")
    matrix = convolution.weight.permute(0, 2, 3, 1).flatten(1)
    rows = torch.column_stack([bias, block.activation.weight, matrix])
    panels = rows.unflatten(0, (-1, LANES)).mT.flatten()
    layer = (kind, convolution.in_channels, convolution.out_channels, stride)
    return layer, torch.cat([taps, panels]).detach()


@_helper
def _each(vector: Any) -> Four:
    return vector, vector, vector, vector


@_helper
def _load(x: Floats, at: Four, offset: int) -> Four:
    return (
        load(x, at[0] + offset),
        load(x, at[1] + offset),
        load(x, at[2] + offset),
        load(x, at[3] + offset),
    )


@_helper
def _broadcast(x: Floats, at: Four, offset: int) -> Four:
    return (
        broadcast(x[np.uintp(at[0] + offset)]),
        broadcast(x[np.uintp(at[1] + offset)]),
        broadcast(x[np.uintp(at[2] + offset)]),
        broadcast(x[np.uintp(at[3] + offset)]),
    )


@_helper
def _multiply_add(values: Four, weight: Any, sums: Four) -> Four:
    return (
        values[0] * weight + sums[0],
        values[1] * weight + sums[1],
        values[2] * weight + sums[2],
        values[3] * weight + sums[3],
    )


@_helper
def _shortcut(x: Floats, at: int, pitch: int, channels: int, stride: int) -> Any:
    value = load(x, at)
    if stride == 2:
        for offset in (channels, pitch, pitch + channels):
            other = load(x, at + offset)
            value = if_above(value, other, other)
    return value


@_helper
def _layer(
    x: Floats,
    side: int,
    layer: tuple[int, int, int, int, int],
    weights: Floats,
    out: Floats,
    mixed: Floats,
) -> None:
    kind, inputs, outputs, stride, start = layer
    pitch, new_side = (side + 2) * inputs, side // stride
    new_pitch = (new_side + 2) * outputs
    panels = start + (9 * inputs if kind == _BLOCK else 0)
    panel_size = 2 + (9 * inputs if kind == _STEM else inputs)
    # The offset from a pixel to its first tap. Stride 2 pads only at the bottom and right.
    corner = -pitch - inputs if stride == 1 else 0
    in_mixed = (0, inputs, 2 * inputs, 3 * inputs)

    # A tile is 2x2 pixels. In a map with an odd side the last tiles overlap the ones before.
    for tile_row in range((new_side + 1) // 2):
        for tile_column in range((new_side + 1) // 2):
            row, column = min(2 * tile_row, new_side - 2), min(2 * tile_column, new_side - 2)
            first = (row * stride + 1) * pitch + (column * stride + 1) * inputs
            right, down = stride * inputs, stride * pitch
            at = (first, first + right, first + down, first + down + right)
            first = (row + 1) * new_pitch + (column + 1) * outputs
            to = (first, first + outputs, first + new_pitch, first + new_pitch + outputs)

            if kind == _BLOCK:
                for channel in range(0, inputs, LANES):
                    sums = _each(broadcast(np.float32(0)))
                    for dy in range(3):
                        for dx in range(3):
                            tap = load(weights, start + 9 * channel + (3 * dy + dx) * LANES)
                            values = _load(x, at, corner + dy * pitch + dx * inputs + channel)
                            sums = _multiply_add(values, tap, sums)
                    for i in range(4):
                        store(mixed, in_mixed[i] + channel, sums[i])

            source, origin = (mixed, in_mixed) if kind == _BLOCK else (x, at)
            runs, run = (3, 3 * inputs) if kind == _STEM else (1, inputs)
            for channel in range(0, outputs, LANES):
                panel = panels + channel * panel_size
                sums = _each(load(weights, panel))
                for dy in range(runs):
                    for k in range(run):
                        weight = load(weights, panel + (2 + dy * run + k) * LANES)
                        values = _broadcast(source, origin, dy * pitch + k)
                        sums = _multiply_add(values, weight, sums)
                slope = load(weights, panel + LANES)
                for i in range(4):
                    value = sums[i]
                    if kind == _BLOCK and channel < inputs:
                        value = value + _shortcut(x, at[i] + channel, pitch, inputs, stride)
                    store(out, to[i] + channel, if_above(value, np.float32(0), value * slope))


@_helper
def _clear_border(x: Floats, side: int, channels: int) -> None:
    pitch = (side + 2) * channels
    for i in range(pitch + channels):
        x[np.uintp(i)] = x[np.uintp((side + 1) * pitch - channels + i)] = 0
    for row in range(2, side + 1):
        for i in range(-channels, channels):
            x[np.uintp(row * pitch + i)] = 0


@_helper
def _copy(source: Floats, start: int, target: Floats, to: int, count: int) -> None:
    for i in range(0, count, LANES):
        store(target, to + i, load(source, start + i))


@numba.njit(cache=True, nogil=True, **_OPTIONS)
def _run(
    images: Floats,
    layers: NDArray[np.intp],
    weights: Floats,
    out: Floats,
    x: Floats,
    y: Floats,
    mixed: Floats,
) -> None:
    for n in range(len(images)):
        _, side, _, channels = images.shape
        for row in range(side):
            inside = ((row + 1) * (side + 2) + 1) * channels
            _copy(images, (n * side + row) * side * channels, x, inside, side * channels)
        for i in range(len(layers)):
            _clear_border(x, side, channels)
            kind, outputs, stride, start = layers[i, 0], layers[i, 2], layers[i, 3], layers[i, 4]
            if kind == _BLOCK and channels == outputs == LANES and stride == 1:
                # Constant sizes let the compiler unroll the 16-channel block's short loops.
                _layer(x, side, (_BLOCK, LANES, LANES, 1, start), weights, y, mixed)
            else:
                _layer(x, side, (kind, channels, outputs, stride, start), weights, y, mixed)
            x, y, side, channels = y, x, side // stride, outputs
        for row in range(side):
            inside = ((row + 1) * (side + 2) + 1) * channels
            _copy(x, inside, out, (n * side + row) * side * channels, side * channels)
