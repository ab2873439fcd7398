"""What the four descriptors share: backends, blocks, counting and windows."""

import os
from collections.abc import Callable, Sequence
from importlib import import_module
from importlib.util import find_spec
from numbers import Integral
from shutil import which
from types import ModuleType
from typing import Literal, get_args

import torch
from torch import Tensor, nn

from aupt.errors import UsageError
from aupt.features import windows
from aupt.features.convolution import FilterBank
from aupt.features.grid import count_dtype
from aupt.features.operators import PLANES, Operator

Backend = Literal["auto", "conv3d", "fused"]


class Descriptor(nn.Module):
    """Histograms of local codes, per block and plane, over a window of frames.

    Videos are grey, `uint8` and (T, H, W); any leading dimensions hold separate clips.

    Args:
        operator: What turns a neighbourhood into a code.
        blocks: Rows and columns of the grid. They need not divide the frame.
        window: How many frames a descriptor sees, at least the kernel's Wt.
        backend: "conv3d" is the definition and runs anywhere. "fused" is Numba on the CPU and
            Triton on CUDA. "auto" is "fused" wherever that can run.
    """

    def __init__(
        self, operator: Operator, blocks: tuple[int, int], window: int, backend: Backend
    ) -> None:
        super().__init__()
        if backend not in get_args(Backend):
            raise UsageError(f"backend must be one of {get_args(Backend)}, not {backend!r}")
        rows, columns = checked_sizes("blocks", blocks, 2)
        self.operator = operator
        self.blocks = (rows, columns)
        self.window = self._checked_window(window)
        self.backend = backend
        self.filters = FilterBank(operator)

    @property
    def planes(self) -> tuple[str, ...]:
        return PLANES[: self.operator.n_planes]

    @property
    def kernel_size(self) -> tuple[int, ...]:
        """(Wt, Wy, Wx), or (Wy, Wx) for a descriptor of single frames."""
        return self.operator.kernel_size[1:] if self._static else self.operator.kernel_size

    @property
    def n_codes(self) -> int:
        return self.operator.n_codes

    @property
    def n_features(self) -> int:
        return self._histograms.numel()

    def codes(self, video: Tensor) -> Tensor:
        """Each pixel's code in each plane: (..., planes, T, H, W) `uint8`."""
        _check_video(video)
        if video.numel() == 0:
            return video.new_empty(*video.shape[:-3], len(self.planes), *video.shape[-3:])
        if kernels := self._kernels(video.device):
            return _each_clip(lambda clip: kernels.codes(self.operator, clip), video, 3)
        return _each_clip(self.filters.codes, video, 3)

    def counts(self, video: Tensor) -> Tensor:
        """Each frame's histograms: (..., T, blocks, planes, codes), blocks row by row.

        They are `int16`, or `int32` if a block has more than 32,767 pixels.
        """
        _check_video(video)
        height, width = video.shape[-2:]
        if height < self.blocks[0] or width < self.blocks[1]:
            raise ValueError(f"frames of {height}x{width} are too small for {self.blocks} blocks")
        if video.numel() == 0:
            dtype = count_dtype((height, width), self.blocks)
            return video.new_empty(video.shape[:-2] + self._histograms, dtype=dtype)
        if kernels := self._kernels(video.device):
            return _each_clip(lambda v: kernels.counts(self.operator, v, self.blocks), video, 3)
        return _each_clip(lambda clip: self.filters.counts(clip, self.blocks), video, 3)

    def pool(
        self,
        counts: Tensor,
        window: int | None = None,
        *,
        frames: Tensor | slice | None = None,
        bins: Tensor | slice | None = None,
    ) -> Tensor:
        """Descriptors (..., frames, bins) `float32` from the counts of one unbroken run of frames.

        Frame t depends on no frame outside t - (window - 1) // 2 .. t + window // 2.

        Args:
            counts: As `counts` returned them.
            window: In place of the module's. Descriptors of single frames ignore it.
            frames: The frames to describe; by default all.
            bins: The features to keep, numbered in (block, plane, code) order; by default all.
        """
        shape = self._histograms
        if counts.ndim < 4 or counts.shape[-3:] != shape or counts.is_floating_point():
            raise ValueError(
                f"expected integer counts (..., T, {', '.join(map(str, shape))}), "
                f"got {counts.dtype} {tuple(counts.shape)}"
            )
        length = self.window if window is None or self._static else self._checked_window(window)
        depth = self.operator.kernel_size[0]
        return _each_clip(lambda run: windows.pool(run, length, depth, frames, bins), counts, 4)

    def forward(self, video: Tensor) -> Tensor:
        """Descriptors (..., T, n_features) `float32`, each block's plane summing to 1."""
        return self.pool(self.counts(video))

    def extra_repr(self) -> str:
        window = "" if self._static else f", window={self.window}"
        return f"kernel_size={self.kernel_size}, blocks={self.blocks}{window}"

    @property
    def _static(self) -> bool:
        return self.operator.n_planes == 1

    @property
    def _histograms(self) -> torch.Size:
        return torch.Size([self.blocks[0] * self.blocks[1], len(self.planes), self.n_codes])

    def _checked_window(self, window: int) -> int:
        depth = self.operator.kernel_size[0]
        if not isinstance(window, Integral) or window < depth:
            raise UsageError(
                f"window must be a whole number of at least {depth} frames, "
                f"the kernel's extent in time, not {window!r}"
            )
        return int(window)

    def _kernels(self, device: torch.device) -> ModuleType | None:
        """The device's fused kernels, imported on first use, or None where conv3d is to run."""
        if self.backend == "conv3d":
            return None
        if device.type == "cpu" or (device.type == "cuda" and _can_run_triton()):
            return import_module(f"aupt.features.kernels.{device.type}")
        if self.backend == "fused":
            raise UsageError(f'backend="fused" needs the CPU, or CUDA with Triton; got {device}')
        return None


def _can_run_triton() -> bool:
    """It builds a launcher with the C compiler that it looks for in this way."""
    return bool(find_spec("triton") and (os.environ.get("CC") or which("gcc") or which("clang")))


def checked_sizes(name: str, sizes: Sequence[int], length: int, *, odd: bool = False) -> list[int]:
    """`sizes` as plain integers, or an error that says what they should be."""
    if (
        isinstance(sizes, Sequence)
        and len(sizes) == length
        and all(isinstance(n, Integral) and n > 0 and (n % 2 or not odd) for n in sizes)
    ):
        return [int(size) for size in sizes]
    kind = "odd positive" if odd else "positive"
    raise UsageError(f"{name} must be {length} {kind} whole numbers, not {sizes!r}")


def _check_video(video: Tensor) -> None:
    if not isinstance(video, Tensor) or video.dtype != torch.uint8:
        kind = video.dtype if isinstance(video, Tensor) else type(video).__name__
        raise TypeError(f"expected a torch.uint8 tensor of grey levels, got {kind}")
    if video.ndim < 3:
        raise ValueError(f"expected a video (..., T, H, W), got {tuple(video.shape)}")


def _each_clip(function: Callable[[Tensor], Tensor], clips: Tensor, ndim: int) -> Tensor:
    """Map a function of the last `ndim` dimensions over those before them."""
    if clips.ndim == ndim:
        return function(clips)
    if len(clips) == 0:  # No clip to take the result's shape from, so borrow one.
        return _each_clip(function, clips.new_zeros(1, *clips.shape[1:]), ndim)[:0]
    return torch.stack([_each_clip(function, clip, ndim) for clip in clips])
